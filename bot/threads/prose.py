"""The ops that a sentence asks for or calls unsupported, as in "Support for X"."""

import re
from collections.abc import Iterator
from functools import cache

from bot.converters.common.messages import Mention
from bot.core.graph import Framework
from bot.definitions import op_names

DONE_TASK = re.compile(
    r"(?im)^[-*] (?:\[x\] |\w{1,99}+\W{1,3}(?:done|already|not needed|works|ok|fine)\b).*\n?"
    r"|(?<=^[-*] )\[ \] "  # and an open one's box
)
WINDOW = 70  # characters read on either side of the names
WORD = re.compile(r"(?<![\w.-])(?:\w{1,20}::)?[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+", re.ASCII)
SEPARATOR = re.compile(r"(?i)['\"]?(?:\(\))? ?(?:[,&+/]|,? ?\b(?:and|or)\b|[和与及とや]|\n(?:[-*]|\d\d?\.)) ?['\"]?")
OP_WORD = r"(?:ops?|operators?|operations?|nodes?|layers?|lambda)\b"
QUALIFIER = rf"the|an?|new|these|following|two|three|tf|tensorflow|onnx(?:'s)?|raw|contrib|{OP_WORD}"
QUALIFIERS = rf"(?:(?:{QUALIFIER})[ :?]{{1,2}}){{0,4}}"
OPENING = r"(?:\n(?:[-*]|\d\d?\.) )?['\"(\[{]{0,2}$"

