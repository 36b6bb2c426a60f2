"""Writes an empty handler for toy, and a test that fails until it has a body."""

from bot.converters.toy.reader import HANDLERS

from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.drafting.types import Assignment, Draft, GeneratedTest, Requirements


def draft(assignment: Assignment) -> Draft:
    handler = f"convert_{assignment.op}"
    test_file = f"tests/test_{assignment.op}.py"
    assignment.edits.append(HANDLERS, f"def {handler}(node):\n    raise NotImplementedError\n")
    assignment.edits.append(
        test_file, f"from toy.handlers import {handler}\n\n\ndef test_it():\n    assert {handler}(None)\n"
    )
    test = GeneratedTest(target=f"{test_file}::test_it", package="toy")
    return Draft(result="template", summary="A handler whose body is left to write.", test=test)


def has_working_handler(op: str, registry: Registry) -> bool:
    return False


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    return Requirements(packages=(("pytest",)))
