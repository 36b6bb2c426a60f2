"""Reads the Relax frontend: a map from ops to classes with one `_impl_vN` method an opset."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bot.conditions import syntax
from bot.conditions.rewording import lapsed_wordings
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.written import lapsed_rules, lapsed_stages
from bot.converters.tvm import RELAX, RELAX_FRONTEND
from bot.converters.tvm.relax import MODULE
from bot.converters.tvm.relax.facts import Facts
from bot.converters.tvm.relax.methods import Methods
from bot.converters.tvm.relax.rules import RULES
from bot.converters.tvm.relax.wordings import WORDINGS
from bot.converters.tvm.relax.written_stages import stages
from bot.core.errors import RegistryError
from bot.core.registry import Handler, Location, Registry
from bot.core.source import SourceTree
from bot.core.text import code

# By op: the code with which its handler makes a new symbol, or a result without a shape.
_SHAPE_LOSERS = {"Range": "range_len = _tensor_to_shape_expr(", "Slice": "return relax.op.dynamic_strided_slice("}


def read_relax(source: SourceTree, path: str, version: str | None) -> Registry:
    symbols = Symbols(source, path.removesuffix(RELAX_FRONTEND), package=MODULE)
    methods = Methods(symbols)
    chooser = symbols.find(f"{MODULE}.OnnxOpConverter.get_converter")
    # Before 0.24, the index of the version to use wrapped round to -1 for an opset below them all.
    wraps_round = _has_code(source, chooser, ") - 1]")
    handlers: dict[str, tuple[Handler, ...]] = {}
    result_forms = {}
    for op, line, cls in _entries(symbols):
        versions = _versions(symbols, cls)
        if wraps_round and len(versions) > 1 and versions[0].since > 1:
            versions.insert(0, versions[-1]._replace(since=1))
        handlers[op] = ()
        if not versions:
            handlers[op] = (Handler(op, Location(path, line), stub=cls is not None),)
        for since, name, function in versions:
            handler = Handler(
                op,
                Location(path, function.lineno),
                since,
                stub=syntax.always_raises(function),
                read_guards=partial(methods.guards, op, name),
                read_basis=partial(methods.basis, op, name),
                read_ignored=partial(methods.ignored, op, name),
            )
            handlers[op] += (handler,)
            if not handler.stub and (result := methods.result(name, function)):
                result_forms[op, since] = result
    if not handlers:
        raise RegistryError(f"Found no handlers in {code('_get_convert_map')} of {code(path)}.")
    input_reader = symbols.find(f"{MODULE}.get_info")
    facts = Facts(
        result_forms,
        keeps_unknown_ranks=_has_code(source, input_reader, "HasField('shape')"),
        shape_losers=tuple(
            op for op, mark in _SHAPE_LOSERS.items() if _has_code(source, symbols.find(f"{MODULE}.{op}"), mark)
        ),
    )
    builtins: set[str] = set()
    if importer := symbols.find(f"{MODULE}.ONNXGraphImporter"):
        builtins = syntax.compared_with(importer.node, "op_name") - handlers.keys()
        facts = _with_importer_checks(facts, importer)
    return Registry(
        converter="tvm",
        version=version,
        backend=RELAX,
        framework="onnx",
        handlers=handlers,
        builtins=frozenset(builtins),
        facts=facts.to_lists(),
        read_lapsed_stages=partial(lapsed_stages, stages(path), source, version),
        read_lapsed_rules=lambda: [*lapsed_rules(RULES, symbols), *lapsed_wordings(WORDINGS, symbols, [path])],
    )


def _has_code(source: SourceTree, symbol: Symbol | None, snippet: str) -> bool:
    return bool(symbol and source.find(symbol.path, snippet, symbol.node.lineno, symbol.node.end_lineno))


def _entries(symbols: Symbols) -> Iterator[tuple[str, int, Symbol | None]]:
    function = symbols.find(f"{MODULE}._get_convert_map")
    if function is None:
        return
    tables = (node for node in ast.walk(function.node) if isinstance(node, ast.Dict))
    for op, line, value in syntax.entries(next(tables, None)):
        yield op, line, symbols.resolve(MODULE, value)


class _Version(NamedTuple):
    since: int  # the opset at which it takes over
    name: str  # to call it by, as in `Gather._impl_v13`
    function: ast.FunctionDef


def _versions(symbols: Symbols, cls: Symbol | None) -> list[_Version]:
    if cls is None:
        return []
    members = symbols.members(cls)
    versions = []
    for name, member in members.items():
        if opset := re.fullmatch(r"_impl_v(\d+)", name):
            if isinstance(member.node, ast.Name):  # as in `_impl_v11 = _impl_v1`
                name = member.node.id
            if name in members and isinstance(function := members[name].node, ast.FunctionDef):
                versions.append(_Version(int(opset[1]), f"{cls.name}.{name}", function))
    return sorted(versions, key=lambda version: version.since)


def _with_importer_checks(facts: Facts, importer: Symbol) -> Facts:
    """The ops that may be given a symbolic shape, and where each of the importer's own refusals stands."""
    for node in ast.walk(importer.node):
        match node:
            case ast.Assign([ast.Name("shape_compatible_ops")], ops):
                facts = facts._replace(shape_takers=tuple(syntax.strings(ops)))
            case ast.If(test, [ast.Raise() as refusal]) if "not in shape_compatible_ops" in ast.unparse(test):
                facts = facts._replace(shape_check=Location(importer.path, refusal.lineno))
            case ast.If(test, [ast.Raise() as refusal]) if ast.unparse(test) == "a.name not in attrs":
                facts = facts._replace(attribute_check=Location(importer.path, refusal.lineno))
    return facts