WANTED_BEFORE = re.compile(
    r"(?i)(?:(?<!already )(?<!does )(?<!do )(?<!you )\bsupport(?:ing)?(?: for| of)?|\bdo(?:es)? \w{1,12} support"
    r"|\bimplement(?:ing|ation (?:of|for))?|(?<!the )\b(?:handler|converter|conversion|mapping|lowering)s? for"
    r"|\b(?:please|(?:you|we|someone)(?: please)?|(?:plans?|possible|like|nice|great) to|consider|about) add(?:ing)?"
    r"|(?:\bnot|n't|\bcannot) (?:seem to |yet )?(?:know|recogni[sz]e|handle)"
    r"|\brequest(?:ing)?(?: for)?\]?|\bunsupported|\bunimplemented|\bnot (?:yet )?(?:supported|implemented)(?=:| op)"
    r"|\bmissing|\blacks|\b(?:we|i) (?:also |really )?need"
    r"|\bplans? for|\bno corresponding onnx op(?: matches)?(?: of)?(?: type)?"
    r"|so?u?porte (?:para|de|a)|unterstützung (?:für|von)|prise en charge de|поддерж\w{1,8}|支持|支援|实现|添加)"
    rf"[ :]{{0,2}}{QUALIFIERS}{OPENING}"
)
ADDED_BEFORE = re.compile(rf"(?i)(?:\b(?:add(?:ing)?|need) {QUALIFIERS}|\b{OP_WORD}: ?){OPENING}")  # in a title
ENDS_THE_NAME = re.compile(
    rf"(?i)['\"]?(?:$| ?[^\sa-z0-9-]|\n| - | (?:{OP_WORD}|(?:in|into|to|for|from|on|at|so|as|is|are|was|would"
    r"|please|yet|because|which|that|since|but|and|too|with|when|where|conversion|support|en|im|dans)\b))"
)
RESULT = r"(?:conversion|converted|output|result|export|doc|readme|support_|(?:onnx |tflite )?(?:graph|model|file))"
WANTED_AFTER = re.compile(
    rf"(?i)['\")\]]{{0,2}} ?(?:{OP_WORD} ?|算子|演算子|オペレーター?|연산자? ?)?"
    r"(?:(?:(?:is|are|seems?|appears?|to|be|still|also|currently|both|apparently) ){0,4}"
    r"(?:(?:not|isn't|aren't) (?:yet |currently |being )?(?:supported|implemented)|unsupported|unimplemented"
    rf"|missing(?! (?:from|in|after) (?:the )?{RESULT}))\b"
    r"|(?:was|were|could be|can be|to be) (?:supported|implemented)|could be (?:converted|added)"
    r"|ha(?:s|ve) no (?:handler|converter|mapping)|(?:be )?supported ?\?"
    r"|暂?不被?支持|[はがにをの]{1,2}(?:未対応|未実装|未サポート|サポート(?:され|して|を|の|$)|対応(?:して[いほ]|を|の))|.?지원"
    r"|(?:wird |werden )?nicht unterstützt"
    r"|no (?:está|es) (?:soportad|compatible)|n'est pas (?:pris|support)|не поддерж)"
)
# Such an op may well have a handler, which refuses this use.
FAILS_BEFORE = re.compile(
    r"(?i)\b(?:(?:cannot|can't|can not|could(?:n't| not)|unable to|fail(?:s|ed)? to) (?:convert|export|import)"
    r"|(?:\w{0,20}error|fail(?:s|ure)|crash(?:es)?) (?:when |while |on |in )?(?:convert|export|import|load)ing)"
    r"(?: (?:\w{1,12} ){0,2}(?:model|graph)s? (?:with|containing|that (?:has|uses)))? "
    rf"{QUALIFIERS}{OPENING}"
)
FAILS_AFTER = re.compile(
    rf"(?i)['\")\]]{{0,2}} (?:{OP_WORD} )?(?:(?:cannot|can't|can not|could not) be (?:convert|export|import)ed"
    r"|(?:\dd|with (?:\S{1,20} ){0,3}\S{1,20}) (?:is|are) (?:not (?:yet )?|un)(?:supported|implemented)"
    r"|(?:do(?:es)?(?: not|n't)|won't|fails? to) (?:convert|export|import)"
    r"|(?:conversion|export|import) (?:fail(?:s|ed|ure)|error)"
    r"|(?:crash(?:es)?|fails) in (?:the )?(?:\w{1,12} )?frontend)\b"
)
WANTED_AFTER_IN_TITLE = re.compile(rf"(?i)['\"]? (?:{OP_WORD} )?(?:support|request|implementation)\b(?! for| of)")
CALLED_AN_OP = re.compile(rf"(?i)\b{OP_WORD}[ :'\"]{{0,3}}\0|\0['\"]? ?{OP_WORD}|support for \0\W?$")
ONE_USE = re.compile(rf"(?i)['\"]? (?:{OP_WORD} )?(?:with|when|where)\b")
LIST_ITEM = re.compile(r"(?:[-*+]|\d\d?[.)]) ")
ENDS_THE_ITEM = re.compile(r"$| ?[:(\u2013\u2014]| - ")
LIST_HEADING = re.compile(
    r"(?i)\b(?:unsupported|unimplemented|missing|lacks?|(?:not|none|neither|n't) (?:\w{1,9} ){0,4}(?:support|implement)"
    r"\w{0,2}|(?:add|need|like|request\w{0,3}) (?:support|handlers?|converters?|(?:the following|these)\b)"
    r"|to (?:be )?implement\w{0,2})\b|不支持|未対応"
)
BARE_TITLE = re.compile(rf"(?i)(?:\[(?!bug)[^\[\]]{{0,40}}\]|feature|request|new|tf|tensorflow|onnx|{OP_WORD}|\W)*+")
OTHER_TOOL = re.compile(
    r"(?i)\b(?:tensorrt|trt|openvino|core ?ml|edge ?tpu|delegate|npu|nnapi|barracuda|opencv|ncnn|snpe|rknn|micro\b"
    r"|(?<!\[)(?<!tvm )unity)"  # Unity is also a branch of TVM
)
# The sentence is about another tool, the docs, the converted model, or support that has arrived.
NOT_A_REQUEST = re.compile(
    rf"{OTHER_TOOL.pattern}|\b(?:(?:my|our) (?:runtime|device|hardware|accelerator|board|chip)"
    r"|thanks? (?:you )?for (?:add|implement|support|the)"
    r"|added support|used to|no longer|(?:docs?|documentation|readme|table) (?:still )?(?:says?|lists?) "
    r"|\.md\b|after (?:the )?(?:conversion|export)\b.{0,70}missing|(?:by|on) (?:onnx ?runtime|ort|android|ios)\b"
    r"|onnx ?runtime (?:does|can))"
)
MODULES = {"tensorflow": ("tf", "tensorflow"), "onnx": ("onnx", "ai", "com")}
OWN_OPS = {"data", "ragged", "sparse", "strings"}  # `tf.strings.split` is not `Split`, nor `tf.linalg.inv` `Inv`
EVERYDAY_WORDS = {
    *("Add", "All", "And", "Any", "Assert", "Attention", "Batch", "Case", "Complex", "Const", "Constant", "Copy"),
    *("Empty", "Enter", "Exit", "Fact", "For", "Identity", "If", "Iterator", "Log", "Max", "Mean", "Merge", "Min"),
    *("Not", "Optional", "Or", "Placeholder", "Print", "Range", "Rank", "Real", "Restore", "Save", "Send", "Shape"),
    *("Size", "Stack", "Stage", "Sum", "Timestamp", "Variable", "Where", "While"),
}


