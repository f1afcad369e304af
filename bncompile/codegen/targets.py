"""Reads the source that `targets/` keeps for each output language."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel has the folder inside the package, and a checkout has it beside the package.
_TARGETS = _PACKAGE / "targets" if (_PACKAGE / "targets").is_dir() else _PACKAGE.parent / "targets"


def target_path(language: str) -> Path:
    """Return the folder `targets/<language>`."""
    return _TARGETS / language


def target_source(language: str, name: str) -> str:
    """Return the text of the file `targets/<language>/<name>`."""
    return (target_path(language) / name).read_text(encoding="utf-8")
