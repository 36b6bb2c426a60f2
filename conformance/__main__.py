"""Generate models, label them with the real converters and score optriage. Exits with 1 if a target is missed."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

from conformance import scoring
from conformance.labels import Row
from conformance.suite import SIZES, read_rows, write_suite


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SIZES, default=SIZES, help="the suites to run")
    parser.add_argument("--seed", type=int, default=0, help="another number gives another sample")
    parser.add_argument("--models", type=int, help="for each converter (default: 130 to 400)")
    parser.add_argument("--score", nargs="+", type=Path, metavar="DIR", help="score these labelled folders instead")
    options = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    folders = options.score or [write_suite(name, options.models or SIZES[name], options.seed) for name in options.only]
    by_converter = defaultdict[str, list[tuple[Path, Row]]](list)
    for folder in folders:
        for label in read_rows(folder / "labels.jsonl"):
            title = label["converter"]
            if label["file"].endswith(".tflite"):
                title += ", TensorFlow Lite"
            by_converter[title].append((folder, label))
    scoring.print_header("Converter", "Method", "Models (crashes)", *(measure.title for measure in scoring.MEASURES))
    missed = [line for converter, labelled in by_converter.items() for line in _score(converter, labelled)]
    print(*missed, sep="\n", end="\n" if missed else "", file=sys.stderr)
    return int(bool(missed))


def _score(converter: str, labelled: list[tuple[Path, Row]]) -> list[str]:
    """Print the converter's figures and its wrong answers, and return the targets that it misses."""
    ours = list(scoring.answers(labelled, scoring.optriage))
    totals = sum((counts for *_, counts in ours), Counter[str]())
    plain = sum((counts for *_, counts in scoring.answers(labelled, scoring.subtraction)), Counter[str]())
    size = f"{len(labelled)} ({len(labelled) - len(ours)})"
    scoring.print_row(converter.replace("==", " "), "optriage", size, *scoring.cells(totals))
    scoring.print_row("", "set subtraction", "", *scoring.cells(plain)[:-1], "")
    for label, answer, counts in ours:
        if counts["wrong"]:
            said = f"optriage named {sorted(answer.blockers)}{' and warned' * answer.warns}"
            real = f"{label['outcome']} {label['blockers']} {label['error']}"
            print(f"{label['file']} ({label['family']}): {said}; {converter}: {real}", file=sys.stderr)
    return [f"{converter} misses its target: {title.lower()}." for title in scoring.missed_targets(totals)]


if __name__ == "__main__":
    sys.exit(main())
