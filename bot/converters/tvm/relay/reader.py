"""Reads the Relay frontend: maps from ops to calls of factories, each of which returns a handler."""

import ast
from collections.abc import Iterator, Mapping
from functools import partial

from bot.conditions import syntax
from bot.conditions.extract import Extractor
from bot.conditions.symbols import Symbols
from bot.converters.tvm import RELAY, RELAY_FRONTEND
from bot.converters.tvm.relay.dialect import DIALECT
from bot.core.errors import RegistryError
from bot.core.registry import Handler, Location, Registry
from bot.core.source import SourceTree
from bot.core.text import code

# What follows "tensorflow" in the names of the frontend's files. The maps moved out of the first in 0.8.
SUFFIXES = ("2_ops", "", "_ops")
MAPS = ("_convert_map_rnn", "_convert_map")


def read_relay(source: SourceTree, path: str, version: str | None) -> Registry:
    stem = path.removesuffix(".py")
    files = [file for suffix in SUFFIXES if source.exists(file := f"{stem}{suffix}.py")]
    prefix = path.removesuffix(RELAY_FRONTEND)
    handlers: dict[str, tuple[Handler, ...]] = {h.op: (h,) for file in files for h in _handlers(source, prefix, file)}
    if all(handler.source.path == f"{stem}2_ops.py" for (handler,) in handlers.values()):
        raise RegistryError(f"Found no {code('_convert_map')} in {code(path)} or beside it.")
    importer = source.parse(path)
    lists = syntax.assignments(importer.body)
    builtins = syntax.compared_with(importer, "node.op")
    builtins.update(syntax.strings(lists.get("_identity_list")), syntax.strings(lists.get("_control_flow_nodes")))
    if source.exists(f"{stem}2.py"):
        builtins |= syntax.compared_with(source.parse(f"{stem}2.py"), "node.op", "op_name")
    return Registry(
        converter="tvm",
        version=version,
        backend=RELAY,
        framework="tensorflow",
        handlers=handlers,
        builtins=frozenset(builtins - handlers.keys()),
    )


def _handlers(source: SourceTree, prefix: str, path: str) -> Iterator[Handler]:
    module = Symbols(source, prefix).module_of(path)
    extractor = Extractor(Symbols(source, prefix, package=module), DIALECT)
    body = source.parse(path).body
    factories, tables = syntax.functions(body), syntax.assignments(body)
    for op, line, value in (entry for name in MAPS for entry in syntax.entries(tables.get(name))):
        if function := _returned_function(value, factories):
            call = f"{ast.unparse(value)}($inputs(), $attrs(), $params, $mod)"
            guards = partial(extractor.guards, call, module=module)
            yield Handler(op, Location(path, function.lineno), stub=syntax.always_raises(function), read_guards=guards)
        else:
            yield Handler(op, Location(path, line))


def _returned_function(entry: ast.expr, factories: Mapping[str, ast.FunctionDef]) -> ast.FunctionDef | None:
    """The handler that an entry such as `_conv("conv")` stands for."""
    if not isinstance(entry, ast.Call):
        return None
    factory = factories.get(ast.unparse(entry.func))
    if factory is None:
        return None
    match factory.body[-1]:
        case ast.Return(ast.Name(name)):
            return syntax.functions(factory.body).get(name)
    return None
