"""onnx2tf's two registries: a file per op for tf_converter, and a dispatch table for flatbuffer_direct."""

import ast
import re
from collections.abc import Iterator, Set
from functools import partial
from pathlib import PurePosixPath

from bot.conditions.rewording import lapsed_wordings
from bot.conditions.symbols import Symbols
from bot.conditions.syntax import always_raises, assignments, compared_with, entries, functions
from bot.conditions.written import lapsed_rules, lapsed_stages
from bot.converters.onnx2tf import control_flow
from bot.converters.onnx2tf.facts_reader import read_facts
from bot.converters.onnx2tf.flatbuffer_guards import EntryReader
from bot.converters.onnx2tf.layout import BUILDER, DISPATCHER, FLATBUFFER_DIRECT, MAIN, OPS, TABLE, TF_CONVERTER
from bot.converters.onnx2tf.tf_converter_guards import OpReader
from bot.converters.onnx2tf.wordings import WORDINGS
from bot.converters.onnx2tf.written import FLATBUFFER_RULES, TF_CONVERTER_RULES
from bot.converters.onnx2tf.written_stages import STAGES
from bot.core.errors import RegistryError
from bot.core.registry import Handler, Lapse, Location, Registry
from bot.core.source import SourceTree

_REFUSAL = re.compile(r"^    (?:raise\b|sys\.exit\()", re.MULTILINE)  # at the top level of a function's body
_RETURN = re.compile(r"^ +return\b", re.MULTILINE)
_VERSION = re.compile(r"^__version__ = ['\"](.+)['\"]", re.MULTILINE)  # __version__ = '2.6.9'
# tflite_backend: Optional[str] = 'flatbuffer_direct'
_DEFAULT_BACKEND = re.compile(r"^    tflite_backend\s*:[^=]+=[\s(]*['\"](\w+)['\"]", re.MULTILINE)
# `def make_node(`, `make_node = other` or `from .Add import make_node`
_MAKE_NODE = re.compile(r"^(?:def make_node\(|make_node =|from .* import .*\bmake_node\b)", re.MULTILINE)


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    version = version or _search(_VERSION, source.text("onnx2tf/__init__.py"))
    symbols = Symbols(source, package="onnx2tf")
    backends = {TF_CONVERTER: list(_op_files(symbols))}
    if source.exists(TABLE):
        backends[FLATBUFFER_DIRECT] = list(_table_entries(symbols))
    elif source.exists(DISPATCHER):  # a chain of `if op == ...` came before the table
        ops = sorted(compared_with(source.parse(DISPATCHER), "op"))
        backends[FLATBUFFER_DIRECT] = [Handler(op, Location(DISPATCHER, 1)) for op in ops]
    # The main module is searched as text: parsing its 9,000 lines would double the time to read a registry.
    default = _search(_DEFAULT_BACKEND, source.code(MAIN)) or TF_CONVERTER
    if not backends.get(default):
        raise RegistryError(f"Found no handlers of onnx2tf's {default} backend in the source.")
    registries = []
    for backend in sorted(filter(backends.get, backends), key=lambda name: name != default):
        handlers: dict[str, tuple[Handler, ...]] = {handler.op: (handler,) for handler in backends[backend]}
        registry = Registry(
            converter="onnx2tf",
            version=version,
            backend=backend,
            framework="onnx",
            handlers=handlers,
            builtins=frozenset({"Constant"}),
            facts=read_facts(symbols, backend, default).to_lists(backend),
            read_lapsed_stages=partial(lapsed_stages, STAGES[backend], source, version),
            read_lapsed_rules=partial(_lapsed_rules, symbols, backend, handlers.keys()),
        )
        registries.append(registry)
    return tuple(registries)


def _lapsed_rules(symbols: Symbols, backend: str, handled: Set[str]) -> list[Lapse]:
    if backend == TF_CONVERTER:
        lapses = [*lapsed_rules(TF_CONVERTER_RULES, symbols)]
    else:
        paths = [TABLE, *symbols.source.glob(f"{BUILDER}/op_builders/*.py")]
        lapses = [*lapsed_rules(FLATBUFFER_RULES, symbols), *control_flow.lapses(symbols)]
        if symbols.source.exists(TABLE):
            lapses += lapsed_wordings(WORDINGS, symbols, paths)
    return [lapse for lapse in lapses if not lapse.ops or not handled.isdisjoint(lapse.ops)]


def _op_files(symbols: Symbols) -> Iterator[Handler]:
    source, reader = symbols.source, OpReader(symbols)
    for path in source.glob(f"{OPS}/*.py"):
        op = PurePosixPath(path).stem
        if op.startswith("_") or op == "Input":  # drafts, and the handler of graph inputs
            continue
        text = source.text(path)
        line, stub = 1, True
        if entry := _MAKE_NODE.search(text):
            line = text.count("\n", 0, entry.start()) + 1
            stub = "make_node" in _stubs(source, path)
        yield Handler(
            op,
            Location(path, line),
            stub=stub,
            read_guards=partial(reader.guards, op, path),
            read_basis=partial(reader.basis, op, path),
            read_ignored=partial(reader.ignored, op, path),
        )


def _table_entries(symbols: Symbols) -> Iterator[Handler]:
    source, reader = symbols.source, EntryReader(symbols)
    paths = [TABLE, *source.glob(f"{BUILDER}/op_builders/*.py"), *source.glob(f"{BUILDER}/op_families/*.py")]
    stubs = {name for path in paths for name in _stubs(source, path)}
    for op, line, entry in entries(assignments(source.outline(TABLE).statements).get("_DISPATCH_REGISTRY")):
        if isinstance(entry, ast.Call):
            stub = any(isinstance(field.value, ast.Name) and field.value.id in stubs for field in entry.keywords)
            yield Handler(
                op,
                Location(TABLE, line),
                stub=stub,
                read_guards=partial(reader.guards, op, entry),
                read_basis=partial(reader.basis, op, entry),
                read_ignored=partial(reader.ignored, op, entry),
            )


def _stubs(source: SourceTree, path: str) -> set[str]:
    """The file's functions that refuse every call. It is parsed only if its text shows that there may be one."""
    if not _REFUSAL.search(source.text(path)):
        return set()
    if not any(map(_refuses_before_it_returns, source.code(path).split("\ndef "))):
        return set()
    return {name for name, function in functions(source.parse(path).body).items() if always_raises(function)}


def _refuses_before_it_returns(function_text: str) -> bool:
    refusal = _REFUSAL.search(function_text)
    return refusal is not None and not _RETURN.search(function_text, 0, refusal.start())


def _search(pattern: re.Pattern[str], text: str) -> str | None:
    if match := pattern.search(text):
        return match[1]
    return None
