"""Small ONNX models written as text, and the two judges of them: optriage and the real converter."""

from typing import NamedTuple

import numpy as np
import onnx
import onnx.parser

from bot import scan
from conformance.labelling import judge

MATRIX = "(float[2,4] x) => (float[2,4] y)"


class Case(NamedTuple):
    blockers: str  # the ops that the converter refuses, with spaces between
    body: str
    signature: str = MATRIX
    constants: dict | None = None  # a tuple is the shape of a weight
    opset: int = 18
    ir_version: int = 9
    functions: str = ""
    sparse: dict | None = None

    def save(self, path):
        header = f'<ir_version: {self.ir_version}, opset_import: ["": {self.opset}, "com.microsoft": 1, "my": 1]>'
        model = onnx.parser.parse_model(f"{header} main {self.signature} {{ {self.body} }} {self.functions}")
        for name, value in (self.constants or {}).items():
            array = np.full(value, 0.5, np.float32) if isinstance(value, tuple) else np.asarray(value)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        for name, values in (self.sparse or {}).items():
            parts = map(onnx.numpy_helper.from_array, (np.array(values), np.arange(len(values))), (name, ""))
            model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [len(values)]))
        onnx.save(model, path)
        return path


def report(case, folder, **options):
    (model,) = scan(case.save(folder / "model.onnx"), **options).models
    assert model.error is None
    return model


def blockers(model):
    return {finding.op for finding in model.blockers}


def real_blockers(cases, folder, environment, *options, source=None):
    """What the converter in that environment refuses in each case. `source` replaces its package."""
    files = [{"file": case.save(folder / f"{name}.onnx").name, "arguments": options} for name, case in cases.items()]
    labels = dict(zip(cases, judge(environment, folder, files, source), strict=True))
    return {name: set(row["blockers"] or ["?"] * (row["outcome"] == "blocked")) for name, row in labels.items()}
