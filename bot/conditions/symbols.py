"""Finds what a name in a converter's source refers to, parsing only the modules on the way."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from bot.core.registry import Location, Span
from bot.core.source import SourceTree, UnparsedFunction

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


class Excerpt(NamedTuple):
    """The text of a top-level definition, or of a part of one."""

    module: str
    name: str
    span: Span
    text: str


class _Hop(NamedTuple):
    """One reading of a full name: `module.name`, and then the members in `rest`."""

    module: str
    name: str
    rest: list[str]
    bound: Symbol | UnparsedFunction | str | None


class _Scope(NamedTuple):
    names: dict[str, Symbol | UnparsedFunction | str]  # a string is the qualified name of an import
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
        self._excerpts: dict[str, Excerpt | None] = {}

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

    def globals_of(self, module: str) -> Set[str]:
        """The names that `binds` is true for."""
        scope = self._scope(module)
        if not scope.starred:
            return scope.names.keys()
        return set(scope.names).union(*(self._scope(other).names for other in scope.starred))

    def is_module(self, qualified: str) -> bool:
        aliases = (".".join([hop.module, hop.name, *hop.rest]) for hop in self._hops(qualified))
        return any(map(self._path, (qualified, *aliases)))

    def excerpt(self, qualified: str) -> Excerpt | None:
        """The top-level definition that has this full name, or that the name is a member of. Nothing is parsed."""
        if qualified not in self._excerpts:
            self._excerpts[qualified] = None
            for module, name, _, bound in self._hops(qualified):
                if isinstance(bound, UnparsedFunction):
                    self._excerpts[qualified] = _excerpt(
                        module, name, Location(bound.path, bound.first_line), bound.text
                    )
                elif isinstance(bound, Symbol):
                    self._excerpts[qualified] = self.excerpt_of(bound)
        return self._excerpts[qualified]

    def excerpt_of(self, symbol: Symbol) -> Excerpt:
        """The symbol's lines with its decorators. Comments below it count too, as for a function that is not parsed."""
        lines = self.source.lines(symbol.path)
        first = min(node.lineno for node in (symbol.node, *getattr(symbol.node, "decorator_list", ())))
        last = symbol.node.end_lineno or first
        while last < len(lines) and lines[last].lstrip()[:1] in ("", "#"):
            last += 1
        return _excerpt(symbol.module, symbol.name, Location(symbol.path, first), "\n".join(lines[first - 1 : last]))

    def _search(self, qualified: str) -> Symbol | None:
        for module, name, rest, bound in self._hops(qualified):
            if isinstance(bound, UnparsedFunction) and not rest:
                return Symbol(module, name, bound.parse(), bound.path)
            if isinstance(bound, Symbol):
                if rest:
                    return self.members(bound).get(".".join(rest))
                return bound
        return None

    def _hops(self, qualified: str) -> Iterator[_Hop]:
        """Follows a full name through imports, until it is at a definition or leaves the tree."""
        for _ in range(MAX_ALIAS_HOPS):
            parts = qualified.split(".")
            split = next((n for n in range(len(parts) - 1, 0, -1) if self._path(".".join(parts[:n]))), None)
            if split is None:
                return
            module, name, rest = ".".join(parts[:split]), parts[split], parts[split + 1 :]
            bound = self._scope(module).names.get(name)
            yield _Hop(module, name, rest, bound)
            if isinstance(bound, Symbol | UnparsedFunction):
                return
            qualified = ".".join([self.qualify(module, name), *rest])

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
                self._fill(scope, module, path)
        return self._scopes[module]

    def _fill(self, scope: _Scope, module: str, path: str) -> None:
        package = module
        if not path.endswith("/__init__.py"):
            package = module.rpartition(".")[0]
        statements, functions = self.source.outline(path)
        scope.names.update(functions)
        for statement in _unnested(statements):
            bindings: list[tuple[str, Symbol | str]] = [*imported_names(statement, package)]
            bindings += ((name, Symbol(module, name, node, path)) for name, node in _definitions(statement))
            for name, bound in bindings:
                if name == "*":
                    scope.starred.append(str(bound).removesuffix(".*"))
                elif name not in functions or functions[name].first_line < statement.lineno:  # the later one wins
                    scope.names[name] = bound


def _excerpt(module: str, name: str, start: Location, text: str) -> Excerpt:
    text = text.rstrip()
    return Excerpt(module, name, Span(start.path, start.line, start.line + text.count("\n")), text)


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
