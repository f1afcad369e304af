"""What passes from a source to the scorer: some rows that can be read and answered with no knowledge of the rest."""

from collections.abc import Iterator
from typing import Protocol

import pyarrow as pa

from bncompile.scoring.columns import Header

BLOCK_BYTES = 1 << 21


class Block(Protocol):
    @property
    def progress(self) -> float:
        """The share of the file that lies before the end of this block."""

    def read(self) -> tuple[pa.Table, int]:
        """The cases, and how many empty rows were left out."""

    def line(self, row: int) -> int | None:
        """The line of the file at which a case starts."""


class Source(Protocol):
    header: Header
    schema: pa.Schema

    def blocks(self, rows: int, keep_empty_rows: bool, is_all_evidence: bool) -> Iterator[Block]:
        """Blocks of about `rows` rows or BLOCK_BYTES, whichever is less."""
