"""A handler's guards: those extracted from its source, and the written rules that apply to that source."""

from collections.abc import Callable
from functools import partial

from bot.conditions.dependencies import reaches
from bot.conditions.extract import Extractor
from bot.conditions.language import parse, unparse
from bot.conditions.rewording import reworded
from bot.conditions.simplify import conjuncts, negate
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.terms import NONE
from bot.conditions.written import WrittenRule, written_guards
from bot.converters.tf2onnx.dialect import DIALECT, MAX_ARITY
from bot.converters.tf2onnx.rules import RULES
from bot.converters.tf2onnx.runtime import runtime_guards
from bot.converters.tf2onnx.tflite.handovers import Handover
from bot.converters.tf2onnx.wordings import WORDINGS
from bot.core.registry import Guard
from bot.definitions import definition
from bot.definitions.types import OpDefinition


def read_guards(
    symbols: Symbols, module: str, call: str, op: str, target: str | None, handover: Handover | None = None
) -> list[Guard]:
    """`target` is what the node has been renamed to by the time that its handler runs.

    With a `handover`, the node is a TensorFlow Lite one, and the guards are those that it meets in both handlers.
    """
    given: dict[str, object] = {"op()": target or op, "attr('tf_op')": op}
    written = _written_guards(symbols, module, call, op)
    # What the op's definition fixes takes away the branches that a handler has for its other ops.
    if handover:
        first_calls = [*_fixing_arity(definition("tflite", handover.op)), handover.call]
        restate = partial(Extractor(symbols, DIALECT).restated, module=module, given=given)
        written = [guard._replace(fails=unparse(restate(guard.fails, *first_calls))) for guard in written]
        written = [guard for guard in written if _has_its_attributes(guard, handover.op)]
    else:
        signature = definition("tensorflow", op)
        first_calls = _fixing_arity(signature)
        if signature:
            given |= {f"has_attr({attribute.name!r})": True for attribute in signature.attributes}
    calls = [*first_calls, call]
    replaced = {guard.source for guard in written if guard.origin == "written"}
    guards: list[Guard] = []
    for guard in Extractor(symbols, DIALECT).guards(*calls, module=module, given=given):
        if not (guard.source in replaced or _is_ruled_out(guard) or any(_repeats(guard, old) for old in guards)):
            guards.append(guard)
    return [*reworded(guards, WORDINGS, symbols), *written, *runtime_guards(symbols, module, calls, given)]


def _fixing_arity(signature: OpDefinition | None) -> list[str]:
    """The call that tells the dialect how many inputs the op has, if that is always the same."""
    if signature is None or len(signature.inputs) > MAX_ARITY:
        return []
    if any(argument.variadic or argument.optional for argument in signature.inputs):
        return []
    return [f"fix_arity({len(signature.inputs)})"]


def _has_its_attributes(guard: Guard, tflite_op: str) -> bool:
    """A rule that was written for a TensorFlow op may read an attribute that its TensorFlow Lite twin lacks."""
    signature = definition("tflite", tflite_op)
    if signature is None:
        return False
    read = {part.args[0].data for part in parse(guard.fails).walk() if part.head == "attr"}
    return read <= {attribute.name for attribute in signature.attributes}


def _written_guards(symbols: Symbols, module: str, call: str, op: str) -> list[Guard]:
    """The rules for code that this handler runs. Those for code that is gone may concern any handler of the op."""
    handler = symbols.find(f"{module}.{call.partition('(')[0]}")
    if handler is None:
        return []
    cls = symbols.find(f"{module}.{call.partition('.')[0]}")
    owners = [module]
    if cls:
        owners += (base.qualified for base in symbols.lineage(cls))
    related = [
        rule
        for rule in RULES
        if op in rule.ops and (rule.describes.rpartition(".")[0] in owners or not symbols.find(rule.describes))
    ]
    is_used = partial(reaches, symbols, handler, cls=cls)
    concerning = [rule for rule in related if not _is_for_other_opsets(rule, handler, symbols, is_used)]
    return written_guards(concerning, symbols, op, handler=handler.location, is_used=is_used)


def _is_for_other_opsets(
    rule: WrittenRule, handler: Symbol, symbols: Symbols, is_used: Callable[[Symbol], bool]
) -> bool:
    """A handler that does not run the rule's code is in no doubt if it is older, or too new for the rule to apply."""
    described = symbols.find(rule.describes)
    if described and is_used(described):
        return False
    since = _first_opset(handler.name)
    if _first_opset(rule.describes) > since:
        return True
    first_test = conjuncts(parse(rule.fails))[0]
    match first_test.head, first_test.args:
        case "<", (left, right) if left.head == "opset" and right.head == "literal":
            return bool(right.data <= since)
    return False


def _first_opset(name: str) -> int:
    """11 for `Pad.version_11`, and 0 for what is no such method."""
    _, found, opset = name.rpartition(".version_")
    if found and opset.isdecimal():
        return int(opset)
    return 0


def _is_ruled_out(guard: Guard) -> bool:
    """Reading a value or a shape cannot fail in a handler that has just looked whether there is one."""
    fails, tests = parse(guard.fails), conjuncts(parse(guard.reached))
    if fails.head == "is" and fails.args[0].head == "rank" and fails.args[1] is NONE:
        tensor = fails.args[0].args[0]
        if any(test.head == "shape" and test.args[0] is tensor for test in tests):
            return True
    return guard.fails != "unknown" and negate(fails) in tests


def _repeats(guard: Guard, earlier: Guard) -> bool:
    """A handler reads a shape or a constant many times, and only the first reading can fail."""
    return guard.fails == earlier.fails != "unknown" and guard.reached.startswith(earlier.reached.removeprefix("True"))
