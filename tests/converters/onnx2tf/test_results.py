import subprocess

import pytest

from bot import scan
from tests.models.tflite_files import LiteFile
from tests.support import converter_python, optriage

# Each op, with what a scan says of it.
RESULTS = {
    "ABS": [],
    "ONNX_STRINGSPLIT": [("StringSplit", "unsupported", "violated")],
    "ONNX_EINSUM": [("Einsum", "runtime", "violated")],
    "FlexErf": [("Erf", "runtime", "violated")],
    "Mystery": [("TFL_Mystery", "runtime", "unchecked")],
}
LOAD = """
import sys
from ai_edge_litert.interpreter import Interpreter
for path in sys.argv[1:]:
    try:
        interpreter = Interpreter(path)
        interpreter.allocate_tensors()
        interpreter.invoke()
        print("runs")
    except RuntimeError:
        print("fails")
"""


def result(folder, op):
    main = LiteFile().subgraph()
    return main.returns(main.op(op, [main.input("x", [2])], [2])).write(folder / f"{op}.tflite")


@pytest.mark.parametrize("op", RESULTS)
def test_what_was_left_in_a_result_is_named(tmp_path, op):
    (report,) = scan(result(tmp_path, op), converter="onnx2tf").models
    assert report.is_result
    assert [(finding.op, finding.kind, finding.status) for finding in report.findings] == RESULTS[op]


def test_litert_runs_only_the_results_without_findings(tmp_path):
    command = [converter_python("onnx2tf-2"), "-c", LOAD, *(result(tmp_path, op) for op in RESULTS)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["fails" if findings else "runs" for findings in RESULTS.values()]


def test_the_headline_names_litert(tmp_path):
    assert "that LiteRT will fail on" in optriage("scan", result(tmp_path, "FlexErf"), "--converter", "onnx2tf").stdout
