"""What a template for an op unpacks and points to, and which handlers might serve that op as they are."""

from collections.abc import Sequence
from typing import NamedTuple

from bot.core.text import code, listing
from bot.definitions.types import Argument, OpDefinition
from bot.drafting.tensorflow_cases import settable_attributes
from bot.drafting.tensorflow_suite import DTYPES, usual_dtype, variables
from bot.drafting.types import Draft, GeneratedTest, Job
from bot.drafting.writing import literal, shared_words, similar_ops

POINTERS = 3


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
        """One line for each input. Lists of tensors are left whole, since attributes give their lengths."""
        inputs, names = self.definition.inputs, variables(self.definition)
        if sum(argument.variadic for argument in inputs) > 1:
            return [f"tensors = {tensors}  # {listing((argument.name for argument in inputs), limit=4)}"]
        lines, offset = [], 0
        for index, argument in enumerate(inputs):
            place = str(index - offset)
            if argument.variadic:
                offset = len(inputs)
                place = f"{index or ''}:{index + 1 - offset or ''}"
            lines.append(f"{names[argument.name]} = {tensors}[{place}]  # {self.dtype_of(argument)}")
        return lines

    def settings(self, string_prefix: str = "") -> list[Setting]:
        def text(value: object) -> str:
            return (string_prefix if isinstance(value, str) else "") + literal(value)

        names = variables(self.definition)
        return [
            Setting(
                attribute.name,
                names[attribute.name],
                None if attribute.required else text(attribute.default),
                f"[{', '.join(map(text, attribute.allowed))}]"
                if attribute.allowed and attribute.type == "string"
                else None,
            )
            for attribute in settable_attributes(self.definition)
            if "type" not in attribute.type
        ]

    @staticmethod
    def dtype_of(argument: Argument) -> str:
        usual = dict.fromkeys([*(dtype for dtype in DTYPES if dtype in argument.dtypes), *argument.dtypes])
        return listing(usual, "or", limit=5) or "any dtype"

    def todo(self, path: str, suggestion: str | None) -> tuple[str, ...]:
        examples = f" The handlers of {listing(code(op) for op, _ in self.similar)} are the most similar."
        return (
            *([f"Try {suggestion}, which has the same signature. That is untested."] if suggestion else []),
            f"Write the handler's body in {code(path)}.{examples if self.similar else ''}",
            "Review the test's inputs, which come from the op's definition alone. It fails until the body is written.",
        )


def outline(job: Job) -> Outline:
    ranked = similar_ops(job.definition, job.registry)
    paths = [(other.name, job.registry.handlers[other.name][0].source.path) for other in ranked[:POINTERS]]
    return Outline(job.definition, paths, [other for other in ranked if fits(job.definition, other)])


def template_draft(job: Job, test: GeneratedTest, todo: tuple[str, ...]) -> Draft:
    return Draft("template", f"A template for {code(job.op)}: its body is left to write, and raises.", test, todo=todo)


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