def requested_ops(text: str, framework: Framework, *, is_title: bool, loosely: bool = False) -> Iterator[Mention]:
    """`loosely` also takes `tf.math.erfc` and `leakyRelu` for the ops that they resemble."""
    text = DONE_TASK.sub("", text)
    yield from _listed_ops(text, framework, loosely)
    for start, end, ops in _lists(text, framework, loosely):
        before = re.split(r"(?<!\d)[.?!] |\n(?![-*] |\d\d?\. )", text[max(0, start - WINDOW) : start])[-1]
        after = text[end : end + WINDOW]
        rest_of_sentence = re.split(r"[.?!] |\n", after)[0]
        is_called_op = CALLED_AN_OP.search(f"{before}\0{after}")
        is_distinct = any(
            op not in EVERYDAY_WORDS and (op in text[start:end] or _is_compound(text[start:end])) for op in ops
        )
        if not (is_called_op or is_distinct) or NOT_A_REQUEST.search(f"{before} {rest_of_sentence}"):
            continue
        is_wanted = WANTED_AFTER.match(after) or (WANTED_BEFORE.search(before) and ENDS_THE_NAME.match(after))
        if FAILS_AFTER.match(after) or (FAILS_BEFORE.search(before) and ENDS_THE_NAME.match(after)):
            yield from (Mention(op, "variant", framework) for op in ops)
        elif is_wanted or (is_title and _is_wanted_in_title(before, after)):
            yield from (Mention(op, "variant" if ONE_USE.match(after) else "requested", framework) for op in ops)


def _listed_ops(text: str, framework: Framework, loosely: bool) -> Iterator[Mention]:
    """The ops that open the items of a list whose heading asks for them."""
    is_wanted = False
    for line in text.split("\n"):
        if not (item := LIST_ITEM.match(line)):
            heading = re.split(r"[.?!] ", line[-2 * WINDOW :])[-1]
            is_wanted = bool(LIST_HEADING.search(heading)) and not NOT_A_REQUEST.search(heading)
        elif is_wanted:
            start, end, ops = next(_lists(line, framework, loosely), (0, 0, []))
            if start == item.end() and ENDS_THE_ITEM.match(line, end):
                yield from (Mention(op, "requested", framework) for op in ops)


def _is_wanted_in_title(before: str, after: str) -> bool:
    is_added = ADDED_BEFORE.search(before) and ENDS_THE_NAME.match(after)
    return bool(is_added or WANTED_AFTER_IN_TITLE.match(after) or BARE_TITLE.fullmatch(before + after))


def _is_compound(names: str) -> bool:
    return bool(re.search(r"\w[A-Z_.]\w", names))


def _lists(text: str, framework: Framework, loosely: bool) -> Iterator[tuple[int, int, list[str]]]:
    """Each run of names that holds an op. A name in it that the framework does not define is passed over."""
    start = end = 0
    ops: list[str] = []
    for word in WORD.finditer(text):
        op = _op(word[0], framework, loosely)
        if (
            not op
            and not word[0].startswith("tf.")
            and not (word[0][0].isupper() and _is_compound(word[0]) and not word[0].isupper())
        ):
            continue
        if not (end and SEPARATOR.fullmatch(text, end, word.start())):
            if text.endswith("/", 0, word.start()):  # the end of a node's name
                continue
            if ops:
                yield start, end, ops
            start, ops = word.start(), []
        end = word.end()
        ops += [op] if op else []
    if ops:
        yield start, end, ops


def _op(word: str, framework: Framework, loosely: bool) -> str | None:
    *modules, name = word.replace("::", ".").split(".")
    if modules and (modules[0] not in MODULES[framework] or "keras" in modules):
        return None
    if name in op_names(framework):
        return name
    letters, known = name.replace("_", "").lower(), _by_letters(framework)
    is_matrix_op = "linalg" in modules and any(other.startswith(f"matrix{letters}") for other in known)
    return known.get(letters) if loosely and not is_matrix_op and OWN_OPS.isdisjoint(modules) else None


@cache
def _by_letters(framework: Framework) -> dict[str, str]:
    return {op.lower(): op for op in sorted(op_names(framework)) if op not in EVERYDAY_WORDS}
