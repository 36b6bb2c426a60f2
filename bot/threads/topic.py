"""Whether an issue that names no op is about a conversion that fails."""

import re
from typing import Literal

# aside: a question or a remark, for which a blocker in its model would still be news.
Topic = Literal["failure", "unstated", "aside", "elsewhere"]

INSTALLATION = re.compile(
    r"ModuleNotFoundError|ImportError|No matching distribution|Cannot install|ResolutionImpossible|DLL load failed"
    r"|not a supported wheel|Failed (?:to build|building wheel)|CMake Error"
)
UPKEEP = re.compile(
    r"(?i)^\W{0,3}(?:ci|bump|release|vote|build(?=\]))\b|\bflaky\b|\b(?:pip|conda) install|\binstallation"
)
CONVERSION_FAILS = re.compile(
    r"Traceback|\bERROR\b|[a-z]Error:|报错|失败|エラー|失敗|오류"
    r"|(?i:\b(?:conver|export|import)\w{0,6} (?:\w{1,20} ){0,2}(?:fail|error|abort|crash|stop)"
    r"|\b(?:fail\w{0,3}|error|cannot|can.t|not|unable|won.t|doesn.t) (?:\w{1,20} ){0,2}(?:conver|export|import))"
)
# "Cannot convert a model that replaces NaN values", but not "Does not convert correctly".
DOES_NOT_CONVERT = re.compile(
    r"(?i)\b(?:(?:cannot|can.t|unable to|fail(?:s|ed)? to) (?:conver|export)t?|(?:conversion|export) (?:fail|crash))"
    r"(?!.*\b(?:correct|proper|accura|match|differ|same))"
)
WENT_WELL = re.compile(r"(?i)\b(?:without|with no|no) (?:any )?(?:errors?|failures?)")
FAILED_COMPARISON = re.compile(r"Mismatched elements|Not equal to tolerance|validate_result: Unmatched")
RESULTS = re.compile(
    r"(?i)accura(?:cy|te)|\bnans?\b|allclose|same (?:outputs?|results?)|精度|不一致|一致しな"
    r"|\b(?:outputs?|results?|predictions?|values|scores|numbers|boxes|logits|detections)\b[^.\n]{0,50}"
    r"\b(?:differ|wrong|incorrect|mismatch|(?:not|\w{1,5}n.t) (?:match|the same|agree)|inconsistent|drift|deviat"
    r"|diverg|garbage|zeros?\b|off\b|worse|shifted)"
    r"|\b(?:different|wrong|incorrect|inconsistent|bad|worse|poor|garbage) (?:\w{1,20} )?"
    r"(?:outputs?|results?|predictions?|values|scores|numbers|detections)\b"
)
SUCCEEDED = re.compile(
    r"(?i)successfully (?:conver|export)|\b(?:conver|export|import)\w{0,5} (?:itself )?(?:is |was |went )?"
    r"(?:fine|succe|ok\b|correctly|properly|cleanly|complete|finish|work(?:s|ed)|and (?:runs|works|loads))"
    r"|\b(?:converted|generated|resulting) (?:\w{1,12} )?(?:model|file|graph)|\bafter (?:the )?conver"
)
SPEED = re.compile(r"(?i)\bslow|latency|\bspeed\b|performance|遅い|很慢")
TROUBLE = re.compile(
    r"(?i)error\b|exception|\bfail|\babort|\bcrash|\bseg\w{0,9} ?fault|\bstops\b|unsupported|not supported|\bblock|错误"
)
REFUSES = re.compile(r"(?i)\b(?:rejects|rejected|refuse[sd]|raises|throws)\b")
QUESTION = re.compile(
    r"(?i)^\W{0,3}(?:how|what|where|which|docs?|documentation)\b|\b(?:licen[cs]e|readme|typo|install)"
)
HOW_TO = re.compile(r"(?i)\b(?:is there (?:a way|an option|a flag)|how (?:do|can|should) (?:i|we)|how to) (?!conver)")


def topic(title: str, body: str) -> Topic:
    """The first sign that is present decides: the title outweighs the body, and a log outweighs a word."""
    title, body = WENT_WELL.sub("", title), WENT_WELL.sub("", body)
    signs: tuple[tuple[re.Pattern[str], str, Topic], ...] = (
        (INSTALLATION, f"{title}\n{body}", "elsewhere"),
        (DOES_NOT_CONVERT, title, "failure"),
        (RESULTS, title, "elsewhere"),
        (CONVERSION_FAILS, title, "failure"),
        (UPKEEP, title, "elsewhere"),
        (SPEED, title, "elsewhere"),
        (FAILED_COMPARISON, body, "elsewhere"),
        (CONVERSION_FAILS, body, "failure"),
        (RESULTS, body, "elsewhere"),
        (QUESTION, title, "aside"),
        (TROUBLE, f"{title}\n{body}", "failure"),
        (REFUSES, title, "failure"),
        (SUCCEEDED, body, "aside"),
        (SPEED, body, "aside"),
        (HOW_TO, body, "aside"),
    )
    return next((subject for pattern, text, subject in signs if pattern.search(text)), "unstated")


def reports_wrong_results(title: str, body: str) -> bool:
    """No scan can speak to such a report, but a run of the converter can."""
    return bool(RESULTS.search(f"{title}\n{body}") or FAILED_COMPARISON.search(body))
