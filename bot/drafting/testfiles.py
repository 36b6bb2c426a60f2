"""Adds tests to a converter's test file, or starts that file."""

import itertools
from collections.abc import Iterable

from bot.drafting.types import Assignment
from bot.drafting.writing import add_definition, add_import, bound_names, import_order


def names_in(assignment: Assignment, path: str) -> set[str]:
    """Those that the file binds, if it exists."""
    if not assignment.source.exists(path):
        return set()
    return bound_names(assignment.source.parse(path))


def add_to_test_file(assignment: Assignment, path: str, text: str, imports: Iterable[str], opening: str) -> None:
    """`text` is whole definitions. `opening` is what stands above the imports of a new file."""
    statements = sorted(set(imports), key=lambda statement: import_order(assignment, statement))
    if names_in(assignment, path):
        for statement in statements:
            add_import(assignment, path, statement)
        add_definition(assignment, path, text)
        return
    groups = itertools.groupby(statements, lambda statement: import_order(assignment, statement)[0])
    top = "\n\n".join([opening, *("\n".join(group) for _, group in groups)])
    if text.startswith("def "):  # isort wants a second blank line only there
        top += "\n"
    assignment.edits.append(path, f"{top}\n\n{text}")
