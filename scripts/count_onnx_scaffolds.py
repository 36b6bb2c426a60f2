"""Scaffold every ONNX op that a converter lacks, check that the output compiles, and count the results.

    python scripts/count_onnx_scaffolds.py SOURCE [BACKEND]

SOURCE is a checkout or an installed package's parent. Nothing is written or run, so no alias is searched for.
"""

import sys
from collections import defaultdict
from pathlib import Path

from bot.converters.choice import Choice, locate
from bot.converters.source import SourceTree
from bot.definitions import op_names
from bot.scaffold.edits import Edits
from bot.scaffold.onnx.cases import tested_definition
from bot.scaffold.types import Job


def main(folder: str, backend: str | None = None) -> None:
    converter, root = locate(Path(folder))
    registry, source = Choice(source=root, backend=backend).registry("onnx"), SourceTree(root)
    results = defaultdict(list)
    for op in sorted(op_names("onnx") - registry.handlers.keys() - registry.builtins):
        job = Job(tested_definition(op), registry, source, Edits(root, converter.markers[0]))
        results[converter.module("scaffold").draft(job).result].append(op)
        for change in job.edits.changes():
            if change.path.endswith(".py"):
                compile(change.after, f"{op}: {change.path}", "exec")
    print(f"{registry.label}, {registry.backend}")
    print(f"working: {len(results['working'])} ({', '.join(results['working'])})")
    print(f"template: {len(results['template'])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
