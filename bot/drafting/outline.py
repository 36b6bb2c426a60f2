"""What a template for an op unpacks and points to, and which handlers might serve that op as they are."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.core.text import code, listing
from bot.definitions.types import Argument, Attribute, OpDefinition
from bot.drafting.likeness import shared_words, similar_ops
from bot.drafting.tensorflow.arguments import DTYPES, settable_attributes, usual_dtype, variables
from bot.drafting.types import Assignment, Draft, GeneratedTest
from bot.drafting.writing import literal

POINTERS = 3  # how many similar handlers a template names
UNTRIED_INPUTS = (
    "No valid inputs are known for this op. Those in the test are a guess from its definition and were not tried, so "
    "the test may fail before it reaches the handler."
)


class Setting(NamedTuple):
    """An attribute, with its values as source text."""

    name: str
    variable: str
    default: str | None
    allowed: str | None


class Outline(NamedTuple):
    definition: OpDefinition
    similar: list[tuple[str, str]]  # ops and their handlers' files
    twins: list[OpDefinition]  # handled ops with a matching signature, the likeliest first

    def suggestions(self) -> list[str]:
        """The twins that are worth a person's try, where none can be tried by running it."""
        return [twin.name for twin in self.twins if shared_words(self.definition.name, twin.name)]

    def unpack_inputs(self, tensors: str) -> list[str]:
        """One line for each input. Several lists of tensors are left whole, since attributes give their lengths."""
        inputs, names = self.definition.inputs, variables(self.definition)
        if sum(argument.variadic for argument in inputs) > 1:
            return [f"tensors = {tensors}  # {listing((argument.name for argument in inputs), limit=4)}"]
        lines = []
        is_after_list = False
        for index, argument in enumerate(inputs):
            from_end = index - len(inputs)
            if argument.variadic:
                is_after_list = True
                place = f"{index or ''}:{from_end + 1 or ''}"
            elif is_after_list:
                place = str(from_end)
            else:
                place = str(index)
            lines.append(f"{names[argument.name]} = {tensors}[{place}]  # {self.dtype_of(argument)}")
        return lines

    def settings(self, string_prefix: str = "") -> list[Setting]:
        """`string_prefix` is "b" for a converter that holds texts as bytes."""
        names = variables(self.definition)
        attributes = [attribute for attribute in settable_attributes(self.definition) if "type" not in attribute.type]
        return [_setting(attribute, names[attribute.name], string_prefix) for attribute in attributes]

    @staticmethod
    def dtype_of(argument: Argument) -> str:
        usual_first = dict.fromkeys([*(dtype for dtype in DTYPES if dtype in argument.dtypes), *argument.dtypes])
        return listing(usual_first, "or", limit=5) or "any dtype"

    def todo(self, path: str, suggestion: str | None) -> tuple[str, ...]:
        steps = []
        if suggestion:
            steps.append(f"Try {suggestion}, which has the same signature. That is untested.")
        steps.append(f"Write the handler's body in {code(path)}.")
        if self.similar:
            steps[-1] += f" The handlers of {listing(code(op) for op, _ in self.similar)} are the most similar."
        return *steps, "Review the test's inputs."


def _setting(attribute: Attribute, variable: str, string_prefix: str) -> Setting:
    def source(value: object) -> str:
        if isinstance(value, str):
            return string_prefix + literal(value)
        return literal(value)

    default = allowed = None
    if not attribute.required:
        default = source(attribute.default)
    if attribute.allowed and attribute.type == "string":
        allowed = f"[{', '.join(map(source, attribute.allowed))}]"
    return Setting(name=attribute.name, variable=variable, default=default, allowed=allowed)


def outline(assignment: Assignment) -> Outline:
    ranked = similar_ops(assignment.definition, assignment.registry)
    handlers = assignment.registry.handlers
    return Outline(
        definition=assignment.definition,
        similar=[(other.name, handlers[other.name][0].source.path) for other in ranked[:POINTERS]],
        twins=[other for other in ranked if fits(assignment.definition, other)],
    )


def template_draft(
    assignment: Assignment, test: GeneratedTest, todo: tuple[str, ...], test_notes: tuple[str, ...] = ()
) -> Draft:
    summary = f"A template for {code(assignment.op)}: its body is left to write, and raises."
    return Draft(result="template", summary=summary, test=test, todo=todo, test_notes=test_notes)


def fits(op: OpDefinition, other: OpDefinition) -> bool:
    """Whether a node of `op` has all that a node of `other` must have. `other` may be an ONNX op."""
    required = {attribute.name for attribute in settable_attributes(other) if attribute.required}
    if not required <= {attribute.name for attribute in op.attributes} or op.stateful != other.stateful:
        return False
    return _alike(op.inputs, other.inputs) and _alike(op.outputs, other.outputs)


def _alike(ours: Sequence[Argument], theirs: Sequence[Argument]) -> bool:
    theirs = [argument for argument in theirs if not argument.optional]
    return len(ours) == len(theirs) and all(
        mine.variadic == other.variadic and (not other.dtypes or usual_dtype(mine) in other.dtypes)
        for mine, other in zip(ours, theirs, strict=True)
    )
