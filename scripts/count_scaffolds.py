"""Scaffold every TensorFlow op that a tf2onnx lacks, check that the output compiles, and count the results.

    python scripts/count_scaffolds.py SOURCE PYTHON

SOURCE is a checkout or an installed package's parent, and PYTHON its environment's interpreter. Nothing is written.
"""

import sys
from collections import defaultdict
from pathlib import Path

from bot.converters.choice import Choice
from bot.converters.source import SourceTree
from bot.converters.tf2onnx.scaffold import draft, has_working_handler, search
from bot.definitions import op_names, versions
from bot.scaffold.edits import Edits
from bot.scaffold.tensorflow_outline import outline
from bot.scaffold.types import Job
from bot.scaffold.verification import interpreter, staged


def main(root: Path, python: Path) -> None:
    registry, source = Choice(source=root).registry(), SourceTree(root)
    missing = sorted(op for op in op_names("tensorflow") if not registry.supports(op))
    jobs = [Job(versions("tensorflow", op)[0], registry, source, Edits(root, "tf2onnx/tfonnx.py")) for op in missing]
    searches = [
        (job, search.candidates(job, outline(job))) for job in jobs if not has_working_handler(job.op, registry)
    ]
    matches = {op: str(match) for op, match in search.prove(searches, python).items() if match}
    results = defaultdict(list)
    for job in jobs:
        result = draft(job._replace(match=matches.get(job.op))).result
        for change in job.edits.changes():
            if change.path.endswith(".py"):
                compile(change.after, f"{job.op}: {change.path}", "exec")
        results[result].append(job.op)
    print(f"{registry.label} lacks {len(missing)} ops")
    print(f"working: {len(results['working'])}, of which {len(matches)} were found by search")
    print(f"template: {len(results['template'])}")
    for op, match in matches.items():
        print(f"  {op}: {match}")


if __name__ == "__main__":
    # Without the checkout's tests, each op gets a short file of its own, which is much quicker to compile.
    with staged(Path(sys.argv[1]), ["tf2onnx"]) as package_only:
        main(package_only, interpreter(sys.argv[2]))
