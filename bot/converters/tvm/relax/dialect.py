"""What the Relax frontend's calls mean as conditions. Its names for the same things drift between releases."""

from collections.abc import Callable

from bot.conditions import python
from bot.conditions.dialect import Bindings, Dialect, Rule, names
from bot.conditions.simplify import build, is_tensor
from bot.conditions.terms import FALSE, NONE, UNKNOWN, Term, literal, term
from bot.converters.tvm.relax import CONSTANT, EMPTY, FORMS, ITEMS, SCALAR, SEQUENCE, SHAPE, VARIABLE
from bot.models.onnx import dtype_name

_CLASSES = {
    CONSTANT: "ir.GenericConst relax.Constant",
    SHAPE: "ShapeExpr",
    SCALAR: "PrimValue PrimExpr",
    SEQUENCE: "relax.Tuple",
    EMPTY: "_EmptyOptional",
    VARIABLE: "relax.Var ir.Var",
}
# The functions that make a value of each form. All else in `relax.op` makes a variable.
MAKERS = {
    "const": CONSTANT,
    "ShapeExpr": SHAPE,
    "shape_of": SHAPE,
    "tensor_to_shape": SHAPE,
    "prim_value": SCALAR,
    "PrimValue": SCALAR,
    "Tuple": SEQUENCE,
    "split": SEQUENCE,
    "_EmptyOptional": EMPTY,
    "TupleGetItem": VARIABLE,
    "emit_te": VARIABLE,
    "match_cast": VARIABLE,
}
_ARITHMETIC = ("+", "-", "*", "/")
# The terms that are Python's own values, and so have none of the forms.
_PLAIN = ("literal", "list", "listed", "map", "ints", "int", "float", "item", "tolist", "attr")


def form_of(value: Term) -> Term:
    """The form of what a handler returns: branches that end in a form's name, an input, or unknown."""

    def form(branch: Term) -> Term:
        if branch.head == "-" and branch.args[0].static:  # a negation
            return form(branch.args[1])
        if branch.head == "call" and branch.args[0].head == ".":  # `astype`
            return form_of(branch.args[0].args[0])
        if is_tensor(branch):
            return branch
        if made := _made(branch):
            return literal(made)
        return UNKNOWN

    return _by_branch(value, form)


def _has_form(value: Term, form: str) -> Term:
    def test(branch: Term) -> Term:
        if is_tensor(branch) and form == CONSTANT:
            return build("constant", branch)
        if is_tensor(branch):
            return build("fact", branch, literal(form))
        made = _made(branch)
        if made or branch.head in _PLAIN:
            return literal(made == form)
        return UNKNOWN

    return _by_branch(value, test)


def _made(value: Term) -> str | None:
    """The form of a value that the handler built itself."""
    if value.head == "shape":
        return SHAPE
    if value.head in _ARITHMETIC and VARIABLE in map(_made, value.args):
        return VARIABLE
    if value.head != "call" or value.args[0].head != "name":
        return None
    module, _, name = value.args[0].data.rpartition(".")
    if module.endswith(("tirx", "tir")):
        return SCALAR
    if name not in MAKERS and ".relax.op" in module:
        return VARIABLE
    return MAKERS.get(name)


def _by_branch(value: Term, read: Callable[[Term], Term]) -> Term:
    if value.head != "if":
        return read(value)
    test, *branches = value.args
    return build("if", test, *(_by_branch(branch, read) for branch in branches))


def _form_rules(form: str) -> list[Rule]:
    return [
        Rule(f"builtins.isinstance(X, {name})", lambda found: _has_form(found["X"], form))
        for name in _CLASSES[form].split()
    ]


def _is_omitted(found: Bindings) -> Term:
    def omitted(value: Term) -> Term:
        if is_tensor(value):
            return build("==", value, literal(""))
        if _made(value):
            return FALSE
        return build("is", value, NONE)

    return _by_branch(found["X"], omitted)


def _is_static(found: Bindings) -> Term:
    """Whether a dimension is a number. A symbolic one reads as None, and a scalar input counts as symbolic."""
    if is_tensor(found["X"]):
        return FALSE
    return build("is not", found["X"], NONE)


def _is_python(found: Bindings) -> Term | None:
    """`isinstance` with one of Python's own types, which nothing that TVM makes is."""
    builtin = found["K"].head == "name" and found["K"].data.startswith(("builtins.", "numpy."))
    if builtin and (is_tensor(found["X"]) or _made(found["X"])):
        return FALSE
    return None


def _items(value: Term) -> Term:
    def items(branch: Term) -> Term:
        if is_tensor(branch):
            return build("fact", branch, literal(ITEMS))
        if branch.head == "call" and _made(branch) in (SHAPE, SEQUENCE):
            return branch.args[1]  # as in `ShapeExpr(items)`
        return branch

    return _by_branch(value, items)


def _over_items(head: str) -> Callable[[Bindings], Term]:
    return lambda found: build(head, _items(found["X"]))


def _all_items(found: Bindings) -> Term | None:
    if found["M"].head != "map":
        return None
    variable, sequence, *rest = found["M"].args
    return build("all", build("map", variable, _items(sequence), *rest))


