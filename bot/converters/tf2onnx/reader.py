"""Reads tf2onnx's registry: decorated classes from 1.5, and one dict per opset before."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from bot.converters.source import SourceTree
from bot.errors import RegistryError
from bot.registry import Handler, Location, Registry

DRIVER = "tf2onnx/tfonnx.py"
HANDLER_FOLDERS = ("onnx_opset", "custom_opsets", "tflite_handlers")


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    constants = _assignments(source, "tf2onnx/constants.py") or _assignments(source, "tf2onnx/utils.py")
    found = [*_decorated_handlers(source, constants)] or [*_listed_handlers(source)]
    if not found or "PREFERRED_OPSET" not in constants:
        raise RegistryError("This tf2onnx source has no handlers or no default opset where any release keeps them.")
    latest = {(handler.op, handler.domain, handler.since): handler for handler in found}  # the last one registered wins
    handlers: dict[str, tuple[Handler, ...]] = {}
    for (op, _, _), handler in sorted(latest.items(), key=lambda item: (item[1].op, item[1].since, item[1].domain)):
        handlers[op] = (*handlers.get(op, ()), handler)
    opsets = [handler.since for handler in found]
    if "OPSET_TO_IR_VERSION" in constants:
        opsets += ast.literal_eval(constants["OPSET_TO_IR_VERSION"])
    return (
        Registry(
            converter="tf2onnx",
            version=version or _version(source),
            backend="tf2onnx",
            framework="tensorflow",
            handlers=handlers,
            target_opsets=True,
            default_opset=ast.literal_eval(constants["PREFERRED_OPSET"]),
            max_opset=max(opsets),
        ),
    )


def _version(source: SourceTree) -> str | None:
    if source.exists("VERSION_NUMBER"):  # in a checkout, version.py lags behind until the next build
        return source.text("VERSION_NUMBER").strip()
    version = _assignments(source, "tf2onnx/version.py").get("version")
    return str(version.value) if isinstance(version, ast.Constant) else None


def _assignments(source: SourceTree, path: str) -> dict[str, ast.expr]:
    statements = source.parse(path).body if source.exists(path) else []
    return {ast.unparse(s.targets[0]): s.value for s in statements if isinstance(s, ast.Assign)}


def _decorated_handlers(source: SourceTree, constants: dict[str, ast.expr]) -> Iterator[Handler]:
    def literal(value: ast.expr):
        return ast.literal_eval(constants[value.attr] if isinstance(value, ast.Attribute) else value)

    for path in (path for folder in HANDLER_FOLDERS for path in source.glob(f"tf2onnx/{folder}/*.py")):
        for cls in source.parse(path).body:
            if not isinstance(cls, ast.ClassDef):
                continue
            for call in cls.decorator_list:
                if not isinstance(call, ast.Call) or ast.unparse(call.func) not in ("tf_op", "tfl_op"):
                    continue
                options = {keyword.arg: literal(keyword.value) for keyword in call.keywords}
                names = literal(call.args[0])
                methods = _methods(source, path, cls)
                versions = {int(n[8:]): m for n, m in methods.items() if n.startswith("version_")}
                if not versions and "to_tf" in methods:
                    versions = {1: methods["to_tf"]}
                for op in [names] if isinstance(names, str) else names:
                    for since, (where, method) in versions.items():
                        yield Handler(
                            op,
                            Location(where, method.lineno),
                            since,
                            options.get("domain", ""),
                            options.get("onnx_op"),
                            _only_raises(method),
                        )


def _methods(source, path, cls):
    methods = {}
    for base in reversed(cls.bases):
        module, _, name = ast.unparse(base).rpartition(".")
        where = f"tf2onnx/onnx_opset/{module}.py" if module else path
        for other in source.parse(where).body:
            if isinstance(other, ast.ClassDef) and other.name == name and other is not cls:
                methods |= _methods(source, where, other)
    return methods | {m.name: (path, m) for m in cls.body if isinstance(m, ast.FunctionDef)}


def _listed_handlers(source: SourceTree) -> Iterator[Handler]:
    functions = {s.name: s for s in source.parse(DRIVER).body if isinstance(s, ast.FunctionDef)}
    for name, table in _assignments(source, DRIVER).items():
        if (opset := re.fullmatch(r"_OPSET_(\d+)", name)) and isinstance(table, ast.Dict):
            for key, entry in zip(table.keys, table.values, strict=True):
                function, arguments = entry.elts
                function = functions.get(ast.unparse(function))
                target = arguments.elts[0].value if arguments.elts else None
                yield Handler(
                    key.value,
                    Location(DRIVER, key.lineno),
                    int(opset[1]),
                    "",
                    target,
                    bool(function) and _only_raises(function),
                )


def _only_raises(function: ast.FunctionDef) -> bool:
    raises = any(isinstance(statement, ast.Raise) for statement in function.body)
    return raises and not any(isinstance(node, ast.Return) for node in ast.walk(function))
