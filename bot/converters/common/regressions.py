"""The parts of a regression test that build a bug's reproducer. Nothing from it enters them but as a literal."""

import textwrap

from bot.converters.common.sketches import array_source
from bot.core.bugs import Bug
from bot.core.sketch import SketchedArray
from bot.drafting.code_templates import CodeTemplates
from bot.drafting.onnx.testing import add_test_function
from bot.drafting.onnx.writer import TestPlace
from bot.drafting.types import Assignment, GeneratedTest
from bot.drafting.writing import literal, snake_case

TEMPLATES = CodeTemplates(beside=__file__)
SYMPTOMS = {
    "fails-to-convert": "failed to convert",
    "fails-to-run": "converted to a model that did not run",
    "differs": "gave wrong results once converted",
}


def regression_name(assignment: Assignment) -> str:
    return f"test_{snake_case(assignment.op)}_regression"


def parts_of(bug: Bug) -> dict[str, object]:
    """For a template. The arrays need `np`, and a generator named `rng` if `is_seeded`."""
    sketch = bug.sketch
    return {
        "symptom": SYMPTOMS[bug.outcome],
        "text": _text(sketch.text),
        "constants": _arrays(sketch.constants),
        "feeds": _arrays(sketch.feeds) or "{}",
        "is_seeded": any(array.values is None for array in (*sketch.constants, *sketch.feeds)),
        "tolerance": literal(sketch.tolerance),
    }


def add_onnx_regression(assignment: Assignment, bug: Bug, place: TestPlace, options: str = "") -> GeneratedTest:
    """`options` are further arguments of the place's checker."""

    def function(name: str) -> str:
        return TEMPLATES.render("onnx_regression.py.j2", name=name, place=place, options=options, **parts_of(bug))

    return add_test_function(assignment, place, regression_name(assignment), function)


def _text(text: str) -> str:
    """A raw string. A sketch's text never has three single quotes in a row, but may have three double ones."""
    quotes = '"""'
    if quotes in text:
        quotes = "'''"
    return f"r{quotes}\n{textwrap.indent(text, '    ')}\n{quotes}"


def _arrays(arrays: tuple[SketchedArray, ...]) -> str | None:
    if not arrays:
        return None
    sources = (array_source(array).replace("'", '"') for array in arrays)  # only dtypes are quoted there
    entries = "".join(f"    {literal(array.name)}: {source},\n" for array, source in zip(arrays, sources, strict=True))
    return f"{{\n{entries}}}"
