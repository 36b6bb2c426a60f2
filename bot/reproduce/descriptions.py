"""Reading what a subject's code in the sandbox says of a case. It is a stranger's data, so every value is coerced."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from bot.core.errors import ModelError, UsageError
from bot.core.text import code, one_line
from bot.reproduce.subject import DATA, EXPECTED, Case, Gap, Obstacle, Step, Tensor
from bot.running.trials import Trial

MAX_SENTENCE = 600


def read_whole_case(trial: Trial, folder: Path) -> Case:
    """The answer to `Subject.prepare`: a case, or the sentence of a ModelError or UsageError."""
    if trial.ending != "returned":
        cause = f"{trial.error.type}: {trial.error.message}" if trial.error else trial.ending
        raise ModelError(f"The model cannot be loaded in its own framework: {code(cause)}.")
    with _as_model_error():
        if "model_error" in trial.value:
            raise ModelError(_sentence(trial.value["model_error"]))
        if "usage_error" in trial.value:
            raise UsageError(_sentence(trial.value["usage_error"]))
    return read_case(trial.value, folder)


def read_case(fields: Any, folder: Path) -> Case:
    """`fields` are those of a Case, without `data` and `expected`. The model is in `folder`, as they are."""
    with _as_model_error():
        obstacle = fields.get("obstacle")
        if obstacle not in (None, *get_args(Obstacle)):
            raise ValueError(obstacle)
        model = (folder / fields["model"]).resolve()
        if folder not in model.parents or not re.fullmatch(r"[\w.-]+", model.name + fields["model_format"]):
            raise ValueError(model)
        return Case(
            model=model,
            model_format=fields["model_format"],
            data=folder / DATA,
            expected=None if obstacle else folder / EXPECTED,
            steps=tuple(map(_step, fields["steps"])),
            inputs=tuple(map(_tensor, fields["inputs"])),
            outputs=tuple(map(str, fields["outputs"])),
            digest=str(fields["digest"]),
            tolerance=float(fields["tolerance"]),
            obstacle=obstacle,
            error=str(fields["error"]) if obstacle else None,
            is_frozen_for_parts=bool(fields.get("is_frozen_for_parts")),
            notes=tuple(map(_sentence, fields.get("notes", ()))),
        )


def read_gaps(items: Any) -> list[Gap]:
    with _as_model_error():
        return [Gap(size=float(item["size"]), share=float(item["share"])) for item in items]


def _step(fields: Any) -> Step:
    return Step(
        key=str(fields["key"]),
        name=str(fields["name"]),
        op=str(fields["op"]),
        reads=tuple(map(str, fields["reads"])),
        results=tuple(map(str, fields["results"])),
        inner=tuple(map(_step, fields["inner"])),
        is_plumbing=bool(fields["is_plumbing"]),
        is_static=bool(fields["is_static"]),
        is_erratic=bool(fields["is_erratic"]),
    )


def _tensor(fields: Any) -> Tensor:
    shape = tuple(map(int, fields["shape"]))
    return Tensor(name=str(fields["name"]), shape=shape, is_dynamic=bool(fields["is_dynamic"]))


def _sentence(text: Any) -> str:
    return one_line(str(text)[:MAX_SENTENCE])


@contextmanager
def _as_model_error() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ModelError("Running the model garbled the sandbox's answer.") from error
