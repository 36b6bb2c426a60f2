"""The versions and opsets with which a tf2onnx checkout's own CI runs its unit tests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from bot.core.source import SourceTree
from bot.drafting.types import Requirements

WORKFLOW = ".github/workflows/unit_test_ci.yml"
LIBRARY_KEYS = {"tensorflow": "tf_version", "onnx": "onnx_version", "onnxruntime": "ort_version"}
NUMBERS = re.compile(r"\d+(\.\d+)*", re.ASCII)  # 2.15.0 or 18, and not ${{ matrix.tf_version }}
TEST_TOOLS = ("flatbuffers", "requests", "setuptools", "pytest", "parameterized")
# For a folder that has no workflow, such as an installed release.
USUAL_LIBRARIES = ("tensorflow-cpu==2.19.*", "tf_keras==2.19.*", "onnx", "onnxruntime")


class Matrix(NamedTuple):
    pins: dict[str, str]  # the newest version of each library; empty unless the workflow names them all
    python: str | None
    opsets: list[int]

    def requirements(self) -> Requirements:
        if not self.pins:
            return Requirements(packages=(*USUAL_LIBRARIES, *TEST_TOOLS))
        libraries = (
            f"tensorflow-cpu=={self.pins['tensorflow']}; platform_machine == 'x86_64'",
            f"tensorflow=={self.pins['tensorflow']}; platform_machine != 'x86_64'",
            f"onnx=={self.pins['onnx']}",
            f"onnxruntime=={self.pins['onnxruntime']}",
        )
        return Requirements(packages=(*libraries, *TEST_TOOLS), python=self.python, workflow=WORKFLOW, pins=self.pins)


def read(source: SourceTree) -> Matrix:
    """The matrix has had several layouts, but the same keys. So every value of a key counts, wherever it stands."""
    settings = list(_settings(_workflow(source)))

    def values(key: str) -> list[str]:
        return sorted({value for name, value in settings if name == key and NUMBERS.fullmatch(value)}, key=Version)

    pins = {}
    if all(map(values, LIBRARY_KEYS.values())):
        pins = {library: values(key)[-1] for library, key in LIBRARY_KEYS.items()}
    return Matrix(
        pins=pins,
        python=max(values("python_version"), key=Version, default=None),
        opsets=[int(opset) for opset in values("opset_version") if opset.isdigit()],
    )


def _workflow(source: SourceTree) -> object:
    if not source.exists(WORKFLOW):
        return None
    import yaml

    try:
        return yaml.load(source.text(WORKFLOW), yaml.BaseLoader)  # it keeps 3.10 as text, and builds no objects
    except yaml.YAMLError:  # GitHub cannot run it either
        return None


def _settings(node: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in the document with the key that it stands under, apart from the excluded combinations."""
    if isinstance(node, str):
        yield key, node
    elif isinstance(node, list):
        for item in node:
            yield from _settings(item, key)
    elif isinstance(node, dict):
        for name, value in node.items():
            if name != "exclude":
                yield from _settings(value, name)
