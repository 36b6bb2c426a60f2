"""Questions that every converter's reader asks of a syntax tree."""

import ast
from collections.abc import Iterator


def walk(tree: ast.AST) -> list[ast.AST]:
    """What `ast.walk` gives, in a third of the time. Walking is much of what it takes to read a handler."""
    nodes = [tree]
    for node in nodes:
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, ast.AST):
                nodes.append(value)
            elif type(value) is list:
                nodes += [item for item in value if isinstance(item, ast.AST)]
    return nodes


def assignments(statements: list[ast.stmt]) -> dict[str, ast.expr]:
    """The value last given to each name by these statements themselves."""
    values = {}
    for statement in statements:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(name)], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
            ):
                values[name] = value
    return values


def functions(statements: list[ast.stmt]) -> dict[str, ast.FunctionDef]:
    return {statement.name: statement for statement in statements if isinstance(statement, ast.FunctionDef)}


def strings(tree: ast.AST | None) -> list[str]:
    """Every string literal in `tree`, but for docstrings."""
    if tree is None:
        return []
    nodes = walk(tree)
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [constant.value for constant in constants if isinstance(constant.value, str)]


def entries(table: ast.AST | None) -> Iterator[tuple[str, int, ast.expr]]:
    """The key, line and value of each entry of a dict literal that has a string for its key."""
    if isinstance(table, ast.Dict):
        for key, value in zip(table.keys, table.values, strict=True):
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                yield key.value, key.lineno, value


def compared_with(tree: ast.AST, *subjects: str) -> set[str]:
    """The strings in tests such as `subject == "a"` and `subject in ["a", "b"]`."""
    tests = (node for node in walk(tree) if isinstance(node, ast.Compare) and ast.unparse(node.left) in subjects)
    return {text for test in tests for text in strings(test.comparators[0])}


def always_raises(function: ast.FunctionDef) -> bool:
    """Whether no call of `function` can return."""
    for index, statement in enumerate(function.body):
        match statement:
            case ast.Raise() | ast.Expr(ast.Call(ast.Attribute(ast.Name("sys"), "exit"))):
                earlier = (node for before in function.body[:index] for node in walk(before))
                return not any(isinstance(node, ast.Return) for node in earlier)
    return False
