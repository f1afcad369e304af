"""Every target beside the NumPy module, on the corpus: `python -m tests.bench.agreement [TARGET ...]`.

It prints the largest difference for each model, and fails if any exceeds 1e-9.
"""

import sys
import tempfile
from pathlib import Path

from tests.bench.timing import header, row
from tests.corpus import CORPUS
from tests.targets.agreement import largest_difference


def models():
    """Yield each model's file, and the options that it is compiled with."""
    for path in sorted(CORPUS.glob("networks/*")):
        yield path, {}
    yield CORPUS / "networks/alarm.bif.gz", {"planner": "pearl"}
    yield CORPUS / "networks/barley.bif.gz", {"max_memory": "32MB"}
    for name in "asia", "sachs", "alarm":
        yield CORPUS / f"networks/{name}.bif.gz", {"query": CORPUS / f"queries/{name}.mso"}
    for name in "Abilene", "Geant2012":
        yield CORPUS / f"topologies/{name}.graphml", {"query": CORPUS / "topologies/service.mso"}
    for name in "BSCU", "chinese", "baobab1", "das9202", "edf9201", "isp9604":
        yield CORPUS / f"fault-trees/{name}.xml.gz", {}
    for name in "Grids_12", "Pedigree_12", "Promedus_13":
        yield CORPUS / f"formats/uai/{name}.uai", {}
    yield CORPUS / "temporal/wear.xdsl", {"unroll": 500}


def main(targets):
    header("model", *targets)
    differences = []
    for path, options in models():
        own = []
        for target in targets:
            with tempfile.TemporaryDirectory() as folder:
                own.append(largest_difference(target, path, options, Path(folder)))
        row(", ".join([path.name.split(".")[0], *options]), *(f"{difference:.1g}" for difference in own))
        differences += own
    sys.exit(not all(difference <= 1e-9 for difference in differences))


if __name__ == "__main__":
    main(sys.argv[1:] or ["native", "c", "javascript", "onnx"])
