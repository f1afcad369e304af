"""`bncompile net.bif -o model.py`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import bncompile
from bncompile.api.outputs import model_suffixes
from bncompile.cli.shaping import Json, NetworkFile, shaped
from bncompile.cli.terminal import print_json
from bncompile.compiler.options import Keywords

if TYPE_CHECKING:
    from bncompile.api.staleness.comparison import Differences

_MODELS = ", ".join(model_suffixes())
_OUTPUT = f"Its suffix picks a model ({_MODELS}) or a network (.bif, .xmlbif, .net, .xdsl, .uai)."

_CHECK = "Write nothing, and say what differs. Exit with 0 if the output is fresh, 1 if stale, and 2 on an error."
_NATIVE = "Make the .py run on C, and write that beside it as a library."


@shaped
def command(
    network: NetworkFile,
    output: Annotated[Path, Option("--output", "-o", help=_OUTPUT)],
    check: Annotated[bool, Option("--check", help=_CHECK)] = False,
    native: Annotated[bool, Option("--native", help=_NATIVE)] = False,
    as_json: Json = False,
    *,
    options: Keywords,
) -> None:
    """Compile a network, or save it in another format. This is the default command."""
    if not check:
        written = bncompile.write(network, output, native=native, **options)
        if as_json:
            print_json({"written": list(map(str, written))})
        return
    found = bncompile.differences(network, output, native=native, **options)
    is_stale = any(found.values())
    if as_json:
        files = {str(path): [reason._asdict() for reason in reasons] for path, reasons in found.items()}
        print_json({"stale": is_stale, "files": files})
    if is_stale:
        sys.exit(1 if as_json else _report(found))


def _report(found: "Differences") -> str:
    """Return the reasons under the names of their files. Files that are stale for the same reasons share them."""
    files: dict[tuple[str, ...], list[str]] = {}
    for path, reasons in found.items():
        if reasons:
            files.setdefault(tuple(reason.message for reason in reasons), []).append(str(path))
    blocks = ["\n  ".join([f"stale: {', '.join(paths)}", *messages]) for messages, paths in files.items()]
    return "\n".join([*blocks, "run the same command without --check"])
