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
from bot.drafting.types import Job
from bot.drafting.verification import interpreter, staged


def searched_together(jobs: list[Job], python: Path) -> list[Job]:
    """tf2onnx lacks too many ops to start TensorFlow for each."""
    open_jobs = (job for job in jobs if not has_working_handler(job.op, job.registry))
    matches = search.prove([(job, search.candidates(job, outline(job))) for job in open_jobs], python)
    return [job._replace(python=None, match=str(matches[job.op]) if matches.get(job.op) else None) for job in jobs]


def count(root: Path, python: Path, backend: str | None) -> None:
    converter, _ = locate(root)
    registry, source = Choice(source=root, backend=backend).registry(), SourceTree(root)
    assert registry.framework
    missing = (definition(registry.framework, op) for op in sorted(op_names(registry.framework)))
    model_file = next(filter(source.exists, converter.markers))
    jobs = [
        Job(op, registry, source, Edits(root, model_file), python)
        for op in missing
        if op and not registry.supports(op.name)
    ]
    results: dict[str, list[str]] = {"working, from a recipe": [], "working, found by search": [], "template": []}
    recipes, found, templates = results.values()
    for job in searched_together(jobs, python) if registry.converter == "tf2onnx" else jobs:
        draft = backend_of(job.registry).load_scaffolder().draft(job)
        for change in job.edits.changes():
            if change.path.endswith(".py"):
                compile(change.after, f"{job.op}: {change.path}", "exec")
        if draft.match:
            found.append(f"{job.op} ({draft.match})")
        else:
            (recipes if draft.result == "working" else templates).append(job.op)
    print(f"{registry.label} lacks {len(jobs)} ops")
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
