"""The ops that a sentence asks for or calls unsupported, as in "Support for X".

Names are found first, in runs such as "X, Y and Z". The words on either side of a run then decide what it is.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from bot.converters.common.messages import Cause, Mention
from bot.core.graph import Framework
from bot.definitions import op_behind, op_names
from bot.threads import phrases

WINDOW = 70  # characters read on either side of the names
MODULES = {"tensorflow": ("tf", "tensorflow"), "tflite": ("tfl",), "onnx": ("onnx", "ai", "com")}
OWN_OPS = {"data", "ragged", "sparse", "strings"}  # `tf.strings.split` is not `Split`, nor `tf.linalg.inv` `Inv`
EVERYDAY_WORDS = {
    *("Add", "All", "And", "Any", "Assert", "Attention", "Batch", "Case", "Complex", "Const", "Constant", "Copy"),
    *("Empty", "Enter", "Exit", "Fact", "For", "Identity", "If", "Iterator", "Log", "Max", "Mean", "Merge", "Min"),
    *("Not", "Optional", "Or", "Placeholder", "Print", "Range", "Rank", "Real", "Restore", "Save", "Send", "Shape"),
    *("Size", "Stack", "Stage", "Sum", "Timestamp", "Variable", "Where", "While"),
}


class _Names(NamedTuple):
    """A run of names in a text, and the ops among them."""

    start: int
    end: int
    ops: list[str]


def requested_ops(text: str, framework: Framework, *, is_title: bool, loosely: bool = False) -> Iterator[Mention]:
    """`loosely` also takes `tf.math.erfc` and `leakyRelu` for the ops that they resemble."""
    text = _without_node_paths(phrases.DONE_TASK.sub("", text), framework)
    yield from _listed_ops(text, framework, loosely)
    for names in _runs_of_names(text, framework, loosely):
        if cause := _cause(text, names, is_title):
            yield from (Mention(op, cause, framework) for op in names.ops)


def named_ops(text: str, framework: Framework, *, is_title: bool) -> Iterator[Mention]:
    """The ops that a report of a failure names without asking for them. Outside a title, it must call them ops."""
    text = _without_node_paths(phrases.OPTION.sub("", text), framework)
    for names in _runs_of_names(text, framework, loosely=is_title):
        before, after = text[max(0, names.start - WINDOW) : names.start], text[names.end : names.end + WINDOW]
        if phrases.KIND_OF_MODEL.match(after) or phrases.OTHER_TOOL.search(f"{before} {after}"):
            continue
        is_called_op = phrases.CALLED_AN_OP.search(f"{before}\0{after}")
        written = text[names.start : names.end]
        stands_as_op = written in names.ops and (phrases.OP_FOLLOWS.search(before) or phrases.ONE_USE.match(after))
        is_clear = stands_as_op or _is_distinct(written, names.ops)
        if is_called_op or (is_title and is_clear):
            yield from (Mention(op, "named", framework) for op in names.ops)


def ops_in_form(text: str, heading: str, framework: Framework) -> Iterator[Mention]:
    """The ops with which an issue form's section on a new op opens."""
    for section in re.finditer(
        rf"(?im)^\W{{0,6}}(?:{heading})[ :]{{0,2}}\n?(?=(.{{1,200}}(?:\n[^#].{{0,200}})?))", text
    ):
        answer = _without_node_paths(section[1], framework)
        for names in islice(_runs_of_names(answer, framework, loosely=True), 1):
            written = answer[names.start : names.end]
            if written in answer.split("\n") or _is_distinct(written, names.ops):
                yield from (Mention(op, "requested", framework) for op in names.ops)


def _without_node_paths(text: str, framework: Framework) -> str:
    """`StatefulPartitionedCall/net/Relu` is a node's name, while `Erf/Erfc` is two ops."""

    def unless_ops(path: re.Match[str]) -> str:
        parts = path[0].rstrip(".").split("/")
        are_ops = all(part and (_op(part, framework, loosely=True) or _looks_like_an_op(part)) for part in parts)
        if are_ops and not parts[0].endswith("PartitionedCall"):
            return path[0]
        return "it"

    return phrases.PATH.sub(unless_ops, text)


