"""Recipes: one TOML file for each op, with its composition of ONNX ops and its test cases. See docs/scaffold.md."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bot.core.registry import Registry
from bot.definitions.types import OpDefinition
from bot.drafting.tensorflow_suite import Cases, Suite

FOLDER = Path(__file__).with_name("recipes")


class Recipe(NamedTuple):
    summary: str
    module: str  # in tf2onnx/onnx_opset
    opset: int
    dtypes: Sequence[str]
    code: str
    tests: Sequence[dict[str, Any]]
    constant_inputs: Sequence[str] = ()
    widen: bool = False  # float16 is computed in float32

    def calls(self, helper: str) -> bool:
        return re.search(rf"(?<![\w.]){helper}\(", self.code) is not None

    def suite(self, definition: OpDefinition) -> Suite:
        groups = (Cases(tuple(test.get("dtypes", self.dtypes)), tuple(test["cases"])) for test in self.tests)
        return Suite(definition, self.constant_inputs, tuple(groups))


def recipe_names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def find_recipe(op: str, registry: Registry) -> Recipe | None:
    """The op's recipe, unless that release of tf2onnx cannot write the recipe's opset."""
    if op not in recipe_names():
        return None
    fields = tomllib.loads((FOLDER / f"{op}.toml").read_text(encoding="utf-8"))
    if "same_as" in fields:
        return find_recipe(fields["same_as"], registry)
    recipe = Recipe(**fields)
    return recipe if recipe.opset <= (registry.max_opset or 0) else None
