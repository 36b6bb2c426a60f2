"""Compares verdicts with labels, for optriage and for plain set subtraction."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from bot import scan
from bot.catalog.choice import Choice
from bot.core.graph import Model
from bot.models.files import read_path
from conformance.labels import Row


class Answer(NamedTuple):
    blockers: set[str]
    warns: bool = False  # that onnxruntime cannot run the result
    unchecked: int = 0
    readable: bool = True


class Measure(NamedTuple):
    title: str
    part: str
    whole: str
    is_met: Callable[[float], bool]


MEASURES = (
    Measure("False alarms", "false alarms", "convertible", lambda share: share <= 0.01),
    Measure("Blocked models caught", "caught", "blocked", lambda share: share >= 0.95),
    Measure("Op precision", "rightly named", "named", lambda share: share >= 0.98),
    Measure("Op recall", "rightly named", "blockers", lambda share: share >= 0.95),
    Measure("Runtime failures caught", "warned", "runtime", lambda share: share >= 0.8),
    Measure("Unchecked per convertible model", "unchecked", "convertible", lambda share: share < 1),
)


def optriage(path: Path, label: Row) -> Answer:
    options = {key: label.get(key) for key in ("converter", "opset", "inputs", "outputs")}
    report = scan(path, **options).models[0]
    found = Counter((finding.kind, finding.status) for finding in report.findings)
    unchecked = sum(finding.status == "unchecked" for finding in report.findings)
    return Answer({f.op for f in report.blockers}, found["runtime", "violated"] > 0, unchecked, not report.error)


def subtraction(path: Path, label: Row) -> Answer:
    """Every op in the file, less those that the converter has a handler for."""
    model, registry = next(read_path(path)), Choice(label["converter"]).registry()
    if not isinstance(model, Model):
        return Answer(set(), readable=False)
    return Answer({node.op for node in model.walk() if not registry.supports(node.op)})


def compare(label: Row, answer: Answer) -> Counter[str]:
    """One model's counts. `wrong` is 1 if the answer differs from the label in any way that is scored."""
    named = answer.blockers
    if label["outcome"] == "blocked":
        blockers = set(label["blockers"])
        # Where the converter stopped early, other names may be right too.
        scored = named if label.get("complete", True) else named & blockers
        caught = bool(named & blockers if blockers else named)  # a failure to load may name no op
        counts = {"blocked": 1, "caught": caught, "named": len(scored), "rightly named": len(named & blockers)}
        return Counter(counts | {"blockers": len(blockers), "wrong": not caught or scored != blockers})
    fails = label["outcome"] == "runtime"
    runs = not fails and label["converter"].startswith("tf2onnx")  # only its results are run
    alarm = bool(named) or not answer.readable or (answer.warns and runs)
    counts = {"convertible": 1, "false alarms": alarm, "named": len(named), "unchecked": answer.unchecked}
    warned = fails and answer.warns
    return Counter(counts | {"runtime": fails, "warned": warned, "wrong": alarm or fails != warned})


def answers(
    labelled: Iterable[tuple[Path, Row]], method: Callable[[Path, Row], Answer]
) -> Iterator[tuple[Row, Answer, Counter[str]]]:
    """A crash inside a supported op is no refusal, so such a model is not scored."""
    for folder, label in labelled:
        if label["kind"] != "crash":
            answer = method(folder / label["file"], label)
            yield label, answer, compare(label, answer)


def missed_targets(counts: Counter[str]) -> list[str]:
    return [m.title for m in MEASURES if counts[m.whole] and not m.is_met(counts[m.part] / counts[m.whole])]


def cells(counts: Counter[str]) -> list[str]:
    return [f"{counts[m.part]}/{counts[m.whole]}" if counts[m.whole] else "" for m in MEASURES]


def print_header(*titles: str) -> None:
    """Of a Markdown table, as docs/accuracy.md has it."""
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*texts: str) -> None:
    print("|", " | ".join(texts), "|", flush=True)
