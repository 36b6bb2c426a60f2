"""The converter's version and the opset, as people state them."""

import re

# 1.16.1, v0.22.dev0 or 0.27.0.post1, but not 1.x
VERSION = r"['\"]?v?(\d{1,3}\.\d{1,3}(?:\.\d{1,3})?(?:\.?(?:dev|rc|post|a|b)\d{1,6}|\.dev)?)(?!\.?\d|\.[x*])"
HINT = r"(?: ?\([^()\n]{0,60}\))?"  # a template's "(e.g. 1.11)"
LABEL = r"(?:versione?|versión|versão|ver\.?|версия|версии|版本号?|バージョン|버전)"
# An opset that an error asks for, or a release that was fine, is not the one in use.
NOT_IN_USE = re.compile(
    r"(?i)\b(?:until|requires?|needs?|least|maximum|minimum|since|added in|introduced in|up to|e\.g\.|worked|works"
    r"|was fine|fixed in|upgrade to|upgrading from|upgraded from)\b[^.,;:\n]{0,24}\Z"
)
WAS_FINE = re.compile(r"(?i) (?:worked|works|was fine|converts? (?:it )?fine|converted)")
# `--opset 15`, `target_opset=15`
OPSET_OPTION = (
    r"(?i)(?:--opset(?:[ =\n]| [\\^]\n|['\"], )|(?<![a-z_])(?:target_)?opset(?:_version)? ?= ?)['\"]?(\d{1,2})\b"
)
# `make_opsetid("", 15)`, `ai.onnx v15`, `opset_import: ["" : 15]`
OPSET_IN_MODEL = (
    r"""(?:make_op(?:erator)?setid\(['"](?:ai\.onnx)?['"], ?|\bai\.onnx v|opset_import ?: ?\[ ?"" ?: ?)(\d\d?)\b"""
)
# "opset 15", "Opset version: 15"
OPSET_IN_PROSE = (
    rf"(?i)(?<![a-z_])op_?set(?:[ _]{LABEL}|[ _]import| number)?{HINT}"
    r"(?: ?[:|] ?| is | of |[ -]?|(?<=version)\n|:\n)v?(\d{1,2})(?!\d|\.\d)"
)


def stated_version(text: str, names: str) -> str | None:
    name = rf"(?<![a-z0-9])(?:{names})"
    labelled = (
        rf"{name}(?:'s|,| (?:in|na|en|at)(?: der| la)?)?[ _.的の]{{0,2}}_{{0,2}}{LABEL}_{{0,2}}(?: number)?{HINT}"
    )
    patterns = (
        rf"{labelled}(?: ?[:=|是为は] ?| is |)\)?\s?(?:version: )?{VERSION}",  # "tf2onnx version: 1.16"
        rf"{name}(?:\nVersion: |c? (?:-V|--version)\n){VERSION}",  # `pip show`, and the command's own answer
        rf"{name}(?: ?(?:[=~]?=|[:|@(]) ?| is | |-|(?<![ -]) ?(?=v)){VERSION}",  # "tf2onnx==1.16"
        rf"{name}(?: {LABEL})?: [a-z ]{{1,30}}\({VERSION}\)",  # "built from main (0.22.dev0)"
        rf"{VERSION} (?:of|de|von|di|do) (?:the )?{name}",  # "1.16 of tf2onnx"
        rf"{name} in \S{{1,300}} \({VERSION}\)",  # pip's "Requirement already satisfied"
    )
    return next((found for pattern in patterns for found in _in_use(f"(?i){pattern}", text)), None)


def stated_opset(text: str) -> int | None:
    """That of the last command, or else the first that a sentence, a model's description or a runtime gives."""
    in_last_command = _in_use(OPSET_OPTION, text)[-1:]
    found = (
        in_last_command
        or _in_use(OPSET_IN_PROSE, text)
        or re.findall(OPSET_IN_MODEL, text)
        or re.findall(r"with domain_version of (\d{1,2})\b", text)
    )
    if found and int(found[0]):
        return int(found[0])
    return None


def _in_use(pattern: str, text: str) -> list[str]:
    return [
        match[1]
        for match in re.finditer(pattern, text)
        if not NOT_IN_USE.search(text[max(0, match.start() - 40) : match.start()])
        and not WAS_FINE.match(text, match.end())
    ]
