"""Writes an empty handler for toy, and a test that fails until it has a body."""

from bot.converters.toy.reader import HANDLERS

from bot.core.registry import Registry
from bot.drafting.types import Draft, GeneratedTest, Job


def draft(job: Job) -> Draft:
    handler = f"convert_{job.op}"
    test_file = f"tests/test_{job.op}.py"
    job.edits.append(HANDLERS, f"def {handler}(node):\n    raise NotImplementedError\n")
    job.edits.append(test_file, f"from toy.handlers import {handler}\n\n\ndef test_it():\n    assert {handler}(None)\n")
    test = GeneratedTest(target=f"{test_file}::test_it", package="toy")
    return Draft(result="template", summary="A handler whose body is left to write.", test=test)


def has_working_handler(op: str, registry: Registry) -> bool:
    return False


def requirements(registry: Registry) -> tuple[str, ...]:
    return ("pytest",)
