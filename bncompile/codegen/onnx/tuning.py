"""The thresholds at which the ONNX target changes method. All were measured under ONNX Runtime, on a processor."""

from typing import NamedTuple


class OnnxTuning(NamedTuple):
    """No setting changes an answer beyond its rounding. Tests use small values to take the paths of large circuits."""

    chunk_bytes: int = 1 << 25
    """A chunk has as many lanes as fit in this, within the next two bounds."""
    usual_lanes: int = 63
    max_lanes: int = 1023
    tile_cells: int = 1 << 17
    """The most terms times lanes in a tile. More would leave the cache."""
    padding_cells: int = 1 << 12
    """As many terms times lanes as take the time of one more tile."""
    whole_share: float = 0.5
    """A tensor goes into a pool whole if this share of its rows is needed there."""
    matrix_terms: int = 200
    """As many terms as take the time of starting one matrix product."""
    least_rungs: int = 24
    """A shorter run of narrow stages is not worth a loop."""
    rung_cells: int = 1 << 16
    """A stage is narrow if, once padded, it has no more factors times lanes than this."""
    rung_padding: int = 8
    """Padding may make a loop's stages up to this many times as large."""
    max_bytes: int = (1 << 31) - (1 << 24)
    """The largest message that Protocol Buffers can hold, less some room for the manifest."""
