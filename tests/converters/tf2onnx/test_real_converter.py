"""Compares with tf2onnx 1.17.0 itself, which runs once for the whole module."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bot import scan
from bot.converters.tf2onnx.rules import RULES
from bot.inference.tensorflow import infer
from bot.models.files import read_path
from bot.passes.tensorflow_pruning import prune
from conformance.labelling import judge, own_worker
from tests.converters.tf2onnx.models import release
from tests.support import SHARED, needs_shared

TFLITE_TO_TENSORFLOW = "com.google.tensorflow"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def written(folder):
    """The cases whose models are in the folder, and the registry as tf2onnx has it once it is imported."""
    with own_worker("tf2onnx", "writing", Path(__file__).parent, scratch=folder) as worker:
        trials = [worker.trial(function, seconds=600, folder=folder) for function in ("write_models", "registry")]
    assert [trial.error for trial in trials] == [None, None]
    return [trial.value for trial in trials]


@pytest.fixture(scope="module")
def all_outcomes(folder, written):
    """For each model, what the converter did and what a scan says."""
    cases, _ = written
    outcomes = {}
    for case, label in zip(cases, judge("tf2onnx", folder, cases), strict=True):
        real = {
            "blocked": label["outcome"] == "blocked",
            "loads": label["outcome"] == "converts",
            "ops": label["blockers"] if label["complete"] or label["outcome"] == "runtime" else None,
            "error": label["error"],
        }
        report = scan(folder / case["file"], opset=case["opset"], outputs=case.get("outputs"))
        outcomes[case["file"]] = real, report.models[0]
    return outcomes


@pytest.fixture(scope="module")
def outcomes(all_outcomes):
    """Those of the models that a scan decides."""
    return {name: outcome for name, outcome in all_outcomes.items() if not name.startswith("unpredicted_")}


def test_the_parsed_registry_is_the_imported_one(written):
    _, imported = written
    expected = {tuple(row[:4]) for row in imported if row[1] != TFLITE_TO_TENSORFLOW}
    versioned = {row[0] for row in expected}
    handlers = [handler for handlers in release().handlers.values() for handler in handlers]
    assert {(h.op, h.domain, h.since, h.target_op) for h in handlers if not h.via} == expected
    assert {h.op for h in handlers if h.via} == {row[0] for row in imported} - versioned
    lines = {(h.op, h.domain, h.since): h.source.line for h in handlers}
    # Python counts a method from its decorator.
    assert all(lines.get(tuple(row[:3]), row[4] + 1) == row[4] + 1 for row in imported)


def test_verdicts_and_blockers_are_the_converters(outcomes):
    found = {
        name: (scanned.verdict, sorted({f.op for f in scanned.blockers})) for name, (_, scanned) in outcomes.items()
    }
    # Where the converter stops early, it does not name the ops.
    expected = {
        name: ("blocked" if real["blocked"] else "clear", found[name][1] if real["ops"] is None else real["ops"])
        for name, (real, _) in outcomes.items()
    }
    # A finding names the op that the model has, and the converter what Grappler made of it.
    assert expected.pop("lowered_constant_branches-15") == ("blocked", ["Merge"])
    assert found.pop("lowered_constant_branches-15") == ("blocked", ["StatelessIf"])
    assert found == expected
    assert {verdict for verdict, _ in found.values()} == {"blocked", "clear"}


def test_a_model_that_converts_and_loads_has_no_finding(outcomes):
    noisy = {name: scanned.findings for name, (real, scanned) in outcomes.items() if real.get("loads")}
    assert noisy == dict.fromkeys(noisy, ())
    assert "reverse_rank_1-15" in noisy


def test_a_result_that_does_not_load_has_a_finding(outcomes):
    broken = {name: scanned for name, (real, scanned) in outcomes.items() if not real["blocked"] and not real["loads"]}
    assert "quantize-9" in broken
    assert [name for name, scanned in broken.items() if not scanned.findings] == []


def test_a_failure_that_is_not_predicted_is_left_open(all_outcomes):
    failures = {name: outcome for name, outcome in all_outcomes.items() if name.startswith("unpredicted_")}
    assert len(failures) > 10
    converted = {name for name, (real, _) in failures.items() if real.get("loads")}
    # These two convert in some runs and fail in others.
    assert converted <= {"unpredicted_tf1_nested_loops-15", "unpredicted_lowered_nested_loops-15"}
    statuses = {name: [finding.status for finding in scanned.findings] for name, (_, scanned) in failures.items()}
    assert statuses == {name: ["unchecked"] for name in failures}


@pytest.mark.parametrize(
    "name",
    ["bfloat16_conv-15", "bfloat16_bias-15", "bfloat16_rows_added-15", "float64_leaky-15", "float64_lstm"],
)
def test_a_precision_that_onnxruntime_refuses_is_a_runtime_failure(outcomes, name):
    real, scanned = outcomes[name]
    assert (real["blocked"], real["loads"]) == (False, False)
    assert [(finding.kind, finding.status) for finding in scanned.findings] == [("runtime", "violated")]


@pytest.mark.parametrize("name", ["reverse_no_axes-7", "float64_resize_to_4-7"])
def test_an_op_that_changes_nothing_raises_no_alarm(outcomes, name):
    real, scanned = outcomes[name]
    assert real["loads"]
    assert scanned.findings == ()


def test_the_written_rules_are_borne_out(outcomes):
    failed = (scanned for real, scanned in outcomes.values() if not real.get("loads"))
    seen = {finding.message for scanned in failed for finding in scanned.findings if finding.status == "violated"}
    # The first is for older releases. The second restates a guard that a valid axis keeps from firing.
    assert {rule.message for rule in RULES} - seen == {
        "the result runs only for an input of rank 2 or more",
        "some input must have elements",
    }


def test_inferred_tensors_are_tensorflows(folder, written):
    import tensorflow as tf

    settled = 0
    for path in folder.glob("*-*"):
        graph = next(read_path(path)).graph
        with tf.Graph().as_default() as imported:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        for name, tensor in infer(prune(graph.nodes, ["output"]), graph.tensors).items():
            real = imported.get_tensor_by_name(name)
            assert tensor.dtype == real.dtype.name, (path.name, name)
            assert real.shape.is_compatible_with(tensor.shape), (path.name, name)
            if tensor.settled:
                assert tf.TensorShape(tensor.shape).is_subtype_of(real.shape), (path.name, name)
                settled += 1
    assert settled > 500


@needs_shared
def test_scores_on_the_labelled_corpus():
    folders = [SHARED / "corpus" / name for name in ("tf", "tf-public")]
    command = [sys.executable, SHARED / "tools" / "score_scan.py", "--json", *folders]
    (counts,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout).values()
    assert counts["false_alarms"] <= 0.01 * counts["convertible"]
    assert counts["caught"] >= 0.95 * counts["blocked"]
    assert counts["named_rightly"] >= 0.98 * counts["named"]
    assert counts["blockers_named"] >= 0.95 * counts["blockers"]
    assert counts["runtime_caught"] >= 0.8 * counts["runtime"]
    assert counts["unchecked"] < counts["convertible"]
