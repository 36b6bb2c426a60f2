"""Where the tests find what `scripts/test` installed, and the shared corpus."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CACHE = ROOT / ".cache" / "optriage"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the shared corpus is not beside this checkout")


def converter_python(name):
    """The interpreter of a real converter's environment: one of the files in tests/environments/."""
    python = ROOT / ".envs" / name / "bin" / "python"
    assert python.exists(), f"{python} is missing: run scripts/test, which installs it"
    return python


def site_packages(name):
    """The folder that holds that environment's converter, as `--source` takes it."""
    return next(converter_python(name).parent.parent.glob("lib/python*/site-packages"))


def optriage(*arguments, **options):
    """Run the command line as a user would."""
    command = [Path(sys.executable).with_name("optriage"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def triage_model(model, converter):
    """The reply to a new issue that has this model attached, or "" for silence."""
    url = "https://github.com/user-attachments/files/1/model.txt"
    user = {"login": "reporter", "type": "User"}
    issue = {"number": 1, "title": "Conversion fails", "body": f"[model.txt]({url})", "state": "open", "user": user}
    event = model.with_name("event.json")
    event.write_text(
        json.dumps({"action": "opened", "issue": issue, "repository": {"full_name": "a/b"}, "sender": user})
    )
    options = ["--converter", converter, "--attachment", f"{url}={model}", "--dry-run", "--offline", "--format", "json"]
    return json.loads(optriage("triage", "--event", event, *options).stdout)["reply"] or ""


on_request = pytest.mark.skipif(not os.environ.get("OPTRIAGE_SLOW_TESTS"), reason="slow; set OPTRIAGE_SLOW_TESTS=1")
