"""The rules that every dialect shares: Python's builtins, NumPy, and a node's attributes as a dict."""

from bot.conditions.dialect import Bindings, Rule, names
from bot.conditions.simplify import build
from bot.conditions.terms import NONE, UNKNOWN, Term, literal, term

_SAME_NAME = "abs all any bool enumerate float int len max min range reversed round set sorted str sum zip"
_STRING_METHODS = "endswith lower replace split startswith strip upper"
_DTYPES = "float16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 complex64 complex128"
_KINDS = {
    "builtins.bool": ["bool"],
    "builtins.int": ["int", "bool"],
    "builtins.float": ["float"],
    "builtins.list": ["list"],
    "builtins.tuple": ["list"],
    "builtins.str": ["str"],
    "numpy.ndarray": ["array"],
    "numpy.integer": ["int"],
    "numpy.floating": ["float"],
}
_ARGUMENTS = ("A", "A, B", "A, B, C")


def _instance(found: Bindings) -> Term:
    """`isinstance` with Python's own types. Bytes are read as text, so they cannot be told from it."""
    value, wanted = found["X"], found["K"]
    if wanted.head == "name":
        kinds = _KINDS.get(wanted.data)
    else:
        kinds = None
    if kinds is None or (wanted.data == "builtins.str" and value.head != "literal"):
        return UNKNOWN
    return build("in", build("kind", value), literal(kinds))


def _dict_get(found: Bindings) -> Term | None:
    table, key = found["D"], found["K"]
    if table.head != "dict":
        return None
    return build("if", build("in", key, table), build("index", table, key), found.get("V", NONE))


def _dict_part(part: str) -> Rule:
    def means(found: Bindings) -> Term | None:
        keys, values = found["D"].args[::2], found["D"].args[1::2]
        items = [term("list", *pair) for pair in zip(keys, values, strict=False)]
        if found["D"].head == "dict":
            return term("list", *{"keys": keys, "values": values}.get(part, items))
        return None

    return Rule(f"D.{part}()", means)


RULES = [
    *(
        Rule(f"builtins.{name}({args})", f"{name}({args})")
        for name in _SAME_NAME.split()
        for args in _ARGUMENTS
        if args == "A" or name in ("max", "min", "range", "zip")
    ),
    *(
        Rule(f"S.{name}({args})", f"{name}(S, {args})")
        for name in _STRING_METHODS.split()
        for args in ("", *_ARGUMENTS[:2])
    ),
    Rule("builtins.str(S, ...)", "S"),
    Rule("S.decode(...)", "S"),
    Rule("S.encode(...)", "S"),
    Rule("builtins.list()", "[]"),
    Rule("builtins.list(L)", "listed(L)"),
    Rule("builtins.tuple(L)", "listed(L)"),
    Rule("builtins.frozenset(L)", "set(L)"),
    Rule("builtins.isinstance(X, K)", _instance),
    Rule("builtins.exit(...)", refuses="True"),
    Rule("sys.exit(...)", refuses="True"),
    Rule("L.count(X)", "count(L, X)"),
    Rule("L.index(X)", "position(L, X)"),
    Rule("L.copy()", "L"),
    Rule("copy.copy(X)", "X"),
    Rule("copy.deepcopy(X)", "X"),
    Rule("typing.cast(_, X)", "X"),
    *(
        Rule(f"{module}.{name}(X)", f"{name}(X)")
        for module in ("math", "numpy")
        for name in ("ceil", "floor", "prod", "isfinite")
    ),
    Rule("attrs()[K]", "attr(K)"),
    Rule("attrs().get(K)", "attr(K)"),
    Rule("attrs().get(K, V)", "attr(K, V)"),
    Rule("attrs().keys()", "attrs()"),
    Rule("K in attrs()", "has_attr(K)"),
    Rule("attrs()[K] = V", sets={"attr(K)": "V", "has_attr(K)": "True"}),
    Rule("del attrs()[K]", sets={"has_attr(K)": "False"}),
    Rule("attrs().pop(K)", "attr(K)", sets={"has_attr(K)": "False"}),
    Rule("attrs().pop(K, V)", "attr(K, V)", sets={"has_attr(K)": "False"}),
    Rule("D.get(K)", _dict_get),
    Rule("D.get(K, V)", _dict_get),
    *map(_dict_part, ("keys", "values", "items")),
    *names("numpy", {name: name for name in _DTYPES.split()} | {"bool_": "bool"}),
    Rule("numpy.dtype(D)", "D"),
    *(
        Rule(f"numpy.{name}(X{dtype})", "array(X)")
        for name in ("array", "asarray")
        for dtype in ("", ", dtype='int64'", ", dtype='int32'", ", dtype='float32'", ", dtype='float64'")
    ),
    Rule("numpy.isscalar(X)", "kind(X) in ['bool', 'int', 'float', 'str']"),
    Rule("numpy.any(X)", "any(flat(X))"),
    Rule("numpy.all(X)", "all(flat(X))"),
    Rule("numpy.abs(X)", "abs(X)"),
    Rule("numpy.prod(X, dtype=_)", "prod(X)"),
    Rule("numpy.array_equal(A, B)", "tolist(A) == tolist(B)"),
    Rule("value(T).dtype", "dtype(T)"),
    Rule("flat(X).size", "prod(dims(X))"),  # the count of a weight's items is known though they are not
    *(
        Rule(f"{source}.{name}", means.replace("X", source))
        for source in ("value(T)", "array(A)", "flat(A)")
        for name, means in (("size", "prod(dims(X))"), ("ndim", "len(dims(X))"), ("shape", "dims(X)"))
    ),
    *(Rule(f"X.astype({dtype!r})", "X") for dtype in ("int32", "int64", "float32", "float64")),
    Rule("X.reshape(-1)", "flat(X)"),
    Rule("X.flatten()", "flat(X)"),
    Rule("X.ravel()", "flat(X)"),
    Rule("X.tolist()", "tolist(X)"),
    Rule("X.item()", "item(X)"),
    Rule("X.any()", "any(flat(X))"),
    Rule("X.all()", "all(flat(X))"),
]
