"""The sentences of a report, which its text and Markdown forms share."""

from bot.core.text import code, counted, listing
from bot.reproduce.findings import Failure, Reproduction

OUTCOMES = {
    "matches": "converts, and the results match",
    "fails-to-convert": "fails to convert",
    "fails-to-run": "converts, but the result does not run",
    "differs": "converts, but the results differ",
    "unchecked": "could not be checked",
}
FAILURES = {
    "fails-to-convert": "The conversion stops",
    "fails-to-run": "The converted model fails",
    "differs": "The results go wrong",
}
STOPS = {
    "time-limit": "The time limit ended the search, so there may be smaller reproducers, or more to find.",
    "interrupted": "The search was interrupted, so there may be smaller reproducers, or more to find.",
}


def headline(report: Reproduction) -> str:
    outcome = OUTCOMES[report.outcome]
    if report.outcome == "matches" and not report.is_compared:
        outcome = "the command succeeds"
    basis = report.label
    if report.backend not in (None, report.converter):
        basis += f", {report.backend}"
    return f"{code(report.model)}: {outcome} ({basis})"


def place(failure: Failure) -> str:
    sentence = FAILURES[failure.outcome]
    if failure.op:
        sentence += f" at {code(failure.op)}"
    if failure.node:
        sentence += f", node {code(failure.node)}"
    return f"{sentence}."


def contents(failure: Failure) -> str:
    nodes = f"{counted(len(failure.ops), 'node')}: {listing(map(code, failure.ops))}"
    if not failure.ops:
        nodes = "constants and identities only"
    if failure.is_seeded:
        return nodes
    return f"{nodes}; it may hold weights of the given model"


def notes(report: Reproduction) -> list[str]:
    sentences = list(report.notes)
    if len(report.failures) > 1:
        sentences.append("Each failure after the first was found with the ones before it cut out.")
    if report.input_shapes and report.is_compared and report.outcome != "unchecked":
        shapes = listing(code(f"{name}{list(shape)}") for name, shape in report.input_shapes.items())
        sentences.append(f"One set of inputs was tried: {shapes}.")
    if report.stopped and report.failures:
        sentences.append(STOPS[report.stopped])
    return sentences
