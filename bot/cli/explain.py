import argparse
from collections.abc import Iterator

from bot.cli.options import add_converter_options, choice_from
from bot.core.registry import Handler
from bot.core.text import code, counted, listing
from bot.definitions import FRAMEWORK_NAMES
from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.explain import SCHEMA, Explanation, backend_label, explain_name
from bot.templates.terminal import Line, show, show_json


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op", metavar="OP", help="an op, such as ReverseV2 or TFL_GELU")
    add_converter_options(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(args: argparse.Namespace) -> int:
    explanations = explain_name(args.op, choice_from(args).registries())
    if args.format == "json":
        show_json({"schema": SCHEMA, "explanations": [each.to_dict() for each in explanations]})
    else:
        show(list(_lines(explanations))[:-1])
    return 0


def _lines(explanations: list[Explanation]) -> Iterator[Line]:
    described = None
    for explanation in explanations:
        if explanation.definition and explanation.definition is not described:  # backends share a definition
            described = explanation.definition
            yield from _definition_lines(described)
            yield Line()
        yield from _support_lines(explanation)
        yield Line()


def _definition_lines(op: OpDefinition) -> Iterator[Line]:
    traits = {
        f"domain {op.domain}": op.domain,
        f"as of opset {op.since}": op.since,
        "stateful": op.stateful,
        "defined by other ops": op.has_function,
        "deprecated": op.deprecated,
    }
    title = [f"{code(op.name)} in {FRAMEWORK_NAMES[op.framework]}", *(text for text, holds in traits.items() if holds)]
    yield Line(", ".join(title), "bold")
    yield from (Line(f"input {_argument(argument)}", indent=2) for argument in op.inputs)
    yield from (Line(f"output {_argument(argument)}", indent=2) for argument in op.outputs)
    implied = {name for argument in (*op.inputs, *op.outputs) for name in (argument.type_name, argument.count_attr)}
    yield from (Line(f"attribute {_attribute(a)}", indent=2) for a in op.attributes if a.name not in implied)


def _argument(argument: Argument) -> str:
    name = code(argument.name)
    if argument.variadic:
        name += " (list)"
    elif argument.optional:
        name += " (optional)"
    return f"{name}: {', '.join(argument.dtypes) or 'any type'}"


def _attribute(attribute: Attribute) -> str:
    text = f"{code(attribute.name)}: {attribute.type}"
    if attribute.allowed:
        text += f" ({listing(map(code, attribute.allowed), 'or', limit=20)})"
    if attribute.required:
        return f"{text}, required"
    if attribute.default is None:
        return f"{text}, optional"
    if isinstance(attribute.default, float):
        return f"{text}, default {attribute.default:g}"
    return f"{text}, default {attribute.default!r}"


def _status_line(explanation: Explanation) -> Line:
    subject = f"{code(explanation.op)} in {backend_label(explanation.registry)}"
    if explanation.min_opset:
        return Line(f"{subject}: handled from opset {explanation.min_opset}", "bold green")
    if explanation.handler:
        return Line(f"{subject}: handled", "bold green")
    if explanation.supported:
        return Line(f"{subject}: needs no handler", "bold green")
    return Line(f"{subject}: no working handler", "bold red")


def _handler_line(handler: Handler, with_opset: bool) -> Line:
    text = "refuses every node" if handler.stub else "handler"
    if with_opset:
        text += f" from opset {handler.since}"
    if handler.via:
        text += f", by way of {code(handler.via)}"
    if handler.domain:
        text += f" of {handler.domain}"
    return Line(f"{text}: {handler.source.path}:{handler.source.line}", indent=2)


def _support_lines(explanation: Explanation) -> Iterator[Line]:
    op, registry = explanation.op, explanation.registry
    yield _status_line(explanation)
    if explanation.first_release:
        yield Line(f"first supported in {registry.converter} {explanation.first_release}", indent=2)
    if explanation.min_opset and registry.default_opset and not registry.handler(op, registry.default_opset):
        yield Line(f"not handled at the default opset, {registry.default_opset}", "yellow", 2)
    for handler in registry.handlers.get(op, ()):
        yield _handler_line(handler, with_opset=explanation.opsets != "any")
    for constraint in explanation.constraints:
        source = constraint.guard.source
        yield Line(f"- {constraint.text}{constraint.scope} ({source.path}:{source.line})", indent=2)
    yield from (Line(f"- {line}", "yellow", 2) for line in explanation.ignored_lines)
    if unread := explanation.unread_guards:
        places = listing((f"{guard.source.path}:{guard.source.line}" for guard in unread), limit=4)
        yield Line(f"{counted(len(unread), 'check')} that optriage cannot read: {places}", "dim", 2)
