"""Small helpers for writing Python source into someone else's files."""

import ast
import itertools
import json
import keyword
import math
import re
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

from bot.drafting.edits import Row
from bot.drafting.types import Assignment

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
        if math.isfinite(value):
            return repr(value)
        return f'float("{value}")'
    if isinstance(value, str):
        return json.dumps(value)
    if isinstance(value, int):
        return repr(value)
    return "None"


def wrapped(opening: str, items: Iterable[str], closing: str, fill: bool = True, width: int = WIDTH) -> str:
    """A call or a list on one line if it is short, and otherwise indented. Without `fill`, each item gets a line."""
    texts = list(items)
    if len(whole := f"{opening}{', '.join(texts)}{closing}") <= width:
        return whole
    lines: list[str] = []
    for text in texts:
        if fill and lines and len(lines[-1]) + len(text) < width - 1:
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


def insert_after(assignment: Assignment, path: str, block: ast.FunctionDef | ast.ClassDef, text: str) -> None:
    """Below a top-level function or class, and below the comments that end its body."""
    lines = assignment.source.lines(path)
    end = last_line(block)
    for number, line in enumerate(lines[end:], start=end + 1):
        if line.strip() and not line[0].isspace():
            break
        if line.strip():
            end = number
    assignment.edits.insert(path, end + 1, text)


def import_order(assignment: Assignment, statement: str) -> tuple[int, bool, int, str]:
    """isort's. The first item is the group: the future, the standard library, others, the converter, relative."""
    word, module = statement.split()[:2]
    package, dots = module.partition(".")[0], len(module) - len(module.lstrip("."))
    groups = {**dict.fromkeys(sys.stdlib_module_names, 1), "__future__": 0, assignment.registry.converter: 3, "": 4}
    return groups.get(package, 2), word == "from", -dots, module


def add_import(assignment: Assignment, path: str, statement: str) -> None:
    """Add an import of one name, unless the module has that name, where isort would put it."""
    module = assignment.source.parse(path)
    if statement.split()[-1] in bound_names(module) or assignment.edits.has_inserted(path, statement):
        return
    ours = import_order(assignment, statement)
    imports = {
        n: import_order(assignment, ast.unparse(n)) for n in module.body if isinstance(n, ast.Import | ast.ImportFrom)
    }
    # Imports further down may come after code that needs this one.
    first_definition = next((n.lineno for n in module.body if isinstance(n, ast.FunctionDef | ast.ClassDef)), math.inf)
    top = [node for node in imports if node.lineno < first_definition] or list(imports)
    neighbours = [node for node in top if imports[node][0] == ours[0]] or top
    earlier = [node for node in neighbours if imports[node] <= ours]
    line = neighbours[0].lineno
    if earlier:
        line = last_line(earlier[-1]) + 1
    assignment.edits.insert(path, line, f"{statement}\n")


def add_definition(assignment: Assignment, path: str, text: str) -> None:
    """Add a top-level class or function after the module's last one, and so before any `__main__` block."""
    body = assignment.source.parse(path).body
    definitions = [node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if definitions:
        insert_after(assignment, path, definitions[-1], f"\n\n{text}")
    else:
        assignment.edits.append(path, f"\n\n{text}")


def add_entry(assignment: Assignment, path: str, table: ast.expr, value: str) -> None:
    """Add the op to a dict that has one entry a line, in its alphabetical place and with its neighbours' quotes."""
    assert isinstance(table, ast.Dict)  # the registry was read from it
    lines = assignment.source.lines(path)
    pairs = [(key, end) for key, end in zip(table.keys, table.values, strict=True) if isinstance(key, ast.Constant)]
    rows = [Row(str(key.value), key.lineno, last_line(end)) for key, end in pairs]
    if not lines[rows[-1].last_line - 1][pairs[-1][1].end_col_offset :].startswith(","):
        rows.pop()  # nothing can follow an entry that has no comma
    opening = lines[rows[0].first_line - 1][: pairs[0][0].col_offset + 1]  # the indent and the quote
    assignment.edits.insert_sorted(path, rows, assignment.op, f"{opening}{assignment.op}{opening[-1]}: {value},\n")


def insert_function(assignment: Assignment, path: str, before: ast.stmt | ast.expr, text: str) -> None:
    """Add a top-level function after the last one that comes before `before`, such as the table that will name it."""
    functions = [node for node in assignment.source.parse(path).body if isinstance(node, ast.FunctionDef)]
    insert_after(
        assignment, path, [function for function in functions if function.lineno < before.lineno][-1], f"\n\n{text}"
    )


def new_file(assignment: Assignment, folder: str, name: str) -> str:
    """The path of a module that does not exist yet."""
    return f"{folder}/{free_name(name, [Path(path).stem for path in assignment.source.glob(f'{folder}/*.py')])}.py"
