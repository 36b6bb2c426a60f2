"""Whether an issue that names no op is about a conversion that fails."""

import re
from typing import Literal

Topic = Literal["failure", "elsewhere", "unstated"]

INSTALLATION = re.compile(
    r"ModuleNotFoundError|ImportError|No matching distribution|Cannot install|ResolutionImpossible|DLL load failed"
)
RESULTS = re.compile(
    r"(?i)accura(?:cy|te)|\bunmatched\b|\bnans?\b|\bslow|latency|speed|performance|allclose|not equal to tolerance"
    r"|mismatched elements|精度|不一致|一致しな|遅い|很慢"
    r"|\b(?:outputs?|results?|predictions?|values|scores|numbers|boxes|logits|detections)\b[^.\n]{0,50}"
    r"\b(?:differ|wrong|incorrect|mismatch|(?:not|n.t) (?:match|the same|agree)|inconsistent|drift|deviat|diverg|garbage"
    r"|zeros?\b|off\b|worse|shifted)"
    r"|\b(?:different|wrong|incorrect|inconsistent|bad|worse|poor|garbage) (?:\w{1,20} )?"
    r"(?:outputs?|results?|predictions?|values|scores|numbers|detections)\b"
)
QUESTION = re.compile(
    r"(?i)^\W{0,3}(?:how|what|where|which|docs?|documentation)\b|\b(?:licen[cs]e|readme|typo|install)"
)
WENT_WELL = re.compile(
    r"(?i)\b(?:without|with no|no) (?:any )?(?:errors?|failures?)|error[:=] ?\d|(?:abs\w{0,5}|relative|max) error"
)
FAILED = re.compile(
    r"(?i)traceback|error\b|exception|\bfail|\babort|\bcrash|\bstops\b|unsupported|not (?:yet )?supported|\bblock"
    r"|\b(?:cannot|can.t|not|unable to|won.t|doesn.t) (?:be )?(?:convert|export|import)|报错|失败|错误|エラー|失敗|오류|ошибк"
)


def topic(title: str, body: str) -> Topic:
    title, body = WENT_WELL.sub("", title), WENT_WELL.sub("", body)
    if INSTALLATION.search(f"{title}\n{body}") or RESULTS.search(title):
        return "elsewhere"
    if FAILED.search(title):
        return "failure"
    if FAILED.search(body) and not re.search("(?i)mismatched elements|not equal to tolerance", body):
        return "failure"
    return "elsewhere" if RESULTS.search(body) or QUESTION.search(title) else "unstated"
