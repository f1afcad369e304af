"""Tables and progress bars. Rich is imported only when one is really shown."""

import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from bncompile.base.progress import watching

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.3
"""Seconds that a loop runs before it gets a bar."""
_BAR = 24
_FULL = "█"
_EIGHTHS = " ▏▎▍▌▋▊▉"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], alignment: str) -> None:
    """`alignment` has a < or a > for each column. Cells are never wrapped or cut, so output can be piped."""
    table = [[cell if cell.isprintable() else repr(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*table)]
    for row in table:
        gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths))
        cells = (cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, alignment))
        print("  ".join(cells).rstrip())


def _width(text: str) -> int:
    """Return the number of cells that printable text takes in a terminal."""
    if text.strip(_EIGHTHS + _FULL).isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_json(value: object) -> None:
    """Print strict JSON. It has no infinity and no NaN, so those become the strings "inf", "-inf" and "nan"."""
    print(json.dumps(_for_json(value)))


def _for_json(value: object) -> object:
    if isinstance(value, dict):
        return {key: _for_json(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def bar(share: float) -> str:
    whole, part = divmod(round(share * _BAR * 8), 8)
    return _FULL * whole + _EIGHTHS[part] if "utf" in (sys.stdout.encoding or "utf").lower() else "#" * whole


@contextmanager
def progress_display() -> Iterator[None]:
    """Show long loops on standard error, if that is a terminal."""
    bars = _Bars()
    try:
        with watching(bars.track) if sys.stderr.isatty() else nullcontext():
            yield
    finally:
        bars.stop()


class _Bars:
    def __init__(self) -> None:
        self._progress: Progress | None = None

    def track(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        start, progress, task = time.monotonic(), None, None
        total = len(items) if total is None and isinstance(items, Sized) else total
        try:
            for done, item in enumerate(items):
                if progress is not None and task is not None:
                    progress.update(task, completed=done)
                elif time.monotonic() - start > _PATIENCE:
                    progress = self._start()
                    task = progress.add_task(description, total=total, completed=done)
                yield item
        finally:
            if progress is not None and task is not None:
                progress.remove_task(task)
                if not progress.tasks:
                    self.stop()

    def _start(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        if self._progress is None:
            columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
            self._progress = Progress(
                *columns,
                TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.start()
        return self._progress

    def stop(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None
