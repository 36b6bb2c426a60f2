"""Small helpers for writing Python source into someone else's files."""

import ast
import difflib
import itertools
import keyword
import re
from collections.abc import Collection, Iterable

from bot.definitions import definition
from bot.definitions.types import OpDefinition
from bot.registry import Registry
from bot.scaffold.types import Job


def snake_case(name: str) -> str:
    """`RGBToHSV` as `rgb_to_hsv`, `Conv2DBackpropInput` as `conv2d_backprop_input`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"\W", "_", words).lower().strip("_")


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or the first numbered form of it that is neither taken nor a keyword."""
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken and not keyword.iskeyword(name))


def bound_names(scope: ast.Module | ast.ClassDef) -> set[str]:
    """What a module or a class defines or imports at its top level."""
    names: set[str] = set()
    for statement in scope.body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            names.update(alias.asname or alias.name for alias in statement.names)
        elif isinstance(statement, ast.Assign):
            names.update(target.id for target in statement.targets if isinstance(target, ast.Name))
    return names


def last_line(node: ast.stmt | ast.expr) -> int:
    return node.end_lineno or node.lineno


def add_import(job: Job, path: str, statement: str) -> None:
    """Add an import of one name, unless the module has that name: beside its package's other imports, or last."""
    module = job.source.parse(path)
    if statement.split()[-1] not in bound_names(module):
        imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        package = statement.split()[1].partition(".")[0]
        related = [node for node in imports if ast.unparse(node).split()[1].partition(".")[0] == package]
        job.edits.insert(path, last_line((related or imports)[-1]) + 1, f"{statement}\n")


def add_definition(job: Job, path: str, text: str) -> None:
    """Add a top-level class or function after the module's last one, and so before any `__main__` block."""
    body = job.source.parse(path).body
    definitions = [node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    job.edits.insert(path, last_line((definitions or body)[-1]) + 1, f"\n\n{text}")


def similar_ops(op: OpDefinition, registry: Registry) -> list[OpDefinition]:
    """Every op that has a handler, those most like `op` in name and signature first."""
    handled = (definition(op.framework, name) for name in sorted(registry.handlers) if registry.first_handler(name))
    return sorted(filter(None, handled), key=lambda other: -_likeness(op, other))


def _likeness(op: OpDefinition, other: OpDefinition) -> float:
    words = _overlap(snake_case(op.name).split("_"), snake_case(other.name).split("_"))
    spelling = difflib.SequenceMatcher(None, op.name, other.name).ratio()
    names = _overlap(*([part.name for part in (*each.inputs, *each.attributes)] for each in (op, other)))
    return words + spelling + names + (len(op.inputs) == len(other.inputs)) / 4


def _overlap(first: Iterable[str], second: Iterable[str]) -> float:
    ours, theirs = set(first), set(second)
    return len(ours & theirs) / (len(ours | theirs) or 1)
