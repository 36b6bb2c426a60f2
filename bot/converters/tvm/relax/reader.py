"""Reads the Relax frontend: a map from ops to classes with one `_impl_vN` method an opset."""

import ast
import re
from dataclasses import replace

from bot.converters import syntax
from bot.converters.source import SourceTree
from bot.converters.tvm import RELAX
from bot.errors import RegistryError
from bot.registry import Handler, Location, Registry
from bot.text import code


def read_relax(source: SourceTree, path: str, version: str | None) -> Registry:
    body = source.parse(path).body
    classes = {cls.name: cls for cls in body if isinstance(cls, ast.ClassDef)}
    table = syntax.functions(body).get("_get_convert_map")
    literal = table and next((node for node in ast.walk(table) if isinstance(node, ast.Dict)), None)
    handlers = {}
    for op, line, value in syntax.entries(literal):
        methods = _methods(ast.unparse(value), classes)
        versions = sorted((int(found[1]), name) for name in methods if (found := re.fullmatch(r"_impl_v(\d+)", name)))
        handlers[op] = tuple(
            Handler(op, Location(path, methods[name].lineno), since, stub=syntax.always_raises(methods[name]))
            for since, name in versions
        ) or (Handler(op, Location(path, line), stub=ast.unparse(value) in classes),)
    if not handlers:
        raise RegistryError(f"Found no handlers in {code('_get_convert_map')} of {code(path)}.")
    if _falls_back_on_newest(_methods("OnnxOpConverter", classes).get("get_converter")):
        handlers = {op: _with_newest_first(versions) for op, versions in handlers.items()}
    importer = classes.get("ONNXGraphImporter")
    builtins = syntax.compared_with(importer, "op_name") if importer else set()
    return Registry("tvm", version, RELAX, "onnx", handlers, frozenset(builtins - handlers.keys()))


def _methods(name: str, classes: dict[str, ast.ClassDef]) -> dict[str, ast.FunctionDef]:
    if name not in classes:
        return {}
    cls = classes[name]
    methods: dict[str, ast.FunctionDef] = {}
    for base in reversed(cls.bases):
        methods |= _methods(ast.unparse(base), classes)
    methods |= syntax.functions(cls.body)
    aliases = {alias: ast.unparse(value) for alias, value in syntax.assignments(cls.body).items()}
    return methods | {alias: methods[target] for alias, target in aliases.items() if target in methods}


def _falls_back_on_newest(chooser: ast.FunctionDef | None) -> bool:
    """Before 0.24, the index of the version to use wrapped round to -1 for an opset below them all."""
    return chooser is not None and ") - 1]" in ast.unparse(chooser)


def _with_newest_first(versions: tuple[Handler, ...]) -> tuple[Handler, ...]:
    return (replace(versions[-1], since=1), *versions) if len(versions) > 1 and versions[0].since > 1 else versions
