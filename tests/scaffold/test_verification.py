import sys

import pytest

from bot.drafting import staging
from bot.drafting.edits import Change
from bot.drafting.types import GeneratedTest
from bot.scaffold import Plan, verify
from tests.scaffold.checkouts import contents

OWN_COPY = """
import os, pathlib, yaml
def test_it():
    pathlib.Path("litter").write_text("")
    assert yaml.ANSWER == 42
    assert "s3cret" not in repr(os.environ)
"""


@pytest.fixture
def planned(tmp_path):
    def make(test, package="yaml", result="working"):  # yaml is installed too, as a converter would be
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("")
        changes = Change(f"{package}/__init__.py", b"", b"ANSWER = 42"), Change("tests/test_op.py", None, test.encode())
        options = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return Plan("Op", result, "", tmp_path, changes, GeneratedTest("tests/test_op.py::test_it", package, options))

    return make


def test_the_test_sees_the_planned_code_and_no_secret_and_leaves_the_checkout_alone(planned, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "s3cret")
    monkeypatch.setenv("ANY_OTHER_NAME", "s3cret")
    assert verify(planned(OWN_COPY)).verified == "passed"
    assert contents(tmp_path) == {"yaml/__init__.py": b""}


@pytest.mark.parametrize(
    ("test", "verified", "reason"),
    [
        ("def test_it(): raise ValueError('wrong')", "failed", "ValueError: wrong"),
        ("def test_it(): __import__('os')._exit(0)", "failed", "no result"),
        ("def test_other(): pass", "failed", "no result"),
        ("def test_it(:", "failed", "collection failure"),
        ("import pytest\ndef test_it(): pytest.skip('opset too low')", "not-run", "skipped: opset too low"),
        ("import absent_framework", "not-run", "no module absent_framework"),
    ],
)
def test_only_a_test_that_ran_to_its_end_has_passed(planned, test, verified, reason):
    outcome = verify(planned(test), sys.executable)
    assert outcome.verified == verified
    assert reason in outcome.reason


def test_a_test_must_pass_with_each_setting_of_the_ci(planned):
    once = planned("import os\ndef test_it(): assert os.environ.get('OPSET') != '18'")
    verification = verify(once._replace(test=once.test._replace(reruns=({"OPSET": "15"}, {"OPSET": "18"}))))
    assert verification.verified == "failed" and verification.reason.startswith("with OPSET=18, ")
    assert "onnxruntime" in verification.versions


def test_a_template_never_passes(planned):
    outcome = verify(planned("def test_it(): pass", result="template"))
    assert outcome.verified == "not-run"
    assert "never reached the template" in outcome.reason


def test_a_test_that_hangs_is_stopped(planned, monkeypatch):
    monkeypatch.setattr(staging, "TIME_LIMIT", 1)
    outcome = verify(planned("def test_it(): __import__('time').sleep(100)"))
    assert (outcome.verified, outcome.reason) == ("failed", "the test did not end within 1 seconds")


def test_without_the_converter_nothing_is_run(planned):
    outcome = verify(planned("def test_it(): pass", package="absent_converter"))
    assert outcome.verified == "not-run"
    assert "--python" in outcome.reason
