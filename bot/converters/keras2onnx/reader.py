"""Reads keras2onnx's registry: its handlers of TensorFlow ops, and the Keras layers that it converts whole."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bot.conditions import syntax
from bot.conditions.extract import Extractor
from bot.conditions.symbols import Symbols
from bot.converters.keras2onnx.dialect import DIALECT
from bot.converters.keras2onnx.facts import Facts
from bot.core.errors import RegistryError
from bot.core.registry import Guard, Handler, Location, Registry
from bot.core.source import SourceTree

BUILTIN = "keras2onnx/_builtin.py"
HANDLER_FILES = (BUILTIN, "keras2onnx/_tf_ops.py")  # in the order of import: the last to register an op wins
CONSTANTS = "keras2onnx/_consts.py"
LAYERS = "keras2onnx/ke2onnx/main.py"
WRAPPER = "keras2onnx/wrapper.py"
VENDORED = "keras2onnx/ktf2onnx"
# The parser turns these into inputs of the model, or drops them. It names PlaceholderWithDefault too, but only
# for a node without inputs, and that op always has one.
BUILTINS = frozenset({"Placeholder", "PlaceholderV2"})


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    handlers = {}
    if source.exists(WRAPPER):
        handlers = _vendored_handlers(source)
    symbols, types = Symbols(source, package="keras2onnx"), _types(source)
    for path in filter(source.exists, HANDLER_FILES):
        # An op's name starts with a capital; the converter's pseudo-ops do not.
        handlers |= {found.op: (found,) for found in _own_handlers(symbols, path, types) if found.op[:1].isupper()}
    if not handlers:
        raise RegistryError("Found no handlers of TensorFlow ops in this keras2onnx source.")
    package = syntax.assignments(source.parse("keras2onnx/__init__.py").body)
    return (
        Registry(
            converter="keras2onnx",
            version=version or next(iter(syntax.strings(package.get("__version__"))), None),
            backend="keras2onnx",
            framework="tensorflow",
            handlers=handlers,
            builtins=BUILTINS - handlers.keys(),
            target_opsets=True,
            facts=Facts(layers=_layers(source)).to_facts(),
        ),
    )


def _types(source: SourceTree) -> dict[str, str]:
    """The op that each `TYPES.Name` stands for."""
    return {
        f"TYPES.{name}": op
        for path in filter(source.exists, (BUILTIN, CONSTANTS))
        for cls in source.parse(path).body
        if isinstance(cls, ast.ClassDef) and cls.name == "TYPES"
        for name, value in syntax.assignments(cls.body).items()
        for op in syntax.strings(value)
    }


def _own_handlers(symbols: Symbols, path: str, types: dict[str, str]) -> Iterator[Handler]:
    def ops(arguments: list[ast.expr]) -> list[str]:
        return [op for name in arguments for op in syntax.strings(name) or [types.get(ast.unparse(name), "")]]

    def guards(function: str, op: str, since: int) -> list[Guard]:
        call = f"{function}($scope, $operator, $container)"
        found = Extractor(symbols, DIALECT).guards(call, module=symbols.module_of(path), given={"op()": op})
        return [guard for guard in found if (guard.reached, guard.fails) != ("True", f"opset() < {since}")]

    body = symbols.source.parse(path).body
    for statement in body:
        match statement:
            case ast.FunctionDef(decorator_list=decorators):
                for call in decorators:
                    if isinstance(call, ast.Call) and ast.unparse(call.func) == "converter_func":
                        where, stub = Location(path, statement.lineno), syntax.always_raises(statement)
                        since = _lowest_opset(statement)
                        for op in ops(call.args):
                            read = partial(guards, statement.name, op, since)
                            yield Handler(op, where, since, stub=stub, read_guards=read)
            case ast.Expr(ast.Call(ast.Name("set_converter"), [name, _])):
                yield from (Handler(op, Location(path, statement.lineno)) for op in ops([name]))
    for op, line, value in syntax.entries(syntax.assignments(body).get("direct_ops")):
        since = 1
        if isinstance(value, ast.Constant) and isinstance(value.value, int):
            since = value.value
        yield Handler(op, Location(path, line), since)


def _lowest_opset(function: ast.FunctionDef) -> int:
    """The N of an `if operator.target_opset < N: raise` that every call meets."""
    for statement in function.body:
        match statement:
            case ast.If(
                ast.Compare(ast.Attribute(attr="target_opset"), [ast.Lt()], [ast.Constant(int(opset))]), [ast.Raise()]
            ):
                return opset
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            break
    return 1


def _vendored_handlers(source: SourceTree) -> dict[str, tuple[Handler, ...]]:
    """Until 1.6.1, TensorFlow ops went to a copy of tf2onnx, with a few of its handlers replaced."""
    from bot.converters.tf2onnx import reader as tf2onnx

    if not source.exists(f"{VENDORED}/tf2onnx/tfonnx.py"):
        raise RegistryError("This keras2onnx leaves TensorFlow ops to an installed tf2onnx: choose that converter.")
    (vendored,) = tf2onnx.read_registries(SourceTree(source.root / VENDORED))
    handlers = {
        op: tuple(
            replace(
                handler, source=Location(f"{VENDORED}/{handler.source.path}", handler.source.line), read_guards=tuple
            )
            for handler in versions
        )
        for op, versions in vendored.handlers.items()
    }
    if replacements := syntax.functions(source.parse(WRAPPER).body).get("tf2onnx_builtin_conversion"):
        entries = (entry for node in ast.walk(replacements) for entry in syntax.entries(node))
        handlers |= {op: (Handler(op, Location(WRAPPER, line)),) for op, line, _ in entries}
    return handlers


def _layers(source: SourceTree) -> frozenset[str]:
    """The classes in `keras_layer_to_operator`, with those added for some versions of Keras."""
    tables = (node for node in ast.walk(source.parse(LAYERS)) if isinstance(node, ast.Dict))
    return frozenset(key.attr for table in tables for key in table.keys if isinstance(key, ast.Attribute))
