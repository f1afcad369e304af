"""The targets that run on another runtime, on real models. `tests.bench.agreement` takes every target and far more."""

import pytest

from tests.corpus import CORPUS, needs_corpus
from tests.targets.agreement import largest_difference

MODELS = {
    **{f"networks/{name}.bif.gz": {} for name in ("child", "alarm", "pathfinder", "water", "andes", "barley")},
    "networks/insurance.bif.gz": {"max_memory": "1MB"},
    "networks/asia.bif.gz": {"query": CORPUS / "queries/asia.mso"},
    "topologies/Abilene.graphml": {"query": CORPUS / "topologies/service.mso"},
    "fault-trees/chinese.xml.gz": {},
}


@needs_corpus
@pytest.mark.parametrize("target", ["javascript", "onnx"])
@pytest.mark.parametrize("model", MODELS)
def test_a_target_agrees_with_numpy(model, target, tmp_path):
    assert largest_difference(target, CORPUS / model, MODELS[model], tmp_path) < 1e-9
