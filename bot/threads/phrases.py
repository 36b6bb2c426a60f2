"""The words around an op's name, written X here, that make a sentence a request or a complaint."""

import re

# "- [x] Erfc" or "- Erfc: done"
DONE_TASK = re.compile(
    r"(?im)^[-*] (?:\[x\] |\w{1,99}+\W{1,3}(?:done|already|not needed|works|ok|fine)\b).*\n?"
    r"|(?<=^[-*] )\[ \] "  # and an open one's box
)
# `Erfc`, `onnx::Gelu`, `tf.math.erfc`
WORD = re.compile(r"(?<![\w.-])(?:\w{1,20}::)?[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+", re.ASCII)
# Between two names: ", ", " and ", " / ", or the start of a list's next item
SEPARATOR = re.compile(r"(?i)['\"]?(?:\(\))? ?(?:[,&+/]|,? ?\b(?:and|or)\b|[和与及とや]|\n(?:[-*]|\d\d?\.)) ?['\"]?")
OP_WORD = r"(?:ops?|operators?|operations?|nodes?|layers?|lambda)\b"
QUALIFIER = rf"the|an?|new|these|following|two|three|tf|tensorflow|onnx(?:'s)?|raw|contrib|{OP_WORD}"
# "the new ONNX op "
QUALIFIERS = rf"(?:(?:{QUALIFIER})[ :?]{{1,2}}){{0,4}}"
# What may stand right before a name: a list's mark, a quote or a bracket
OPENING = r"(?:\n(?:[-*]|\d\d?\.) )?['\"(\[{]{0,2}$"

# "Support for X", "please add the X", "does not recognise X"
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
# "Add X" or "Op: X", which count only in a title
ADDED_BEFORE = re.compile(rf"(?i)(?:\b(?:add(?:ing)?|need) {QUALIFIERS}|\b{OP_WORD}: ?){OPENING}")
# "X.", "X op" or "X in tf2onnx", but not "X pooling", where X is only part of a name
ENDS_THE_NAME = re.compile(
    rf"(?i)['\"]?(?:$| ?[^\sa-z0-9-]|\n| - | (?:{OP_WORD}|(?:in|into|to|for|from|on|at|so|as|is|are|was|would"
    r"|please|yet|because|which|that|since|but|and|too|with|when|where|conversion|support|en|im|dans)\b))"
)
RESULT = r"(?:conversion|converted|output|result|export|doc|readme|support_|(?:onnx |tflite )?(?:graph|model|file))"
# "X is not supported", "X has no handler", but not "X is missing from the output"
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
# "Cannot convert X", "Error importing a model with X"
FAILS_BEFORE = re.compile(
    r"(?i)\b(?:(?:cannot|can't|can not|could(?:n't| not)|unable to|fail(?:s|ed)? to) (?:convert|export|import)"
    r"|(?:\w{0,20}error|fail(?:s|ure)|crash(?:es)?) (?:when |while |on |in )?(?:convert|export|import|load)ing)"
    r"(?: (?:\w{1,12} ){0,2}(?:model|graph)s? (?:with|containing|that (?:has|uses)))? "
    rf"{QUALIFIERS}{OPENING}"
)
# "X cannot be converted", "X 3d is not supported", "X conversion fails"
FAILS_AFTER = re.compile(
    rf"(?i)['\")\]]{{0,2}} (?:{OP_WORD} )?(?:(?:cannot|can't|can not|could not) be (?:convert|export|import)ed"
    r"|(?:\dd|with (?:\S{1,20} ){0,3}\S{1,20}) (?:is|are) (?:not (?:yet )?|un)(?:supported|implemented)"
    r"|(?:do(?:es)?(?: not|n't)|won't|fails? to) (?:convert|export|import)"
    r"|do(?:es)?(?: not|n't) (?:support|handle|accept)(?= \w)|rejects|refuses"
    r"|(?:conversion|export|import) (?:fail(?:s|ed|ure)|error)"
    r"|(?:crash(?:es)?|fails) in (?:the )?(?:\w{1,12} )?frontend)\b"
)
# "X support"
WANTED_AFTER_IN_TITLE = re.compile(rf"(?i)['\"]? (?:{OP_WORD} )?(?:support|request|implementation)\b(?! for| of)")
# "the op X" or "X operator", with a NUL in the place of X
CALLED_AN_OP = re.compile(rf"(?i)\b{OP_WORD}[ :'\"]{{0,3}}\0|\0['\"]? ?{OP_WORD}|support for \0\W?$")
# "X with a dynamic axis"
ONE_USE = re.compile(rf"(?i)['\"]? (?:{OP_WORD} )?(?:with|when|where)\b")
# "- " or "2. "
LIST_ITEM = re.compile(r"(?:[-*+]|\d\d?[.)]) ")
# "- X", "- X: a remark" or "- X (a remark)"
ENDS_THE_ITEM = re.compile(r"$| ?[:(\u2013\u2014]| - ")
# "These are not supported:", "We need the following:"
LIST_HEADING = re.compile(
    r"(?i)\b(?:unsupported|unimplemented|missing|lacks?|(?:not|none|neither|n't) (?:\w{1,9} ){0,4}(?:support|implement)"
    r"\w{0,2}|(?:add|need|like|request\w{0,3}) (?:support|handlers?|converters?|(?:the following|these)\b)"
    r"|to (?:be )?implement\w{0,2})\b|不支持|未対応"
)
# All that is left of "[Feature request] X op" without X
BARE_TITLE = re.compile(rf"(?i)(?:\[(?!bug)[^\[\]]{{0,40}}\]|feature|request|new|tf|tensorflow|onnx|{OP_WORD}|\W)*+")
# "TensorRT lacks X" is not said of the converter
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
# "X model", "X-based": the name of an architecture or a layer, such as LSTM
KIND_OF_MODEL = re.compile(r"(?i)[ -]?(?:model|layer|net|based|architecture|block|cell|\d|v\d)")
# "ONNX X", "Importing X": even an everyday word is an op here, if it has its capital
OP_FOLLOWS = re.compile(r"(?i)\b(?:onnx|tensorflow|tf|(?:im|ex)port(?:ing)?|convert(?:ing)?) (?:an? |the )?$")
# `net/block_1/Relu`, `Erf/Erfc`
PATH = re.compile(r"(?<![\w.])[\w.]*+(?:/[\w.]++)++")
# "--custom-ops X"
OPTION = re.compile(r"(?<!\S)--[\w-]++[ =]\S++")
