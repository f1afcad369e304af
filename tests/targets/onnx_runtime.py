"""Gives an ONNX model, running under ONNX Runtime, the batch calls of a Python model."""

import json

import numpy as np
import onnx
import onnxruntime

from bncompile.codegen.onnx.model import onnx_model
from bncompile.codegen.onnx.tuning import OnnxTuning


class OnnxModel:
    """Knows only what the file's metadata says, as an application would."""

    def __init__(self, data):
        onnx.checker.check_model(data, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(data, options, ["CPUExecutionProvider"])
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.columns, self.states, self.outputs = (
            json.loads(self.metadata[key]) for key in ("columns", "states", "outputs")
        )

    @classmethod
    def of(cls, compiled, **tuning):
        """Return the model in which every query has a column, if some circuit knows them all."""
        is_joint = any(len(variant.queries) == len(compiled.queries) for variant in compiled.variants)
        return cls(onnx_model(compiled, compiled.queries if is_joint else (), "a test", OnnxTuning(**tuning)))

    def predict_proba(self, cases, variables=None):
        names = list(variables or self.outputs)
        return dict(zip(names, self._run([self.outputs[name] for name in names], cases)))

    def score_samples(self, cases):
        return self._run(["log_probability"], cases)[0]

    def _run(self, outputs, cases):
        if isinstance(cases, dict):
            named, cases = cases, np.full((len(next(iter(cases.values()))), len(self.columns)), -1)
            places = {name: place for place, name in enumerate(self.columns)}
            for name, column in named.items():
                cases[:, places[name]] = [-1 if state is None else self.states[name].index(state) for state in column]
        return self.session.run(outputs, {"cases": cases})
