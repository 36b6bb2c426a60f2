"""Copies of the real converters that read ONNX, and their generated tests run in one process."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from bot.converters.onnx2tf.layout import TABLE
from bot.converters.tvm import RELAX_FRONTEND
from bot.scaffold import apply, plan
from tests.support import converter_python, site_packages


def copy_converter(environment, folder, without=()):
    """The installed release, in which the ops of `without` are no longer registered."""
    package = "tvm" if environment == "tvm" else "onnx2tf"
    shutil.copytree(site_packages(environment) / package, folder / package, copy_function=_link_library)
    for op in without:
        (folder / "onnx2tf" / "ops" / f"{op}.py").unlink(missing_ok=True)
        for table in filter(lambda file: file.exists(), (folder / TABLE, folder / RELAX_FRONTEND)):
            table.write_text(re.sub(rf'(?m)^( +)"{op}": ', rf'\1"Former{op}": ', table.read_text()))
    return folder


def _link_library(source, target):
    if ".so" in Path(source).suffixes:  # hundreds of megabytes that no scaffold touches
        Path(target).symlink_to(source)
    else:
        shutil.copy2(source, target)


def scaffold(root, ops, **options):
    plans = {}
    for op in ops:
        plans[op] = plan(op, root, **options)
        apply(plans[op])
    return plans


def failures(environment, root, plans):
    """The message of each op's test, which is None if it passed."""
    report = root / "report.xml"
    targets = [each.test.target for each in plans.values()]
    command = [converter_python(environment), "-m", "pytest", "-q", "--tb=line", f"--junitxml={report}", *targets]
    variables = {**os.environ, "PYTHONPATH": str(root), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True, check=False)
    cases = {case.get("name"): case for case in ElementTree.parse(report).iter("testcase")}
    assert len(cases) == len(plans), run.stdout
    outcomes = {op: list(cases[each.test.target.partition("::")[2]]) for op, each in plans.items()}
    return {op: found[0].get("message") if found else None for op, found in outcomes.items()}
