"""Scaffold every op that a converter lacks, check that the output compiles, and count the results.

    python scripts/count_scaffolds.py SOURCE PYTHON [BACKEND]

SOURCE is a checkout or an installed package's parent, and PYTHON its environment's interpreter, in which matches are
searched for. Nothing is written.
"""

import sys
from pathlib import Path

from bot.catalog.choice import Choice, locate
from bot.converters.table import backend_of
from bot.converters.tf2onnx.scaffold import has_working_handler, search
from bot.core.source import SourceTree
from bot.definitions import definition, op_names
from bot.drafting.edits import Edits
from bot.drafting.outline import outline
from bot.drafting.staging import interpreter, staged
from bot.drafting.types import Assignment
from bot.scaffold.planning import is_declined


def searched_together(assignments: list[Assignment], python: Path) -> list[Assignment]:
    """tf2onnx lacks too many ops to start TensorFlow for each."""
    without_recipe = [one for one in assignments if not has_working_handler(one.op, one.registry)]
    answers = search.probe([search.questions(one, outline(one)) for one in without_recipe], python)
    reaching = [op for op, answer in answers.items() if answer != "cases="]
    print(f"Of {len(without_recipe)} ops without a recipe, {len(reaching)} have a test case that reaches a handler")
    return [one._replace(python=None, match=answers.get(one.op)) for one in assignments]


def count(root: Path, python: Path, backend: str | None) -> None:
    converter, _ = locate(root)
    registry, source = Choice(source=root, backend=backend).registry(), SourceTree(root)
    assert registry.framework
    missing = (definition(registry.framework, op) for op in sorted(op_names(registry.framework)))
    model_file = next(filter(source.exists, converter.markers))
    assignments = [
        Assignment(op, registry, source, Edits(root, model_file), python)
        for op in missing
        if op and not registry.supports(op.name) and not is_declined(op.name, registry)
    ]
    results: dict[str, list[str]] = {"working, from a recipe": [], "working, found by search": [], "template": []}
    recipes, found, templates = results.values()
    for assignment in searched_together(assignments, python) if registry.converter == "tf2onnx" else assignments:
        draft = backend_of(assignment.registry).load_scaffolder().draft(assignment)
        for change in assignment.edits.changes():
            if change.path.endswith(".py"):
                compile(change.after, f"{assignment.op}: {change.path}", "exec")
        if draft.result == "working" and draft.match:
            found.append(f"{assignment.op} ({draft.match})")
        else:
            (recipes if draft.result == "working" else templates).append(assignment.op)
    print(f"{registry.label} lacks {len(assignments)} ops, apart from those that are declined")
    for result, ops in results.items():
        print(f"{result}: {len(ops)}", *([] if ops is templates else ops), sep="\n  ")


def main(folder: str, python: str, backend: str | None = None) -> None:
    converter, root = locate(Path(folder))
    # Without the checkout's tests, each op gets a short file of its own, which is much quicker to compile.
    package = [converter.name, f"python/{converter.name}", *(p.name for p in root.glob(f"*{converter.name}-*-info"))]
    with staged(root, package) as copy:
        count(copy, interpreter(python), backend)


if __name__ == "__main__":
    main(*sys.argv[1:])
