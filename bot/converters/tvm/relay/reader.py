"""Reads the Relay frontend: maps from ops to calls of factories, each of which returns a handler."""

import ast
from collections.abc import Iterator

from bot.converters import syntax
from bot.converters.source import SourceTree
from bot.converters.tvm import RELAY
from bot.errors import RegistryError
from bot.registry import Handler, Location, Registry
from bot.text import code

# What follows "tensorflow" in the names of the frontend's files. The maps moved out of the first in 0.8.
SUFFIXES = ("2_ops", "", "_ops")
MAPS = ("_convert_map_rnn", "_convert_map")


def read_relay(source: SourceTree, path: str, version: str | None) -> Registry:
    stem = path.removesuffix(".py")
    files = [file for suffix in SUFFIXES if source.exists(file := f"{stem}{suffix}.py")]
    handlers: dict[str, tuple[Handler, ...]] = {h.op: (h,) for file in files for h in _handlers(source, file)}
    if all(handler.source.path == f"{stem}2_ops.py" for (handler,) in handlers.values()):
        raise RegistryError(f"Found no {code('_convert_map')} in {code(path)} or beside it.")
    importer = source.parse(path)
    lists = syntax.assignments(importer.body)
    builtins = syntax.compared_with(importer, "node.op")
    builtins.update(syntax.strings(lists.get("_identity_list")), syntax.strings(lists.get("_control_flow_nodes")))
    if source.exists(f"{stem}2.py"):
        builtins |= syntax.compared_with(source.parse(f"{stem}2.py"), "node.op", "op_name")
    facts = {"unfrozen": syntax.strings(lists.get("_freezed_graph_pruned_op_list"))}
    return Registry("tvm", version, RELAY, "tensorflow", handlers, frozenset(builtins - handlers.keys()), facts=facts)


def _handlers(source: SourceTree, path: str) -> Iterator[Handler]:
    body = source.parse(path).body
    factories, tables = syntax.functions(body), syntax.assignments(body)
    for op, line, value in (entry for name in MAPS for entry in syntax.entries(tables.get(name))):
        factory = factories.get(ast.unparse(value.func)) if isinstance(value, ast.Call) else None
        function = factory and _returned_function(factory)
        if function:
            yield Handler(op, Location(path, function.lineno), stub=syntax.always_raises(function))
        else:
            yield Handler(op, Location(path, line))


def _returned_function(factory: ast.FunctionDef) -> ast.FunctionDef | None:
    match factory.body[-1]:
        case ast.Return(ast.Name(name)):
            return syntax.functions(factory.body).get(name)
    return None