def _dimension(found: Bindings) -> Term | None:
    if is_tensor(found["D"]) or _made(found["D"]):
        return None
    return found["D"]


def _dtype(found: Bindings) -> Term:
    """An attribute's number for a dtype, as its name."""
    table = (literal(part) for number in range(1, 27) for part in (number, dtype_name(number)))
    return build("index", term("dict", *table), found["D"])


def _type_rules(name: str) -> list[Rule]:
    return [
        Rule(f"T.{name}.ndim", "rank(T)"),
        Rule(f"T.{name}.shape", "shape(T)"),
        Rule(f"T.{name}.dtype", "dtype(T)"),
        Rule(f"builtins.hasattr(T.{name}, _)", "True"),
        Rule(f"builtins.getattr(T, {name!r}, None)", f"T.{name}"),
        Rule(f"builtins.getattr(T.{name}, 'dtype', None)", "dtype(T)"),
        *(
            Rule(f"builtins.isinstance(T.{name}, {kind})", f"fact(T, {SHAPE!r})")
            for kind in ("ShapeType", "ShapeStructInfo")
        ),
        *(Rule(f"builtins.isinstance(T.{name}, {kind})", "True") for kind in ("TensorType", "TensorStructInfo")),
    ]


_TENSORS = [
    *_type_rules("ty"),
    *_type_rules("struct_info"),
    Rule("T.checked_type.ndim", "rank(T)"),
    Rule("T.checked_type.dtype", "dtype(T)"),
    Rule("dtype(T).dtype", "dtype(T)"),
    Rule("rank(T) == -1", "rank(T) is None"),
    # These three look at the form first, but come to the same for each.
    Rule("_get_known_tensor_rank(T)", "rank(T)"),
    Rule("_get_known_tensor_length(T)", "(shape(T) or [1])[0]", refuses="rank(T) > 1"),
    Rule("_as_int64_tensor(_, T)", "T"),
    Rule("builtins.isinstance(shape(T), ShapeExpr)", "shape(T) is not None"),
    Rule("builtins.len(shape(T))", "rank(T)"),
    Rule("get_const_tuple(S)", "S"),
    *(Rule(f"T.{name}.numpy()", "value(T)") for name in ("value", "data")),
    *(Rule(f"relax.const(V, ...).{name}.numpy()", "array(V)") for name in ("value", "data")),
    Rule("builtins.getattr(T, 'dtype', None)", "dtype(T)"),
    Rule("get_type(D)", _dtype),
    Rule("get_numpy(X)", "X"),
    Rule("DataType(D)", "D"),
    Rule("D.type_code", "'uint' if startswith(D, 'uint') else 'int' if startswith(D, 'int') else 'other'"),
    *names("DataTypeCode", {"INT": "int", "UINT": "uint"}),
]
_FORMS = [
    *(rule for form in FORMS for rule in _form_rules(form)),
    Rule("is_prim_expr(X)", lambda found: _has_form(found["X"], SCALAR)),
    Rule("is_prim_var(X)", "False"),  # it is asked only to tell such a variable from a tensor's
    Rule("builtins.isinstance(X, Call)", "False"),  # always asked together with Var
    Rule(
        "builtins.isinstance(X, relax.Expr)",
        lambda found: _by_branch(found["X"], lambda x: literal(x.head not in _PLAIN)),
    ),
    Rule("builtins.isinstance(X, IntImm)", _is_static),
    Rule("builtins.isinstance(X, FloatImm)", "False"),
    Rule("builtins.isinstance(X, builtins.type(None))", _is_omitted),
    Rule("builtins.isinstance(X, K)", _is_python),
    Rule("X is None", _is_omitted),
    Rule("builtins.len(X)", _over_items("len")),
    Rule("builtins.list(X)", _over_items("listed")),
    Rule("builtins.all(M)", _all_items),
    Rule("X.values", lambda found: _items(found["X"])),
    Rule("D.value", _dimension),
]
_IMPORTER = [
    Rule("get_constant(X, _)", "X"),  # weights are constants already, unless `keep_params_in_input` is set
    Rule("len(inputs()) > K", "inputs()[K] != ''"),
    Rule("_ in {}", "False"),
    Rule("(inputs() + [X])[0]", "inputs()[0]"),  # an old opset's attribute, passed on as a second input
    Rule("(inputs() + [X])[1]", "X"),
    Rule("builtins.map(builtins.int, L)", "ints(L)"),
    Rule("bb.normalize(X)", "X"),
    Rule("bb.emit(X)", "X"),
    Rule("attrs()['tvm_custom']", "{'num_outputs': len(outputs())}"),
    Rule("attrs()[K]", "attr(K)", refuses="not has_attr(K)"),
    # Handlers pick these as they run, by name or by setting them on their class.
    Rule("builtins.getattr(relax.op.nn, _)", "tvm.relax.op.chosen"),
    *(Rule(name, "tvm.relax.op.chosen") for name in ("relax_op", "binary_op")),
    Rule("numpy_op", "numpy.chosen"),
    Rule("chosen is None", "False"),
]

DIALECT = Dialect(_IMPORTER, _TENSORS, _FORMS, python.RULES)
