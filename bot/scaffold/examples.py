"""The nodes of a reporter's models that tests are to repeat, and their way from one step of a workflow to the next."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from bot.core.examples import InputExample, NodeExample
from bot.core.findings import ModelReport

MAX_TEXT = 60_000  # a step gets them in one environment variable, which Linux limits to 128 KiB


def examples_in(reports: Iterable[ModelReport]) -> dict[str, NodeExample]:
    """By op. A later model outranks an earlier one, which it usually corrects."""
    return {finding.op: finding.example for report in reports for finding in report.findings if finding.example}


def write_examples(examples: Mapping[str, NodeExample]) -> str:
    text = json.dumps(examples)
    if len(text) > MAX_TEXT:
        return "{}"
    return text


def read_examples(text: str) -> dict[str, NodeExample]:
    """None at all if the text is not in the expected form. The values in them are checked where they become code."""
    try:
        return {op: _example(*fields) for op, fields in json.loads(text).items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}


def _example(inputs: Any, attrs: Any, outputs: Any) -> NodeExample:
    return NodeExample(inputs=tuple(_input(*fields) for fields in inputs), attrs=dict(attrs), outputs=outputs)


def _input(dtype: Any, shape: Any, is_constant: Any, values: Any, is_absent: Any) -> InputExample:
    return InputExample(
        dtype=dtype,
        shape=_tuple(shape),
        is_constant=bool(is_constant),
        values=_tuple(values),
        is_absent=bool(is_absent),
    )


def _tuple(items: Any) -> tuple[Any, ...] | None:
    return None if items is None else tuple(items)
