"""A quick slice of the conformance suite, and the arithmetic of its scores."""

import subprocess
import sys
from collections import Counter

import pytest

from conformance import scoring
from conformance.labels import CONVERTS, refused
from conformance.scoring import Answer
from conformance.suite import CACHE, read_rows
from tests.support import ROOT, SHARED, needs_shared

MODELS = 20


def conformance(*arguments):
    command = [sys.executable, "-m", "conformance", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("environment", ["tf2onnx", "tvm", "onnx2tf-2", "onnx2tf-1"])
def test_a_slice_meets_the_targets(environment):
    run = conformance("--only", environment, "--models", MODELS)
    # A slice holds one or two runtime failures, too few to judge a share of 80% by. The corpus's test holds that.
    misses_only_that = run.stderr.rstrip().endswith("misses its target: runtime failures caught.")
    assert run.returncode == 0 or (misses_only_that and run.stderr.count("misses its target") == 1), (
        run.stdout + run.stderr
    )
    labels = read_rows(CACHE / f"{environment}-0-{MODELS}" / "labels.jsonl")
    assert {"converts", "blocked"} <= {label["outcome"] for label in labels if label["kind"] != "crash"}
    assert environment == "tf2onnx" or any(label["family"].startswith("chain") for label in labels)


@needs_shared
def test_the_labelled_corpus_meets_the_targets():
    run = conformance("--score", *(labels.parent for labels in SHARED.glob("corpus/*/labels.jsonl")))
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("| optriage |") == 4


def test_a_wrong_verdict_fails_the_run_and_is_named(tmp_path):
    (tmp_path / "empty.onnx").touch()
    label = '{"file": "empty.onnx", "family": "f", "converter": "tvm", "outcome": "converts", "kind": null'
    (tmp_path / "labels.jsonl").write_text(label + ', "blockers": [], "error": ""}')
    run = conformance("--score", tmp_path)
    assert run.returncode == 1
    assert "empty.onnx (f)" in run.stderr
    assert "tvm misses its target: false alarms." in run.stderr


@pytest.mark.parametrize(
    ("label", "answer", "missed"),
    [
        (CONVERTS, Answer(set()), []),
        (CONVERTS, Answer({"A"}), ["False alarms", "Op precision"]),
        (CONVERTS, Answer(set(), warns=True), ["False alarms"]),
        (CONVERTS, Answer(set(), unchecked=1), ["Unchecked per convertible model"]),
        (refused("constraint", "A", ""), Answer({"A", "B"}), []),
        (refused("constraint", "A", "", complete=True), Answer({"A", "B"}), ["Op precision"]),
        (refused("constraint", "AB", ""), Answer({"A"}), ["Op recall"]),
        (refused("constraint", "A", ""), Answer(set()), ["Blocked models caught", "Op recall"]),
        (refused("constraint", "A", ""), Answer({"B"}), ["Blocked models caught", "Op recall"]),
        (refused("runtime", "", ""), Answer(set(), warns=True), []),
        (refused("runtime", "", ""), Answer(set()), ["Runtime failures caught"]),
    ],
)
def test_each_kind_of_mistake_misses_its_own_target(label, answer, missed):
    counts = Counter() + scoring.compare(label | {"converter": "tf2onnx==1.17.0"}, answer)
    assert scoring.missed_targets(counts) == missed
    assert counts["wrong"] == (bool(missed) and not answer.unchecked)
