"""What a Relax handler's method refuses, and the form of what it returns."""

import ast
from functools import partial

from bot.conditions.basis import Bases
from bot.conditions.dependencies import reaches
from bot.conditions.extract import Extractor
from bot.conditions.language import parse, unparse
from bot.conditions.rewording import reworded
from bot.conditions.simplify import all_of, closed, conjuncts, negate
from bot.conditions.symbols import Symbols
from bot.conditions.terms import literal, term
from bot.conditions.written import described_for, written_guards
from bot.converters.common.attributes import (
    ANTIALIAS,
    ASPECT_RATIO,
    OUTPUT_SHAPE,
    Effect,
    ignorable,
    ignored_attributes,
    names_in,
)
from bot.converters.tvm.relax import MODULE, VARIABLE
from bot.converters.tvm.relax.dialect import DIALECT, MAKERS, form_of
from bot.converters.tvm.relax.rules import RULES
from bot.converters.tvm.relax.wordings import WORDINGS
from bot.core.registry import Basis, Guard, IgnoredAttribute

_ONE_SIGN = Effect("Combine a plain `IsInf` with a test of the sign.")
_EFFECTS = {
    "ConvTranspose.output_shape": OUTPUT_SHAPE,
    "IsInf.detect_negative": _ONE_SIGN,
    "IsInf.detect_positive": _ONE_SIGN,
    "Resize.antialias": ANTIALIAS,
    "Resize.keep_aspect_ratio_policy": ASPECT_RATIO,
}
_ARGUMENTS = "($bb, $inputs(), $attrs(), [{}, {}])"


class Methods:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.bases = Bases(symbols)
        self.extractor = Extractor(symbols, DIALECT)

    def guards(self, op: str, method: str) -> list[Guard]:
        extracted = reworded(self.extractor.guards(method + _ARGUMENTS, module=MODULE), WORDINGS, self.symbols)
        return [*self._written_guards(op, method), *map(_as_want_of_a_constant, extracted)]

    def basis(self, op: str, method: str) -> Basis | None:
        return self.bases.of(
            context=(op, method),
            names=[self.symbols.qualify(MODULE, method.partition(".")[0]), *described_for(op, RULES)],
        )

    def ignored(self, op: str, method: str) -> list[IgnoredAttribute]:
        """Those that no version of the handler reads."""
        if not ignorable(op):
            return []
        return ignored_attributes(op, names_in(self.basis(op, method), self.symbols.source), _EFFECTS)

    def _written_guards(self, op: str, method: str) -> list[Guard]:
        handler = self.symbols.find(f"{MODULE}.{method}")
        cls = self.symbols.find(f"{MODULE}.{method.partition('.')[0]}")
        if handler is None or cls is None:
            return []
        is_reached = partial(reaches, self.symbols, handler, cls=cls)
        return written_guards(RULES, self.symbols, op, handler.location, is_reached)

    def result(self, method: str, function: ast.FunctionDef) -> str | None:
        """The form of the result, as a condition. None if it is always a variable."""
        if all(_calls_an_operator(node.value) for node in ast.walk(function) if isinstance(node, ast.Return)):
            return None
        form = closed(form_of(self.extractor.result(method + _ARGUMENTS, module=MODULE)))
        if form is literal(VARIABLE):
            return None
        return unparse(form)


def _calls_an_operator(value: ast.expr | None) -> bool:
    """Most methods plainly return a variable, which spares reading them through."""
    if not isinstance(value, ast.Call):
        return False
    name = ast.unparse(value.func)
    return name.startswith("relax.op.") and name.rpartition(".")[2] not in MAKERS


def _as_want_of_a_constant(guard: Guard) -> Guard:
    """The last `else` of a chain of tests on an input's form, turned round to say what would pass the first."""
    fails, reached = conjuncts(parse(guard.fails)), conjuncts(parse(guard.reached))
    if len(fails) != 1:
        return guard
    (test,) = fails
    if test.head == "not":
        test = negate(test)
    if test.head != "fact":
        return guard
    wanted = negate(term("constant", test.args[0]))
    if wanted not in reached:
        return guard
    others = [part for part in reached if part is not wanted]
    return guard._replace(fails=unparse(wanted), reached=unparse(all_of([*others, *fails])))