def _cause(text: str, names: _Names, is_title: bool) -> Cause | None:
    preceding = text[max(0, names.start - WINDOW) : names.start]
    before = re.split(r"(?<!\d)[.?!] |\n(?![-*] |\d\d?\. )", preceding)[-1]  # from the sentence's start
    after = text[names.end : names.end + WINDOW]
    rest_of_sentence = re.split(r"[.?!] |\n", after)[0]
    is_called_op = phrases.CALLED_AN_OP.search(f"{before}\0{after}")
    if not (is_called_op or _is_distinct(text[names.start : names.end], names.ops)):
        return None
    if phrases.NOT_A_REQUEST.search(f"{before} {rest_of_sentence}"):
        return None
    is_whole_name = phrases.ENDS_THE_NAME.match(after)
    if phrases.FAILS_AFTER.match(after) or (is_whole_name and phrases.FAILS_BEFORE.search(before)):
        return "variant"
    is_wanted = phrases.WANTED_AFTER.match(after) or (is_whole_name and phrases.WANTED_BEFORE.search(before))
    if not (is_wanted or (is_title and _is_wanted_in_title(before, after))):
        return None
    if phrases.ONE_USE.match(after):
        return "variant"
    return "requested"


def _is_distinct(written: str, ops: list[str]) -> bool:
    """Whether the names cannot be plain English."""
    return any(op not in EVERYDAY_WORDS and (op in written or _is_compound(written)) for op in ops)


def _listed_ops(text: str, framework: Framework, loosely: bool) -> Iterator[Mention]:
    """The ops that open the items of a list whose heading asks for them."""
    is_wanted = False
    for line in text.split("\n"):
        item = phrases.LIST_ITEM.match(line)
        if not item:
            heading = re.split(r"[.?!] ", line[-2 * WINDOW :])[-1]
            is_wanted = bool(phrases.LIST_HEADING.search(heading)) and not phrases.NOT_A_REQUEST.search(heading)
        elif is_wanted:
            names = next(_runs_of_names(line, framework, loosely), None)
            if names and names.start == item.end() and phrases.ENDS_THE_ITEM.match(line, names.end):
                yield from (Mention(op, "requested", framework) for op in names.ops)


def _is_wanted_in_title(before: str, after: str) -> bool:
    is_added = phrases.ADDED_BEFORE.search(before) and phrases.ENDS_THE_NAME.match(after)
    return bool(is_added or phrases.WANTED_AFTER_IN_TITLE.match(after) or phrases.BARE_TITLE.fullmatch(before + after))


def _is_compound(names: str) -> bool:
    return bool(re.search(r"\w[A-Z_.]\w", names))


def _runs_of_names(text: str, framework: Framework, loosely: bool) -> Iterator[_Names]:
    """Each run that holds an op. A name in it that the framework does not define is passed over."""
    start = end = 0
    ops: list[str] = []
    for word in phrases.WORD.finditer(text):
        op = _op(word[0], framework, loosely)
        if not op and not _looks_like_an_op(word[0]):
            continue
        continues_the_run = end and phrases.SEPARATOR.fullmatch(text, end, word.start())
        if not continues_the_run:
            if ops:
                yield _Names(start, end, ops)
            start, ops = word.start(), []
        end = word.end()
        if op:
            ops.append(op)
    if ops:
        yield _Names(start, end, ops)


def _looks_like_an_op(word: str) -> bool:
    return word.startswith("tf.") or (word[0].isupper() and _is_compound(word) and not word.isupper())


def _op(word: str, framework: Framework, loosely: bool) -> str | None:
    *modules, name = word.replace("::", ".").split(".")
    if modules and (modules[0] not in MODULES.get(framework, ()) or "keras" in modules):
        return None
    if framework == "tensorflow" and modules and (op := op_behind(".".join([*modules[1:], name]))):
        return op
    if name in op_names(framework):
        return name
    if not loosely or not OWN_OPS.isdisjoint(modules):
        return None
    letters, known = name.replace("_", "").lower(), _by_letters(framework)
    if "linalg" in modules and any(other.startswith(f"matrix{letters}") for other in known):
        return None
    return known.get(letters)


@cache
def _by_letters(framework: Framework) -> dict[str, str]:
    return {op.lower(): op for op in sorted(op_names(framework)) if op not in EVERYDAY_WORDS}
