"""Small helpers for writing Python source into someone else's files."""

import ast
import difflib
import itertools
import json
import keyword
import math
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from bot.core.registry import Registry
from bot.definitions import definition
from bot.definitions.types import OpDefinition
from bot.drafting.edits import Row
from bot.drafting.types import Job

WIDTH = 88  # with an indent of 12, the narrowest limit of any converter


def snake_case(name: str) -> str:
    """`RGBToHSV` as `rgb_to_hsv`, `Conv2DBackpropInput` as `conv2d_backprop_input`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"\W", "_", words).lower().strip("_")


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or the first numbered form of it that is neither taken nor a keyword."""
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken and not keyword.iskeyword(name))


def literal(value: object) -> str:
    """Source text for an attribute's value. What has none, such as a tensor or a function, is None."""
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else f'float("{value}")'
    return json.dumps(value) if isinstance(value, str) else repr(value if isinstance(value, int) else None)


def wrapped(opening: str, items: Iterable[str], closing: str, fill: bool = True) -> str:
    """A call or a list on one line if it is short, and otherwise indented. Without `fill`, each item gets a line."""
    texts = list(items)
    if len(whole := f"{opening}{', '.join(texts)}{closing}") <= WIDTH:
        return whole
    lines: list[str] = []
    for text in texts:
        if fill and lines and len(lines[-1]) + len(text) < WIDTH - 1:
            lines[-1] += f" {text},"
        else:
            lines.append(f"    {text},")
    return "\n".join([opening, *lines, closing])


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


def insert_after(job: Job, path: str, block: ast.FunctionDef | ast.ClassDef, text: str) -> None:
    """Below a top-level function or class, and below the comments that end its body."""
    lines = job.source.lines(path)
    end = last_line(block)
    for number, line in enumerate(lines[end:], start=end + 1):
        if line.strip() and not line[0].isspace():
            break
        end = number if line.strip() else end
    job.edits.insert(path, end + 1, text)


def import_order(job: Job, statement: str) -> tuple[int, bool, int, str]:
    """isort's. The first item is the group: the future, the standard library, others, the converter, relative."""
    word, module = statement.split()[:2]
    package, dots = module.partition(".")[0], len(module) - len(module.lstrip("."))
    groups = {"__future__": 0, job.registry.converter: 3, "": 4}
    return groups.get(package, 1 if package in sys.stdlib_module_names else 2), word == "from", -dots, module


def add_import(job: Job, path: str, statement: str) -> None:
    """Add an import of one name, unless the module has that name, where isort would put it."""
    module = job.source.parse(path)
    if statement.split()[-1] in bound_names(module):
        return
    ours = import_order(job, statement)
    imports = {n: import_order(job, ast.unparse(n)) for n in module.body if isinstance(n, ast.Import | ast.ImportFrom)}
    # Imports further down may come after code that needs this one.
    first_definition = next((n.lineno for n in module.body if isinstance(n, ast.FunctionDef | ast.ClassDef)), math.inf)
    top = [node for node in imports if node.lineno < first_definition] or list(imports)
    neighbours = [node for node in top if imports[node][0] == ours[0]] or top
    earlier = [node for node in neighbours if imports[node] <= ours]
    line = last_line(earlier[-1]) + 1 if earlier else neighbours[0].lineno
    job.edits.insert(path, line, f"{statement}\n")


def add_definition(job: Job, path: str, text: str) -> None:
    """Add a top-level class or function after the module's last one, and so before any `__main__` block."""
    body = job.source.parse(path).body
    definitions = [node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if definitions:
        insert_after(job, path, definitions[-1], f"\n\n{text}")
    else:
        job.edits.append(path, f"\n\n{text}")


def add_entry(job: Job, path: str, table: ast.expr, value: str) -> None:
    """Add the op to a dict that has one entry a line, in its alphabetical place and with its neighbours' quotes."""
    assert isinstance(table, ast.Dict)  # the registry was read from it
    lines = job.source.lines(path)
    pairs = [(key, end) for key, end in zip(table.keys, table.values, strict=True) if isinstance(key, ast.Constant)]
    rows = [Row(str(key.value), key.lineno, last_line(end)) for key, end in pairs]
    if not lines[rows[-1].last_line - 1][pairs[-1][1].end_col_offset :].startswith(","):
        rows.pop()  # nothing can follow an entry that has no comma
    opening = lines[rows[0].first_line - 1][: pairs[0][0].col_offset + 1]  # the indent and the quote
    job.edits.insert_sorted(path, rows, job.op, f"{opening}{job.op}{opening[-1]}: {value},\n")


def insert_function(job: Job, path: str, before: ast.stmt | ast.expr, text: str) -> None:
    """Add a top-level function after the last one that comes before `before`, such as the table that will name it."""
    functions = [node for node in job.source.parse(path).body if isinstance(node, ast.FunctionDef)]
    insert_after(job, path, [function for function in functions if function.lineno < before.lineno][-1], f"\n\n{text}")


def new_file(job: Job, folder: str, name: str) -> str:
    """The path of a module that does not exist yet."""
    return f"{folder}/{free_name(name, [Path(path).stem for path in job.source.glob(f'{folder}/*.py')])}.py"


def similar_ops(op: OpDefinition, registry: Registry) -> list[OpDefinition]:
    """Every op that has a handler, those most like `op` in name and signature first."""
    handled = (definition(op.framework, name) for name in sorted(registry.handlers) if registry.first_handler(name))
    return sorted(filter(None, handled), key=lambda other: -_likeness(op, other))


def shared_words(first: str, second: str) -> float:
    """The share of their words that two ops' names have in common. A version, such as V2, is no word."""
    return _overlap(*(re.sub(r"_v\d$", "", snake_case(name)).split("_") for name in (first, second)))


def _likeness(op: OpDefinition, other: OpDefinition) -> float:
    spelling = difflib.SequenceMatcher(None, op.name, other.name).ratio()
    names = _overlap(_part_names(op), _part_names(other))
    return shared_words(op.name, other.name) + spelling + names + (len(op.inputs) == len(other.inputs)) / 4


def _part_names(op: OpDefinition) -> list[str]:
    return [argument.name for argument in op.inputs + op.outputs] + [attribute.name for attribute in op.attributes]


def _overlap(first: Iterable[str], second: Iterable[str]) -> float:
    ours, theirs = set(first), set(second)
    return len(ours & theirs) / (len(ours | theirs) or 1)
