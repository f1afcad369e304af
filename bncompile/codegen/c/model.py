"""The C target: a header, and a source file that holds the runtime, the model's tables and the header's calls."""

import re
from pathlib import Path

from bncompile.codegen.c.header import comment, header_source
from bncompile.codegen.c.literals import quoted
from bncompile.codegen.c.runtime import prefixed_source
from bncompile.codegen.c.tables import table_definitions
from bncompile.codegen.c.temporal import timeline_definitions
from bncompile.codegen.preface import provenance
from bncompile.codegen.programs import lower_variants
from bncompile.errors import CompileError
from bncompile.runtime.backends.native.tuning import EMBEDDED_TUNING, NativeTuning
from bncompile.runtime.compiled import Compiled


def c_files(
    compiled: Compiled, output: Path, command: str, tuning: NativeTuning = EMBEDDED_TUNING
) -> dict[Path, bytes]:
    """Return the contents of the source file `output`, and of the header beside it."""
    header, prefix = output.with_suffix(".h"), symbol_prefix(output.stem)
    if not header.name.isprintable() or re.search(r"""["'\\]|\?\?""", header.name):
        raise CompileError("C cannot include a header of this name; leave out quotes, \\ and ??", file=str(output))
    variants = lower_variants(compiled, tuning)
    parts = [
        comment(["The runtime and the tables of a model. Its calls are in its header."]),
        comment(provenance(quoted(command)[1:-1])),
        f'#include "{header.name}"\n',
        prefixed_source("tables.c", prefix),
        *table_definitions(compiled, variants, prefix, tuning),
        *(timeline_definitions(compiled, compiled.timeline, prefix) if compiled.timeline else ()),
        prefixed_source("filter.c" if compiled.timeline else "interface.c", prefix),
    ]
    return {output: "\n".join(parts).encode(), header: header_source(compiled, variants, prefix, command).encode()}


def symbol_prefix(stem: str) -> str:
    """Return the file's name as an identifier that neither C nor C++ reserves."""
    words = re.findall("[a-z0-9]+", stem.lower())
    return "_".join(words if words and not words[0][0].isdigit() else ["model", *words])
