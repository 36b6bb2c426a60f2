"""Guards on what a handler writes: each ONNX node that it makes from the model's own tensors must be able to run.

The handler is read a second time, with rules that turn every such node into a condition on onnxruntime's kernels.
"""

from collections.abc import Mapping, Sequence

from bot.conditions import is_kernel_check
from bot.conditions.dialect import Bindings, Dialect, Rule
from bot.conditions.extract import Extractor
from bot.conditions.simplify import build
from bot.conditions.symbols import Symbols
from bot.conditions.terms import UNKNOWN, Term, literal
from bot.converters.tf2onnx.dialect import RULES
from bot.core.registry import Guard
from bot.definitions import definition

_CHECKED_INPUTS = 3
# Two pseudo-attributes hold what the handler has done so far.
_REMOVED, _RETYPED = "attr('removed')", "attr('retyped')"
# A handler that casts the inputs of a node after making it is not judged.
_REVISING = ("ctx.insert_new_node_on_input(...)", "_.maybe_cast_input(...)")


def _refused(op: str, inputs: str) -> str:
    dtypes = ", ".join(f"dtype({inputs}[{position}])" for position in range(_CHECKED_INPUTS))
    return f"not {_RETYPED} and runtime_refusal({op}, opset(), [{dtypes}])"


def _same_type(found: Bindings) -> Term:
    schema = definition("onnx", str(found["O"].data), domain="")
    if (
        schema
        and schema.inputs
        and schema.inputs[0].type_name
        and schema.inputs[0].type_name == schema.outputs[0].type_name
    ):
        return build("index", found["L"], literal(0))
    return UNKNOWN


_RULES = [
    Rule("handler_returns()", refuses=f"not {_REMOVED} and {_refused('op()', 'inputs()')}"),
    Rule("ctx.make_node(O, L, ..., domain=_)"),
    Rule("ctx.make_node(O, ..., inputs=L, domain=_)"),
    Rule("ctx.make_node(O, L, ...)", "made(O, L)", refuses=_refused("O", "L")),
    Rule("ctx.make_node(O, ..., inputs=L)", "made(O, L)", refuses=_refused("O", "L")),
    Rule("ctx.make_node(..., op_type=O, inputs=L, domain=_)"),
    Rule("ctx.make_node(..., op_type=O, inputs=L)", "made(O, L)", refuses=_refused("O", "L")),
    # A node whose result has its first input's type stands for that input, in the nodes that are made from it.
    Rule("made(O, L).output[0]", _same_type),
    Rule("ctx.remove_node(...)", sets={_REMOVED: "True"}),
    Rule("ctx.replace_all_inputs(...)", sets={_REMOVED: "True"}),
    Rule("node.domain = _", sets={_REMOVED: "True"}),
    *(Rule(f"ctx.insert_new_node_on_input(_, {op!r}, ...)") for op in ("Transpose", "Reshape", "Unsqueeze")),
    Rule("ctx.insert_new_node_on_input(node, _, T, ...)", sets={"dtype(T)": "unknown"}),
    *(
        Rule(pattern, sets={_RETYPED: "True"})
        for pattern in (
            "ctx.insert_new_node_on_input(node, ...)",
            "node.maybe_cast_input(...)",
            "ctx.insert_node_on_output(_, T)",
        )
    ),
]


def runtime_guards(symbols: Symbols, module: str, calls: Sequence[str], given: Mapping[str, object]) -> list[Guard]:
    given = {**given, _REMOVED: False, _RETYPED: False}
    revisions: list[Bindings] = []

    def revise(found: Bindings) -> Term:
        revisions.append(found)
        return UNKNOWN

    dialect = Dialect(_RULES, [Rule(pattern, revise) for pattern in _REVISING], RULES)
    guards = Extractor(symbols, dialect).guards(*calls, "handler_returns()", module=module, given=given)
    if revisions:
        return []
    by_condition = {
        (guard.reached, guard.fails): guard._replace(kind="runtime")
        for guard in reversed(guards)
        if is_kernel_check(guard)
    }
    return list(reversed(by_condition.values()))
