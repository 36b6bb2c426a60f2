"""Recipes: one TOML file for each op, with its handlers and tests as tf2onnx would have them. See docs/scaffold.md."""

import ast
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bot.converters.tf2onnx.scaffold import checkout
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.drafting.types import Assignment

FOLDER = Path(__file__).with_name("recipes")


class NewHandler(NamedTuple):
    path: str
    code: str  # the decorated class comes last, after any helpers

    @property
    def node(self) -> ast.ClassDef:
        node = ast.parse(self.code).body[-1]
        assert isinstance(node, ast.ClassDef)
        return node

    @property
    def ops(self) -> list[str]:
        return checkout.registered_ops(self.node)

    @property
    def writes_onnx(self) -> bool:
        """A TFLite handler may only turn its op into one of TensorFlow's. The support table leaves those out."""
        return "def version_" in self.code


class Replacement(NamedTuple):
    """A change to code that the checkout has already."""

    path: str
    old: str
    new: str
    unless: str | None = None  # a text whose presence shows that another recipe made this change


class Recipe(NamedTuple):
    opset: int
    tests: str
    handlers: Sequence[NewHandler]
    constraints: Sequence[str] = ()
    changes: Sequence[Replacement] = ()
    tflite_renames: Mapping[str, str] = {}  # TFLite's ops that are TensorFlow's under another name
    testable_alone: bool = True  # whether a lone node with random inputs can be run and converted

    @property
    def ops(self) -> list[str]:
        return [*(op for handler in self.handlers for op in handler.ops), *self.tflite_renames]

    def changed_texts(self, source: SourceTree) -> dict[str, str] | None:
        """The files that `changes` alters, by path. None if the code that they expect is not there, exactly once."""
        texts: dict[str, str] = {}
        for change in self.changes:
            if not source.exists(change.path):
                return None
            if change.unless and change.unless in source.text(change.path):
                continue
            text = texts.get(change.path, source.text(change.path))
            if text.count(change.old) != 1:
                return None
            texts[change.path] = text.replace(change.old, change.new)
        return texts


def recipe_names() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.toml"))


def find_recipe(op: str, registry: Registry) -> Recipe | None:
    """The op's recipe, unless that release of tf2onnx cannot write the recipe's opset."""
    if op not in recipe_names():
        return None
    fields = tomllib.loads((FOLDER / f"{op}.toml").read_text(encoding="utf-8"))
    if "same_as" in fields:
        return find_recipe(fields["same_as"], registry)
    fields["handlers"] = [NewHandler(**handler) for handler in fields["handlers"]]
    fields["changes"] = [Replacement(**change) for change in fields.get("changes", ())]
    recipe = Recipe(**fields)
    if recipe.opset > (registry.max_opset or 0):
        return None
    return recipe


def fitted(recipe: Recipe, assignment: Assignment) -> Recipe | None:
    """The recipe without what the checkout has already, or has no place for. None if that takes the op's own part."""
    source = assignment.source
    known = {op for op, found in assignment.registry.handlers.items() if any(not handler.domain for handler in found)}
    handlers = [handler for handler in recipe.handlers if source.exists(handler.path) and known.isdisjoint(handler.ops)]
    renames = {}
    if source.exists(checkout.TFLITE_RENAMES):
        renames = {op: renamed for op, renamed in recipe.tflite_renames.items() if op not in known}
    recipe = recipe._replace(handlers=handlers, tflite_renames=renames)
    if assignment.op not in recipe.ops or recipe.changed_texts(source) is None:
        return None
    return recipe
