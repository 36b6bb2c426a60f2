"""What a release's TensorFlow Lite loader can read: from its source into `Registry.facts`, and back."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from bot.conditions import syntax
from bot.core.graph import TFLITE_PREFIX
from bot.core.registry import Location

if TYPE_CHECKING:
    from bot.conditions.symbols import Symbols

LOADER = "tf2onnx/tflite_utils.py"
_BUILTINS = "tf2onnx.tflite.BuiltinOperator.BuiltinOperator"
# A step or a limit is present in the releases whose source has this code.
_MARKS = {
    "tflite_dtype_table": (LOADER, "TFLITE_TO_ONNX_DTYPE = {"),
    "tflite_named_by_output": (LOADER, "name=output_names[0], **attr"),
    "tflite_inline_data": (LOADER, "if not buf.DataIsNone() and tensor.Buffer() > 0:"),
    "tflite_rfft": ("tf2onnx/tfonnx.py", "tfl_rewriters.append(rewrite_tfl_rfft)"),
}


class Loader(NamedTuple):
    builtins: frozenset[str]  # the ops in its copy of the schema; empty if a registry file does not say
    dtypes: frozenset[str]
    places: dict[str, Location]  # where the code of each step or limit in _MARKS stands

    @classmethod
    def from_facts(cls, facts: Mapping[str, list[str]]) -> Loader:
        return cls(
            builtins=frozenset(facts.get("tflite_builtins", ())),
            dtypes=frozenset(facts.get("tflite_dtypes", ())),
            places={name: Location(path, int(facts[name][0])) for name, (path, _) in _MARKS.items() if name in facts},
        )

    def to_facts(self) -> dict[str, list[str]]:
        if not self.builtins:
            return {}
        facts = {"tflite_builtins": sorted(self.builtins), "tflite_dtypes": sorted(self.dtypes)}
        return facts | {name: [str(place.line)] for name, place in self.places.items()}


def read_loader(symbols: Symbols) -> Loader:
    places = {}
    for name, (path, mark) in _MARKS.items():
        if line := symbols.source.find(path, mark):
            places[name] = Location(path, line)
    builtins, dtypes = [], []
    if (enum := symbols.find(_BUILTINS)) and isinstance(enum.node, ast.ClassDef):
        builtins = [TFLITE_PREFIX + name for name in syntax.assignments(enum.node.body)]
    if (table := symbols.find("tf2onnx.tflite_utils.TFLITE_TO_ONNX_DTYPE")) and isinstance(table.node, ast.Dict):
        dtypes = [key.attr.lower() for key in table.node.keys if isinstance(key, ast.Attribute)]
    return Loader(frozenset(builtins), frozenset(dtypes), places)
