"""Which of the files in a folder or archive belong in a report."""

import re
from collections.abc import Iterable, Iterator

from bot.core.graph import Model, Unreadable
from bot.core.suffixes import MODEL_SUFFIXES
from bot.core.text import code, listing
from bot.models import limits, unreadable
from bot.models.formats import FORMATS

# "net/saved_model.pb", whose folder is "net"
_GRAPH_FILE = re.compile(r"/saved_model\.pb(txt)?$", re.IGNORECASE)
# the slash after "net" in "net/variables/variables.index"
_SAVED_MODEL_PART = re.compile(r"/(?=(variables|assets|assets\.extra|debug)/)", re.IGNORECASE)
# "test_data_set_0/input_0.pb": messages that TensorFlow and ONNX write beside a model
_COMPANION = re.compile(
    r"/(fingerprint|keras_metadata|tfhub_module|\w*debug_info|(in|out)put_\d+)\.pb$|/events\.out\.tfevents[^/]*$",
    re.IGNORECASE,
)
_NAMED_AS_MODEL = re.compile(r"\.(pb|onnx|tflite)$", re.IGNORECASE)
# "README.md", "weights.bin": no loss where an archive fails to give them up
_NAMED_AS_OTHER = re.compile(
    rf"/(readme|license|checkpoint)$|\.(?!({MODEL_SUFFIXES}|zip|tar|t?gz|bz2|xz|7z|rar|zst)$)[a-z][\w-]*$",
    re.IGNORECASE,
)


def worth_reporting(name: str, results: Iterable[Model | Unreadable]) -> Iterator[Model | Unreadable]:
    """Of a container's members: the models, sound or broken. Failing those, one sentence on what it holds instead."""
    others: list[Unreadable] = []
    reported = False
    for result in _without_saved_model_parts(results):
        if isinstance(result, Unreadable) and not _was_meant_as_model(result):
            others.append(result)
        else:
            reported = True
            yield result
    if not reported:
        yield _instead_of_a_model(name, others)


def _without_saved_model_parts(results: Iterable[Model | Unreadable]) -> Iterator[Model | Unreadable]:
    """Drops a SavedModel's variables, assets and debug data, whatever they look like.

    A tar lists its files in any order, so a file that may be such a part waits until all graph files are known.
    """
    saved_models: set[str] = set()
    waiting: list[Model | Unreadable] = []
    waiting_models = limits.models()
    for result in results:
        if graph_file := _GRAPH_FILE.search(result.name):
            saved_models.add(result.name[: graph_file.start()])
        if _possible_owners(result):
            waiting_models.spend(isinstance(result, Model))
            waiting.append(result)
        else:
            yield result
    yield from (result for result in waiting if saved_models.isdisjoint(_possible_owners(result)))


def _possible_owners(file: Model | Unreadable) -> list[str]:
    """The folders of which the file is a part, if they are SavedModels."""
    owners = [file.name[: part.start()] for part in _SAVED_MODEL_PART.finditer(file.name)]
    is_other_message = file.format in (None, "text", "empty") and file.name.lower().endswith(".pb")
    if is_other_message and not _GRAPH_FILE.search(file.name):
        owners.append(file.name.rpartition("/")[0])
    return owners


def _was_meant_as_model(file: Unreadable) -> bool:
    if _COMPANION.search(file.name):
        return False
    if file.format == "archive":
        return not _NAMED_AS_OTHER.search(file.name)
    return file.format in FORMATS or bool(_NAMED_AS_MODEL.search(file.name))


def _instead_of_a_model(name: str, others: list[Unreadable]) -> Unreadable:
    for kind in (*unreadable.OTHER_FRAMEWORKS, "lfs", "archive"):
        for other in others:
            if other.format == kind:
                return other
    if not others:
        return Unreadable(name, f"It holds no files; send {unreadable.WANTED}.")
    contents = listing([code(other.name.rpartition("/")[2]) for other in others], limit=4)
    return Unreadable(name, f"It holds no model, only {contents}; send {unreadable.WANTED}.")
