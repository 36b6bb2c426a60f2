"""A handler's guards: those extracted from its source, and the written rules that apply to that source."""

from bot.conditions.extract import Extractor
from bot.conditions.language import parse
from bot.conditions.simplify import conjuncts, negate
from bot.conditions.symbols import Symbols
from bot.conditions.terms import NONE
from bot.conditions.written import WrittenRule, written_guards
from bot.converters.tf2onnx.dialect import DIALECT, MAX_ARITY
from bot.converters.tf2onnx.rules import RULES
from bot.converters.tf2onnx.runtime import runtime_guards
from bot.converters.tf2onnx.wordings import worded
from bot.definitions import definition
from bot.registry import Guard


def read_guards(symbols: Symbols, module: str, call: str, op: str, target: str | None) -> list[Guard]:
    """`target` is what the node has been renamed to by the time that its handler runs."""
    calls = [call]
    given: dict[str, object] = {"op()": target or op, "attr('tf_op')": op}
    # What the op's definition fixes takes away the branches that a handler has for its other ops.
    if signature := definition("tensorflow", op):
        given |= {f"has_attr({attribute.name!r})": True for attribute in signature.attributes}
        if len(signature.inputs) <= MAX_ARITY and not any(argument.variadic for argument in signature.inputs):
            calls.insert(0, f"fix_arity({len(signature.inputs)})")
    written = written_guards(_rules_for(symbols, module, call), symbols, op)
    replaced = {guard.source for guard in written}
    guards: list[Guard] = []
    for guard in Extractor(symbols, DIALECT).guards(*calls, module=module, given=given):
        if not (guard.source in replaced or _is_ruled_out(guard) or any(_repeats(guard, old) for old in guards)):
            guards.append(worded(guard, symbols.source))
    return guards + written + runtime_guards(symbols, module, calls, given)


def _rules_for(symbols: Symbols, module: str, call: str) -> list[WrittenRule]:
    """Those that describe the handler's class, a base of it or a function beside it, and not a class it replaced."""
    handler = symbols.find(f"{module}.{call.partition('.')[0]}")
    classes = {cls.qualified for cls in symbols.lineage(handler)} if handler else set()
    return [rule for rule in RULES if rule.describes.rpartition(".")[0] in (module, *classes)]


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
