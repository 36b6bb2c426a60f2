"""What the scaffolds for ONNX ops need to know of a converter."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from bot.core.text import code
from bot.drafting.onnx.cases import Suite
from bot.drafting.onnx.recipe import Recipe
from bot.drafting.outline import Outline
from bot.drafting.types import Assignment


class Candidate(NamedTuple):
    """Something that the converter has, and that may do for the new op as it is."""

    name: str  # a handled op if it is an alias, and otherwise one op of the target
    alias: bool

    @property
    def description(self) -> str:
        if self.alias:
            return f"the handler of {code(self.name)}"
        return code(self.name)


class TestPlace(NamedTuple):
    path: str
    package: str  # as in GeneratedTest
    checker: str  # the name of the function that converts a case and compares
    source: str  # its definition
    imports: tuple[str, ...]
    header: str = ""  # of a new file
    # The checker takes the arguments of `harness.one_node_case`, and rests on the file's own helpers in place of the
    # harness. Random values then come from the file's NumPy generator of this name.
    own_generator: str | None = None


class HandlerWriter(ABC):
    """Each `add_` method records a handler, its registration and its row of the support table in `assignment.edits`."""

    dtypes: ClassVar[tuple[str, ...]]  # those that the converter keeps as they are
    usual_opset: ClassVar[int | None] = None  # the newest that its onnx knows, if it pins onnx
    libraries: ClassVar[tuple[str, ...]] = ()  # slow to import, and not changed by a scaffold
    unfit_for_recipes: ClassVar[tuple[str, ...]] = ()  # ops whose handlers cannot take the steps of a recipe

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment

    def newest_opset(self) -> int | None:
        return self.usual_opset

    @abstractmethod
    def target_ops(self) -> list[str]:
        """Names that the op may have in the converter's target, whether or not they exist."""

    @abstractmethod
    def test_place(self, runs_in_onnxruntime: bool) -> TestPlace:
        """A converter's own test helpers may know no other reference than onnxruntime."""

    @abstractmethod
    def add_recipe(self, recipe: Recipe) -> None: ...

    @abstractmethod
    def add_expansion(self, suite: Suite) -> None: ...

    @abstractmethod
    def add_match(self, candidate: Candidate) -> None: ...

    @abstractmethod
    def add_template(self, outline: Outline, suggestion: str | None) -> str:
        """Returns the file that holds the body to write."""
