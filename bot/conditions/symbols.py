"""Finds what a name in a converter's source refers to, parsing only the modules on the way."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from bot.core.registry import Location
from bot.core.source import SourceTree

MAX_ALIAS_HOPS = 20  # ends a cycle of imports or of base classes


class Symbol(NamedTuple):
    """A module-level or class-level definition."""

    module: str
    name: str  # "function", "Class" or "Class.member"
    node: ast.FunctionDef | ast.ClassDef | ast.expr  # an expression is the value assigned to the name
    path: str

    @property
    def qualified(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def location(self) -> Location:
        return Location(self.path, self.node.lineno)


class _Scope(NamedTuple):
    names: dict[str, Symbol | str | Callable[[], Symbol]]  # a string is the qualified name of an import
    starred: list[str]


class Symbols:
    """The names of one source tree. `prefix` is the folder that holds the package, such as "python/".

    Names resolve within `package` only, since the tree may be a site-packages folder that also holds TensorFlow.
    """

    def __init__(self, source: SourceTree, prefix: str = "", package: str = "") -> None:
        self.source = source
        self.prefix = prefix
        self.package = package
        self._paths: dict[str, str | None] = {}
        self._scopes: dict[str, _Scope] = {}
        self._found: dict[str, Symbol | None] = {}

    def module_of(self, path: str) -> str:
        return path.removeprefix(self.prefix).removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def qualify(self, module: str, name: str) -> str:
        """The full name of `name` as `module` sees it; `name` itself for a builtin."""
        scope = self._scope(module)
        if bound := scope.names.get(name):
            if isinstance(bound, str):
                return bound
            return f"{module}.{name}"
        return next((f"{other}.{name}" for other in scope.starred if name in self._scope(other).names), name)

    def binds(self, module: str, name: str) -> bool:
        return name in self._scope(module).names or self.qualify(module, name) != name

    def resolve(self, module: str, reference: ast.expr) -> Symbol | None:
        """The definition behind a name or a dotted name written in `module`."""
        if not isinstance(reference, ast.Name | ast.Attribute):
            return None
        first, dot, rest = ast.unparse(reference).partition(".")
        return self.find(self.qualify(module, first) + dot + rest)

    def find(self, qualified: str) -> Symbol | None:
        """The definition with this full name, through imports and inheritance; None if it is outside the tree."""
        if qualified not in self._found:
            self._found[qualified] = None  # ends a cycle of imports or bases
            self._found[qualified] = self._search(qualified)
        return self._found[qualified]

    def lineage(self, cls: Symbol) -> list[Symbol]:
        """The class and its bases within the tree, in the order that Python searches them."""
        order: list[Symbol] = []
        pending = [(cls, 0)]
        while pending:
            current, depth = pending.pop()
            if isinstance(current.node, ast.ClassDef) and depth < MAX_ALIAS_HOPS:
                # A base that two classes share comes after both.
                order = [*(known for known in order if known != current), current]
                bases = (self.resolve(current.module, base) for base in reversed(current.node.bases))
                pending.extend((base, depth + 1) for base in bases if base and base != current)
        return order

    def members(self, cls: Symbol) -> dict[str, Symbol]:
        """A class's methods and attributes, inherited ones included."""
        return {name: member for owner in reversed(self.lineage(cls)) for name, member in own_members(owner).items()}

    def _search(self, qualified: str) -> Symbol | None:
        for _ in range(MAX_ALIAS_HOPS):
            parts = qualified.split(".")
            split = next((n for n in range(len(parts) - 1, 0, -1) if self._path(".".join(parts[:n]))), None)
            if split is None:
                return None
            module, name, rest = ".".join(parts[:split]), parts[split], parts[split + 1 :]
            bound = self._scope(module).names.get(name)
            if callable(bound):
                if rest:
                    return None
                return bound()
            if isinstance(bound, Symbol):
                if rest:
                    return self.members(bound).get(".".join(rest))
                return bound
            qualified = ".".join([self.qualify(module, name), *rest])
        return None

    def _path(self, module: str) -> str | None:
        if self.package and not f"{module}.".startswith(f"{self.package}."):
            return None
        if module not in self._paths:
            stem = self.prefix + module.replace(".", "/")
            self._paths[module] = next(filter(self.source.exists, (f"{stem}.py", f"{stem}/__init__.py")), None)
        return self._paths[module]

    def _scope(self, module: str) -> _Scope:
        if module not in self._scopes:
            scope = self._scopes[module] = _Scope({}, [])
            if path := self._path(module):
                package = module
                if not path.endswith("/__init__.py"):
                    package = module.rpartition(".")[0]
                statements, functions = self.source.outline(path)
                for statement in _unnested(statements):
                    for name, target in imported_names(statement, package):
                        if name == "*":
                            scope.starred.append(target.removesuffix(".*"))
                        else:
                            scope.names[name] = target
                    for name, node in _definitions(statement):
                        scope.names[name] = Symbol(module, name, node, path)
                for name, parse in functions.items():
                    scope.names[name] = partial(_function, module, name, parse=parse, path=path)
        return self._scopes[module]


def _function(module: str, name: str, parse: Callable[[], ast.FunctionDef], path: str) -> Symbol:
    return Symbol(module, name, parse(), path)


def own_members(cls: Symbol) -> dict[str, Symbol]:
    if not isinstance(cls.node, ast.ClassDef):
        return {}
    found = (pair for statement in cls.node.body for pair in _definitions(statement))
    return {name: Symbol(cls.module, f"{cls.name}.{name}", node, cls.path) for name, node in found}


def imported_names(statement: ast.stmt, package: str) -> Iterator[tuple[str, str]]:
    """The names that an import statement binds, each with the full name behind it."""
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            top = alias.name.partition(".")[0]
            if alias.asname:
                yield alias.asname, alias.name
            else:
                yield top, top
    elif isinstance(statement, ast.ImportFrom):
        parent = None
        if statement.level:
            parent = package.rsplit(".", statement.level - 1)[0]
        origin = ".".join(filter(None, (parent, statement.module)))
        for alias in statement.names:
            yield alias.asname or alias.name, f"{origin}.{alias.name}"


def _definitions(statement: ast.stmt) -> Iterator[tuple[str, ast.FunctionDef | ast.ClassDef | ast.expr]]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        yield statement.name, statement
    elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        if isinstance(statement, ast.Assign):
            targets = statement.targets
        else:
            targets = [statement.target]
        yield from ((target.id, statement.value) for target in targets if isinstance(target, ast.Name))


def _unnested(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """A module's statements, with those under a top-level `try` or `if`."""
    for statement in statements:
        if isinstance(statement, ast.Try | ast.If):
            yield from _unnested([*statement.orelse, *statement.body])
        else:
            yield statement
