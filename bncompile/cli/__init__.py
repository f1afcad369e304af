"""The command line. It parses arguments, calls the public API, and prints."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from bncompile.base.collector import collector_paused
from bncompile.cli.terminal import progress_display
from bncompile.runtime.errors import ImpossibleEvidence, InputError

COMMANDS = ("compile", "infer", "score", "fit", "plan", "draw", "formula", "importance", "cut-sets", "decide")
"""Each is the function `command` in the module of its name."""
_BROKEN_CHECK = 2
"""The status of an error under `--check`, where the usual 1 means that the output is stale."""
_LOG2_SPIN_CYCLES = 20
"""An idle thread of OpenBLAS goes to sleep after so long, which is under a millisecond."""


def _application(commands: Iterable[str]) -> typer.Typer:
    """Return the program with just these commands. Typer takes milliseconds to prepare the options of each."""
    app = typer.Typer(
        callback=_overview,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        app.command(name)(import_module(f"{__name__}.{name.replace('-', '_')}").command)
    return app


def _application_of_process(commands: Iterable[str]) -> typer.Typer:
    """Do the same in a process that runs nothing else, where settings that concern all of it can shorten the run."""
    # OpenBLAS starts its threads as NumPy is imported, and by default they spin for longer than a small job takes.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", str(_LOG2_SPIN_CYCLES))
    # What is imported lasts as long as the process, so the collector need not search it, now or on the way out.
    with collector_paused():
        app = _application(commands)
        gc.freeze()
    atexit.register(gc.freeze)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bncompile {version('bncompile')}")
        raise typer.Exit


def _overview(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Exact inference in discrete Bayesian networks. Compile with: bncompile net.bif -o model.py"""


def main(arguments: list[str] | None = None) -> None:
    words = sys.argv[1:] if arguments is None else arguments
    if words and words[0] not in (*COMMANDS, "-h", "--help", "--version") and not _is_mistyped_command(words[0]):
        words = ["compile", *words]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    commands = words[:1] if words and words[0] in COMMANDS else COMMANDS
    app = _application(commands) if arguments is not None else _application_of_process(commands)
    _unwind_on_signals()
    try:
        with progress_display():
            app(words, prog_name="bncompile")
    except Exception as error:
        message = _message(error)
        if "--check" in words:
            import traceback

            print(message or traceback.format_exc(), file=sys.stderr)
            sys.exit(_BROKEN_CHECK)
        if message is None:
            raise
        sys.exit(message)


def _message(error: Exception) -> str | None:
    """Returns what to tell the user about an error, or None if it is a fault of the program."""
    if isinstance(error, ImpossibleEvidence):
        return f"error: {error}{_clash(error)}"
    if isinstance(error, MemoryError):
        return "error: out of memory; try --max-memory, or --targets and --observed"
    return f"error: {error}" if isinstance(error, InputError | OSError) else None


def _clash(error: ImpossibleEvidence) -> str:
    """Returns the end of the message, which names the findings that clash unless the search for them is refused."""
    try:
        names = list(map(repr, sorted(error.findings)))
    except (InputError, MemoryError):
        return ""
    if len(names) < 2:
        return "".join(f"; the finding on {name} is impossible by itself" for name in names)
    return f"; the findings on {', '.join(names[:-1])} and {names[-1]} clash"


def _unwind_on_signals() -> None:
    """Turns the signals that would end the process at once into an exit, which removes the drafts of outputs.

    A signal that is already ignored, as SIGHUP is under `nohup`, stays so.
    """
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK", "SIGALRM", "SIGXCPU", "SIGUSR1", "SIGUSR2"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _is_mistyped_command(word: str) -> bool:
    """Tells a wrong command, such as `infre`, from a network's file, before which `compile` may be left out."""
    return word.isalpha() and not os.path.exists(word)
