"""Scores the scan on whole networks. Every failure counts here, crashes included. Exits with 1 on a missed target."""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bot import scan
from conformance import onnx_networks, scoring
from conformance.labelling import judge
from conformance.suite import installed, read_rows

ENVIRONMENTS = ("tvm", "onnx2tf-2", "onnx2tf-1")
TARGET = 0.85  # of the failures to convert, the share that a scan blocks
WITHOUT_TARGET = "onnx2tf==1."  # it fails inside TensorFlow, on no condition that its source states
FAILURES = ("fails-to-convert", "fails-to-run", "differs")


class Scanned(NamedTuple):
    file: str
    converter: str
    outcome: str  # one of FAILURES, "matches", or "converts" if the result was not run
    is_blocked: bool
    is_warned: bool  # of a runtime failure or an ignored attribute

    @property
    def is_false_alarm(self) -> bool:
        return self.is_blocked and self.outcome != "fails-to-convert"


def scanned(path: Path, converter: str, outcome: str) -> Scanned:
    report = scan(path, converter=converter).models[0]
    return Scanned(
        file=path.name,
        converter=converter,
        outcome=outcome,
        is_blocked=report.verdict != "clear",
        is_warned=bool(report.runtime_failures or report.ignored_attributes),
    )


def generated(environment: str, folder: Path) -> list[Scanned]:
    """The project's own networks, each given to the real converter."""
    paths = []
    for name, content in onnx_networks.generate():
        paths.append(folder / name)
        paths[-1].write_bytes(content)
    labels = judge(environment, folder, [{"file": path.name} for path in paths])
    outcomes = {"converts": "converts", "blocked": "fails-to-convert"}
    converter = installed(environment)
    return [scanned(path, converter, outcomes[label["outcome"]]) for path, label in zip(paths, labels, strict=True)]


def labelled(folder: Path) -> list[Scanned]:
    """Networks with an outcomes.jsonl, each row of which has `file`, `converter` and `outcome`."""
    rows = read_rows(folder / "outcomes.jsonl")
    return [scanned(folder / row["file"], row["converter"], row["outcome"]) for row in rows]


def missed_targets(converter: str, networks: list[Scanned]) -> list[str]:
    missed = [f"{converter}: a false alarm on {network.file}." for network in networks if network.is_false_alarm]
    stopped = [network.is_blocked for network in networks if network.outcome == "fails-to-convert"]
    if sum(stopped) < TARGET * len(stopped) and not converter.startswith(WITHOUT_TARGET):
        missed.append(f"{converter}: only {sum(stopped)} of {len(stopped)} failures to convert are blocked.")
    return missed


def _share(answers: Iterable[bool]) -> str:
    given = list(answers)
    if not given:
        return ""
    return f"{sum(given)}/{len(given)}"


def _print_row(converter: str, networks: list[Scanned]) -> None:
    converting = (network for network in networks if network.outcome != "fails-to-convert")
    cells = [str(len(networks)), _share(network.is_blocked for network in converting)]
    cells.append(_share(network.is_blocked for network in networks if network.outcome == "fails-to-convert"))
    for outcome in FAILURES[1:]:
        cells.append(_share(network.is_warned for network in networks if network.outcome == outcome))
    scoring.print_row(converter.replace("==", " "), *cells)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.networks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ENVIRONMENTS, default=ENVIRONMENTS, help="the environments to run")
    parser.add_argument("--score", nargs="+", type=Path, metavar="DIR", help="score these labelled folders instead")
    options = parser.parse_args()
    if options.score:
        networks = [network for folder in options.score for network in labelled(folder)]
    else:
        with tempfile.TemporaryDirectory() as folder:
            networks = [network for name in options.only for network in generated(name, Path(folder))]
    by_converter = defaultdict[str, list[Scanned]](list)
    for network in networks:
        by_converter[network.converter].append(network)
    scoring.print_header("Converter", "Networks", "False alarms", "Fails to convert", "Fails to run", "Wrong numbers")
    missed = []
    for converter, of_converter in by_converter.items():
        _print_row(converter, of_converter)
        missed += missed_targets(converter, of_converter)
    for line in missed:
        print(line, file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
