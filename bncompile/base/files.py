"""Writes output files so that a failure or an interruption leaves what was there before."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bncompile.errors import CompileError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write to, which takes the place of `path` once the block has ended without an error."""
    with _naming_output(path):
        target = _regular_file(path)
    # The draft's name is short, since the target's may already be as long as the file system allows.
    draft = target.with_name(f".bncompile-{os.urandom(8).hex()}.draft")
    try:
        with _naming_output(path):
            draft.touch(exist_ok=False)
        yield draft
        with _naming_output(path):
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        with suppress(OSError):  # The draft may never have been made, or may have become the target.
            draft.unlink()


def _regular_file(path: Path) -> Path:
    """Follows the symbolic links in `path`, which must lead to a regular file or to none yet."""
    with suppress(FileNotFoundError):
        if not stat.S_ISREG(path.stat().st_mode):
            raise OSError("it is not a regular file")
    return Path(os.path.realpath(path))


@contextmanager
def _naming_output(path: Path) -> Iterator[None]:
    """Reports the system's refusal of a path under the name that the user gave, and not the draft's."""
    try:
        yield
    except (OSError, ValueError) as error:
        raise CompileError(f"cannot write here: {getattr(error, 'strerror', None) or error}", file=str(path)) from None


def check_writable(path: Path) -> None:
    """Refuse a path at which `replacing` would fail, and leave nothing behind."""
    import tempfile

    with _naming_output(path):
        tempfile.TemporaryFile(dir=_regular_file(path).parent).close()


def spare_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse to write over a file that was read. Inputs that are no paths of files are passed over."""
    paths = [entry for entry in inputs if isinstance(entry, str | os.PathLike) and os.path.exists(entry)]
    for output in outputs:
        if os.path.exists(output) and any(map(output.samefile, paths)):
            raise CompileError("this is one of the input files; choose another name for the output", file=str(output))


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace none of the files until all have been written."""
    with ExitStack() as stack:
        for path, data in contents.items():
            draft = stack.enter_context(replacing(path))
            with _naming_output(path):
                draft.write_bytes(data)
