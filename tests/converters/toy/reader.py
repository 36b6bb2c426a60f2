"""Finds toy's handlers, and the guards in them."""

from functools import partial

from bot.conditions import python
from bot.conditions.dialect import Dialect, Rule
from bot.conditions.extract import Extractor
from bot.conditions.symbols import Symbols
from bot.conditions.syntax import functions
from bot.core.errors import RegistryError
from bot.core.registry import Handler, Location, Registry
from bot.core.source import SourceTree

HANDLERS = "toy/handlers.py"
RULES = [Rule("node.attrs", "attrs()")]


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    extractor = Extractor(Symbols(source), Dialect(RULES, python.RULES))
    handlers = {}
    for name, function in functions(source.parse(HANDLERS).body).items():
        op = name.removeprefix("convert_")
        read_guards = partial(extractor.guards, f"{name}($node)", module="toy.handlers")
        handlers[op] = (Handler(op=op, source=Location(HANDLERS, function.lineno), read_guards=read_guards),)
    if not handlers:
        raise RegistryError(f"{HANDLERS} defines no handler.")
    return (Registry(converter="toy", version=version, backend="toy", framework="onnx", handlers=handlers),)
