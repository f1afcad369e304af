"""Joins ES modules into one script that imports nothing.

The modules must import by name, `import { a, b } from "./other.js";`, and their top-level names must all differ.
"""

import re
from pathlib import Path

from bncompile.codegen.targets import target_path

RUNTIME = target_path("javascript")

_IMPORT = re.compile(r'^import (?:\{[^}]*\} from )?"([^"]+)";\n', re.MULTILINE)
_ONLY_FOR_MODULES = re.compile(r"^export |^/\*\* @import .*\n", re.MULTILINE)


def joined_modules(entry: Path) -> str:
    """Return a module after all that it imports, each of which appears once."""
    texts: dict[Path, str] = {}
    _add_module(entry, texts)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(texts.values())).rstrip()


def _add_module(path: Path, texts: dict[Path, str]) -> None:
    """A module comes after those that it imports. A cycle of imports is cut where JavaScript would cut it."""
    if path in texts:
        return
    text = texts[path] = path.read_text(encoding="utf-8")
    for imported in _IMPORT.findall(text):
        # The runtime lies elsewhere in a wheel than in a checkout.
        _, is_runtime, name = imported.partition("targets/javascript/")
        _add_module(RUNTIME / name if is_runtime else (path.parent / imported).resolve(), texts)
    del texts[path]
    texts[path] = _ONLY_FOR_MODULES.sub("", _IMPORT.sub("", text))
