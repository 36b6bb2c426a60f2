"""Whole networks from exporters, against what the real converters did with them."""

import pytest

from bot import scan
from conformance.suite import read_rows
from tests.support import SHARED, needs_shared

NETWORKS = SHARED / "field" / "networks"


@needs_shared
@pytest.mark.parametrize("converter", ["onnx2tf==1.29.16", "onnx2tf==2.6.9", "tvm==0.27.0.post1"])
def test_no_network_that_converts_raises_an_alarm(converter):
    rows = [row for row in read_rows(NETWORKS / "outcomes.jsonl") if row["converter"] == converter]
    converting = [NETWORKS / row["file"] for row in rows if row["outcome"] != "fails-to-convert"]
    reports = scan(converting, converter=converter).models
    assert reports
    assert [report.name for report in reports if report.verdict != "clear"] == []
    assert sum(finding.status == "unchecked" for report in reports for finding in report.findings) < len(reports)
