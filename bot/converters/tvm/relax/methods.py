"""What a Relax handler's method refuses, and the form of what it returns."""

import ast

from bot.conditions.extract import Extractor
from bot.conditions.language import unparse
from bot.conditions.simplify import closed
from bot.conditions.symbols import Symbol, Symbols
from bot.conditions.terms import literal
from bot.conditions.written import written_guards
from bot.converters.tvm.relax import MODULE, VARIABLE
from bot.converters.tvm.relax.dialect import DIALECT, MAKERS, form_of
from bot.converters.tvm.relax.rules import RULES
from bot.registry import Guard

_ARGUMENTS = "($bb, $inputs(), $attrs(), [{}, {}])"


class FrontendSymbols(Symbols):
    """The frontend's own names. The rest of TVM is a library to it, whose checks are not the frontend's guards."""

    def find(self, qualified: str) -> Symbol | None:
        return super().find(qualified) if qualified.startswith(f"{MODULE}.") else None


class Methods:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.extractor = Extractor(symbols, DIALECT)

    def guards(self, op: str, method: str) -> list[Guard]:
        return self.extractor.guards(method + _ARGUMENTS, module=MODULE) + written_guards(RULES, self.symbols, op)

    def result(self, method: str, function: ast.FunctionDef) -> str | None:
        """The form of the result, as a condition. None if it is always a variable."""
        if all(_calls_an_operator(node.value) for node in ast.walk(function) if isinstance(node, ast.Return)):
            return None
        form = closed(form_of(self.extractor.result(method + _ARGUMENTS, module=MODULE)))
        return None if form is literal(VARIABLE) else unparse(form)


def _calls_an_operator(value: ast.expr | None) -> bool:
    """Most methods plainly return a variable, which spares reading them through."""
    name = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
    return name.startswith("relax.op.") and name.rpartition(".")[2] not in MAKERS
