"""onnx2tf's two registries: a file per op for tf_converter, and a dispatch table for flatbuffer_direct."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from bot.converters.source import SourceTree
from bot.errors import RegistryError
from bot.registry import Handler, Location, Registry

TF_CONVERTER = "tf_converter"
FLATBUFFER_DIRECT = "flatbuffer_direct"

MAIN = "onnx2tf/onnx2tf.py"
OPS = "onnx2tf/ops"
BUILDER = "onnx2tf/tflite_builder"
TABLE = f"{BUILDER}/op_registry.py"
DISPATCHER = f"{BUILDER}/dispatcher.py"

_REFUSAL = re.compile(r"^    (?:raise\b|sys\.exit\()", re.MULTILINE)


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    version = version or _search(r"^__version__ = ['\"](.+)['\"]", source.text("onnx2tf/__init__.py"))
    backends = {TF_CONVERTER: list(_op_files(source))}
    if source.exists(TABLE):
        backends[FLATBUFFER_DIRECT] = list(_table_entries(source))
    elif source.exists(DISPATCHER):
        backends[FLATBUFFER_DIRECT] = list(_dispatcher_branches(source))
    # The main module is searched as text: parsing its 9,000 lines would double the time to read a registry.
    default = _search(r"^    tflite_backend: [^=\n]+= ['\"](\w+)['\"]", source.text(MAIN)) or TF_CONVERTER
    if not backends.get(default):
        raise RegistryError(f"Found no handlers of onnx2tf's {default} backend in the source.")
    return tuple(
        Registry(
            converter="onnx2tf",
            version=version,
            backend=backend,
            framework="onnx",
            handlers={handler.op: (handler,) for handler in handlers},
            builtins=frozenset({"Constant"}),
        )
        for backend, handlers in sorted(backends.items(), key=lambda item: item[0] != default)
        if handlers
    )


def _op_files(source: SourceTree) -> Iterator[Handler]:
    for path in source.glob(f"{OPS}/*.py"):
        op = PurePosixPath(path).stem
        if op.startswith("_") or op == "Input":  # drafts, and the handler of graph inputs
            continue
        text = source.text(path)
        entry = re.search(r"^(?:def make_node\(|make_node =|from .* import .*\bmake_node\b)", text, re.MULTILINE)
        line = text.count("\n", 0, entry.start()) + 1 if entry else 1
        yield Handler(op, Location(path, line), stub=not entry or "make_node" in _stubs(source, path))


def _table_entries(source: SourceTree) -> Iterator[Handler]:
    paths = [TABLE, *source.glob(f"{BUILDER}/op_builders/*.py"), *source.glob(f"{BUILDER}/op_families/*.py")]
    stubs = {name for path in paths for name in _stubs(source, path)}
    for statement in source.parse(TABLE).body:
        match statement:
            case (
                ast.AnnAssign(target=ast.Name("_DISPATCH_REGISTRY"), value=ast.Dict() as table)
                | ast.Assign(targets=[ast.Name("_DISPATCH_REGISTRY")], value=ast.Dict() as table)
            ):
                for key, entry in zip(table.keys, table.values, strict=True):
                    if isinstance(key, ast.Constant) and isinstance(entry, ast.Call):
                        functions = {field.value.id for field in entry.keywords if isinstance(field.value, ast.Name)}
                        yield Handler(str(key.value), Location(TABLE, key.lineno), stub=bool(functions & stubs))


def _dispatcher_branches(source: SourceTree) -> Iterator[Handler]:
    """The chain of `if op == ...` that came before the table."""
    for test in ast.walk(source.parse(DISPATCHER)):
        match test:
            case ast.Compare(left=ast.Name("op"), ops=[ast.Eq() | ast.In()], comparators=[names]):
                for name in ast.walk(names):
                    if isinstance(name, ast.Constant):
                        yield Handler(str(name.value), Location(DISPATCHER, test.lineno))


def _stubs(source: SourceTree, path: str) -> set[str]:
    """The file's functions that refuse every call. It is parsed only if its text shows that there may be one."""
    functions = source.text(path).split("\ndef ")
    if not any((end := _REFUSAL.search(text)) and "\n        return" not in text[: end.start()] for text in functions):
        return set()
    return {f.name for f in source.parse(path).body if isinstance(f, ast.FunctionDef) and _always_refuses(f)}


def _always_refuses(function: ast.FunctionDef) -> bool:
    for statement in function.body:
        match statement:
            case ast.Raise() | ast.Expr(ast.Call(ast.Attribute(ast.Name("sys"), "exit"))):
                return True
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return False
    return False


def _search(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1] if match else None
