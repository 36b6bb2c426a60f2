"""Whole networks, against what the real converters do with them."""

import numpy as np
import onnxruntime
import pytest

from bot import scan
from conformance import networks, onnx_networks
from conformance.suite import read_rows
from tests.support import SHARED, needs_shared

EXPORTED = SHARED / "field" / "networks"


def test_every_generated_network_runs():
    for name, content in onnx_networks.generate():
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
        (given,) = session.get_inputs()
        shape = [4 if isinstance(length, str) else length for length in given.shape]
        fed = np.ones(shape, "int64" if "int64" in given.type else "float32")
        assert np.isfinite(session.run(None, {given.name: fed})[0]).all(), name


def test_the_generated_networks_meet_the_targets_for_tvm(tmp_path):
    found = networks.generated("tvm", tmp_path)
    assert {network.outcome for network in found} == {"converts", "fails-to-convert"}
    assert networks.missed_targets("tvm", found) == []


def test_a_false_alarm_and_too_many_misses_are_reported():
    alarm = networks.Scanned("a.onnx", "tvm", "differs", is_blocked=True, is_warned=False)
    miss = networks.Scanned("b.onnx", "tvm", "fails-to-convert", is_blocked=False, is_warned=False)
    assert len(networks.missed_targets("tvm", [alarm, miss])) == 2


@needs_shared
@pytest.mark.parametrize("converter", ["onnx2tf==1.29.16", "onnx2tf==2.6.9", "tvm==0.27.0.post1"])
def test_exported_networks_meet_the_targets(converter):
    rows = [row for row in read_rows(EXPORTED / "outcomes.jsonl") if row["converter"] == converter]
    reports = scan([EXPORTED / row["file"] for row in rows], converter=converter).models
    found = [
        networks.Scanned(report.name, converter, row["outcome"], report.verdict != "clear", is_warned=False)
        for row, report in zip(rows, reports, strict=True)
    ]
    assert networks.missed_targets(converter, found) == []
    converting = [report for row, report in zip(rows, reports, strict=True) if row["outcome"] != "fails-to-convert"]
    assert sum(len(report.open_checks) for report in converting) < len(converting)
    assert not any(
        report.ignored_attributes for row, report in zip(rows, reports, strict=True) if row["outcome"] == "matches"
    )
