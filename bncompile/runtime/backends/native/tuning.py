"""The native back end's costs, and the thresholds at which it changes method. Nearly all were found by measurement."""

from typing import NamedTuple

from ..costs import Costs

NATIVE_COSTS = Costs(level=0.3e-6, sparse_term=1.4e-9, dense_block=2.5e-6, dense_entry=1e-9, dense_term=0.07e-9)
"""A block costs less than this to run. But a dense one also hides its zeros from the steps that follow it."""


class KernelCycles(NamedTuple):
    """What the steps of the dense kernels take, in cycles of the processor. They decide which kernel a block gets."""

    matrix: float = 60
    """Setting up one product of matrices."""
    packed_entry: float = 1
    """Packing an entry of the right matrix."""
    copied_entry: float = 0.25
    """Packing an entry whose neighbours are the next columns."""
    gathered_entry: float = 1.5
    """Copying an entry of an index array before the block starts."""
    scattered_entry: float = 2
    """What readers of a result lose on each entry, if they cannot use the rest of its cache line at once."""
    vector_term: float = 0.6
    """Multiplying one entry of the left matrix by a vector of the right one."""
    whole_store: float = 1.5
    """Writing a vector of the result."""
    partial_store: float = 4
    """Writing a row of the result that is shorter than a vector."""
    scalar_term: float = 1.2
    """Adding one product, in a block that is taken term by term."""
    scalar_sum: float = 1.5
    """Starting and writing one sum of such a block."""


class NativeTuning(NamedTuple):
    """No setting changes an answer beyond its rounding. Tests use small values to take the paths of large circuits."""

    call_terms: int = 1 << 23
    """The work in one call to C. An interrupt is noticed between calls."""
    call_findings: int = 1 << 16
    """The most findings in one call. They are copied for it."""

    wide_bytes: int = 1 << 27
    """The largest workspace in which the cases of a batch run side by side."""
    wide_dense_terms: int = 40
    """With this many dense terms for each sparse one, matrix products on one case beat vectors of cases."""

    fixed_slots: int = 1 << 18
    """The most slots for index arrays of constants that are gathered once, and not in every case."""

    tile_inner: int = 256
    """The most inner positions in a tile. Longer sums take several tiles."""
    tile_rows: int = 128
    """The most rows in a tile."""
    tile_columns: int = 128
    """The most columns in a tile."""
    enough_columns: int = 16
    """A tile with so many columns takes no more at the expense of those who read its result."""
    tile_panels: int = 4096
    """The most entries of a tile's right matrix. It is packed, and should stay in the first cache."""
    tile_terms: int = 1 << 12
    """Small matrices are stacked until a tile has this many terms."""
    tile_sums: int = 256
    """The most sums in a tile that is taken term by term."""
    packs_lists: bool = True
    """Whether the matrix kernel can pack an index array, as that of C can. If not, it is given only whole tables."""
    cycles: KernelCycles = KernelCycles()

    share_cycles: int = 1 << 12
    """The work that a thread takes from an instruction at a time."""
    helper_cycles: int = 1 << 19
    """A case gets one thread for each so much work that can be shared. Starting one must pay."""
    most_threads: int = 8
    """One case gets no more threads than this. They all wait while a small instruction runs."""
    takes_busy_cores: bool = False
    """Whether one case also takes cores that other threads are running on. Its threads then wait for one another."""

    drawn_states: int = 1 << 20
    """Samples times variables that are drawn at a time. Threads share such chunks."""
    choice_entries: int = 1 << 20
    """The most memory, in doubles, in which a chunk of samples remembers the sums that it has weighed."""
    choice_entries_per_state: int = 32
    """A small chunk gets only so much of that for each state that it draws."""

    packed_words: int = 1 << 17
    """From this size on, generated code is written as strings, which compile several times as fast as numbers."""

    def within(self, budget: int) -> "NativeTuning":
        """Return the tuning for a budget in bytes. Only a small part of it goes to what merely saves time."""
        spare = budget // (8 * 32)
        return self._replace(fixed_slots=min(self.fixed_slots, spare), choice_entries=min(self.choice_entries, spare))


NATIVE_TUNING = NativeTuning()
EMBEDDED_TUNING = NativeTuning(fixed_slots=0)
"""An embedded model keeps nothing between calls, so it gains nothing from tables that are gathered ahead."""
