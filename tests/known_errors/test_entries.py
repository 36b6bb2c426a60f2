import json
import tomllib

import pytest

from bot.converters.table import CONVERTERS
from bot.known_errors.files import parse_known_errors, read_known_errors
from bot.known_errors.matching import find_known_errors
from bot.known_errors.sources import known_errors_of
from tests.support import ROOT, SHARED, needs_shared

# Lines of runs that went well, and errors that resemble a known one but have another cause.
UNRELATED = [
    "RuntimeWarning: 'tf2onnx.convert' found in sys.modules after import of package 'tf2onnx'",
    "WARNING - '--tag' not specified for saved_model. Using --tag serve",
    "NodeDef mentions attr 'grad_a' not in Op<name=MatMul>. Unknown attributes will be ignored. ValueError: other",
    "A module that was compiled using NumPy 1.x cannot be run in NumPy 2.1.3 as it may crash.",
    "ModuleNotFoundError: No module named 'tensorflow_probability'",
    "ModuleNotFoundError: No module named 'tensorflow.python.keras.engine.other'",
    "ModuleNotFoundError: No module named 'tf2onnx.rewriter.mine'",
    "AttributeError: module 'tvm' has no attribute 'ndarray_of_mine'",
    "AttributeError: module 'numpy' has no attribute 'bool8' in tf2onnx/utils.py",
    "ValueError: Unknown layer: Functional",
    "TypeError: 'NoneType' object is not iterable",
    "TypeError: unsupported operand type(s) for *: 'NoneType' and 'int'",
    "google.protobuf.message.DecodeError: Error parsing message",
    "IndexError: list index out of range",
    "ValueError: axes don't match array",
    "AttributeError: 'tuple' object has no attribute 'graph'",
    "Does the result depend on whether a node is not in graph order? My model is over 2GB and uses Keras 3.",
]
INBOX = {
    "r-conv-layout-1": "input-channel-order",
    "r-clear-1": "input-channel-order",
    "r-keras3-1": "keras-3-output-names",
    "r-keras3-2": "keras-3-save-spec",
    "r-numpy-1": "numpy-2",
    "r-large-1": "model-over-2gb",
    "r-outputs-1": "name-not-in-graph",
    "r-resource-1": "variable-updated",
    "r-int8-1": "int8-needs-calibration-data",
    "r-tvm-import-1": "onnx-frontend-not-imported",
    "r-k2o-1": "tensorflow-too-new",
}


def names(text, converter, version=None):
    return [match.error.name for match in find_known_errors(text, known_errors_of(converter), version)]


def reports(path):
    return [json.loads(line) for line in (SHARED / path).read_text().splitlines()]


@pytest.mark.parametrize("converter", CONVERTERS)
def test_built_in_files_pass_the_checks_of_a_repository_s_own(converter):
    entries = [error.name for file in CONVERTERS[converter].known_errors for error in read_known_errors(file)]
    assert len(set(entries)) == len(entries) > 0


@pytest.mark.parametrize("converter", CONVERTERS)
def test_no_pattern_is_hidden_by_another_entry(converter):
    for file in CONVERTERS[converter].known_errors:
        for name, fields in tomllib.loads(file.read_text()).items():
            for pattern in fields["patterns"]:
                log = f"{fields.get('context', [''])[0]}\n{pattern}".replace("...", "x")
                assert name in names(log, converter), pattern


@pytest.mark.parametrize("text", UNRELATED)
def test_an_unrelated_line_matches_nothing(text):
    assert not [name for converter in ("tf2onnx", "onnx2tf", "tvm") for name in names(text, converter)]


def test_a_repository_s_entries_come_first_and_replace_those_of_their_name(tmp_path):
    own = tmp_path / "errors.toml"
    own.write_text(
        '[ours]\npatterns = ["is not in graph"]\ncause = "c"\nremedy = "r"\n'
        '[numpy-2]\npatterns = ["another message"]\ncause = "c"\nremedy = "r"\n'
    )
    errors = known_errors_of("tf2onnx", own)
    [match] = find_known_errors("AssertionError: y is not in graph", errors)
    assert (match.error.name, match.error.from_repository) == ("ours", True)
    assert not find_known_errors("AttributeError: `np.cast` was removed in the NumPy 2.0 release.", errors)
    assert len(known_errors_of("a-converter-of-its-own", own)) == 2


def test_the_example_in_the_docs_works():
    example = (ROOT / "docs" / "known-errors.md").read_text().partition("```toml")[2].partition("```")[0]
    errors = parse_known_errors(example, "known-errors.md")
    assert find_known_errors("OSError: cannot load '/opt/lib/libfastops.so'", errors, "2.1")


@needs_shared
def test_reports_get_their_entry_and_no_other():
    for report in reports("field/inbox/threads.jsonl"):
        found = names(report["body"], report["converter"], report["expect"]["version"])
        assert " ".join(found) == INBOX.get(report["id"], ""), report["id"]


@needs_shared
def test_reports_that_need_no_reply_match_nothing():
    quiet = [report for report in reports("corpus/threads.jsonl") if not report["expect"]["reply"]]
    assert quiet
    assert not [report["id"] for report in quiet if names(report["body"] or "", report["converter"])]
