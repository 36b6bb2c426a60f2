import json
import subprocess
import sys

import pytest

from tests.support import SHARED, needs_shared


@needs_shared
@pytest.mark.parametrize("converter", ["onnx2tf==1.29.16", "onnx2tf==2.6.9"])
def test_the_verdicts_agree_with_the_labels(converter):
    folders = [SHARED / "corpus" / name for name in ("onnx", "onnx-public")]
    command = [sys.executable, SHARED / "tools" / "score_scan.py", *folders, "--converter", converter, "--json"]
    counts = json.loads(subprocess.check_output(command))[converter]
    assert counts["false_alarms"] <= 0.01 * counts["convertible"]
    assert counts["caught"] >= 0.95 * counts["blocked"]
    assert counts["named_rightly"] >= 0.98 * counts["named"]
    assert counts["blockers_named"] >= 0.95 * counts["blockers"]
    assert counts["unchecked"] < counts["convertible"]
