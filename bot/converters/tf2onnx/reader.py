"""Reads tf2onnx's registry: decorated classes from 1.5, and one dict for each opset before."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from bot.conditions import syntax
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.written import lapsed_rules, lapsed_stages
from bot.converters.tf2onnx.rules import RULES
from bot.converters.tf2onnx.stages import DRIVER, read_stages, replaced_ops
from bot.converters.tf2onnx.tflite.facts import read_loader
from bot.converters.tf2onnx.tflite.handovers import Handover, Registration, follow_handovers, handed_to
from bot.converters.tf2onnx.written_stages import STAGES
from bot.core.errors import RegistryError
from bot.core.registry import Guard, Handler, Location, Registry
from bot.core.source import SourceTree
from bot.core.text import code

HANDLER_FOLDERS = ("onnx_opset", "custom_opsets", "tflite_handlers")
DECORATOR_OPTIONS = ("name", "domain", "onnx_op", "tf_op")


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    symbols = Symbols(source, package="tf2onnx")
    found = follow_handovers(list(_decorated_handlers(symbols))) or [*_listed_handlers(symbols)]
    default_opset = _setting(symbols, "constants.PREFERRED_OPSET") or _setting(symbols, "utils.PREFERRED_OPSET")
    if not found or not default_opset:
        raise RegistryError("This tf2onnx source has no handlers, or no default opset, where any release keeps them.")
    latest = {(handler.op, handler.since, handler.domain): handler for handler in found}  # the last registered wins
    handlers: dict[str, tuple[Handler, ...]] = {}
    for key in sorted(latest):
        handlers[key[0]] = (*handlers.get(key[0], ()), latest[key])
    opsets = [*(handler.since for handler in found), *(_setting(symbols, "constants.OPSET_TO_IR_VERSION") or ())]
    version = version or _version(symbols)
    registry = Registry(
        converter="tf2onnx",
        version=version,
        backend="tf2onnx",
        framework="tensorflow",
        handlers=handlers,
        builtins=replaced_ops(symbols),
        target_opsets=True,
        default_opset=default_opset,
        max_opset=max(opsets),
        facts=read_stages(symbols).to_facts() | read_loader(symbols).to_facts(),
        read_lapsed_stages=partial(lapsed_stages, STAGES, source, version),
        read_lapsed_rules=partial(lapsed_rules, RULES, symbols),
    )
    return (registry,)


def _version(symbols: Symbols) -> str | None:
    if symbols.source.exists("VERSION_NUMBER"):  # in a checkout, version.py lags behind until the next build
        return symbols.source.text("VERSION_NUMBER").strip()
    version: str | None = _setting(symbols, "version.version")
    return version


def _setting(symbols: Symbols, name: str) -> Any:
    symbol = symbols.find(f"tf2onnx.{name}")
    return symbol and _literal(symbols, symbol, symbol.node)


def _literal(symbols: Symbols, place: Symbol, value: ast.AST) -> Any:
    """A value that is written out, or the name of one."""
    written = value
    if isinstance(value, ast.expr) and (named := symbols.resolve(place.module, value)):
        written = named.node
    try:
        return ast.literal_eval(written)
    except (TypeError, ValueError):
        where = f"{place.path}:{place.node.lineno}"
        raise RegistryError(f"Cannot tell the value of {code(ast.unparse(value))} at {code(where)}.") from None


def _decorated_handlers(symbols: Symbols) -> Iterator[Registration]:
    for folder in HANDLER_FOLDERS:
        for path in symbols.source.glob(f"tf2onnx/{folder}/*.py"):
            for cls in symbols.source.parse(path).body:
                if isinstance(cls, ast.ClassDef):
                    yield from _class_handlers(symbols, Symbol(symbols.module_of(path), cls.name, cls, path), cls)


def _class_handlers(symbols: Symbols, cls: Symbol, definition: ast.ClassDef) -> Iterator[Registration]:
    members = symbols.members(cls)
    methods = {int(found[1]): name for name in members if (found := re.fullmatch(r"version_(\d+)", name))}
    if not methods and "to_tf" in members:  # a TFLite op that turns into a TensorFlow one
        methods = {1: "to_tf"}
    for call in reversed(definition.decorator_list):
        if not isinstance(call, ast.Call) or ast.unparse(call.func).rpartition(".")[2] not in ("tf_op", "tfl_op"):
            continue
        arguments = dict(zip(("name", "domain"), call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
        given = {key: _literal(symbols, cls, arguments[key]) for key in DECORATOR_OPTIONS if key in arguments}
        ops, domain, target = given.get("name") or (), given.get("domain"), given.get("onnx_op")
        if isinstance(ops, str):
            ops = [ops]
        for op in ops:
            for since, name in methods.items():
                method = members[name]
                guards = partial(
                    _guards, symbols, module=cls.module, call=f"{cls.name}.{name}($ctx, $node)", op=op, target=target
                )
                handler = Handler(
                    op=op,
                    source=method.location,
                    since=since,
                    domain=domain or "",
                    target_op=target,
                    stub=_is_stub(method),
                    read_guards=guards,
                )
                handover = None
                if name == "to_tf" and (via := handed_to(method.node) or given.get("tf_op")):
                    handover = Handover(op, via, call=f"{cls.qualified}.to_tf($ctx, $node)")
                yield Registration(handler, read_guards_after=guards, handover=handover)


def _listed_handlers(symbols: Symbols) -> Iterator[Handler]:
    module = symbols.module_of(DRIVER)
    for name, table in syntax.assignments(symbols.source.parse(DRIVER).body).items():
        if not (opset := re.fullmatch(r"_OPSET_(\d+)", name)):
            continue
        for op, line, entry in syntax.entries(table):
            match entry:
                case ast.Tuple([reference, arguments]):
                    function, target = symbols.resolve(module, reference), next(iter(syntax.strings(arguments)), None)
                    call = f"{ast.unparse(reference)}($ctx, $node, $unknown, $unknown)"
                    if function:
                        source = function.location
                    else:
                        source = Location(DRIVER, line)
                    guards = partial(_guards, symbols, module=module, call=call, op=op, target=target)
                    yield Handler(
                        op=op,
                        source=source,
                        since=int(opset[1]),
                        target_op=target,
                        stub=_is_stub(function),
                        read_guards=guards,
                    )


def _is_stub(function: Symbol | None) -> bool:
    return function is not None and isinstance(function.node, ast.FunctionDef) and syntax.always_raises(function.node)


def _guards(
    symbols: Symbols, handover: Handover | None = None, *, module: str, call: str, op: str, target: str | None
) -> list[Guard]:
    from bot.converters.tf2onnx.guards import read_guards  # the extractor is slow to import

    return read_guards(symbols, module, call, op, target=target, handover=handover)
