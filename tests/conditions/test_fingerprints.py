import ast

import pytest

from bot.conditions.fingerprints import fingerprint
from bot.conditions.symbols import Symbols
from bot.core.source import SourceTree

ORIGINAL = """
@register("Op")
def handler(node, strict=True):
    size = node.attrs['size']
    if size > 1 and strict and node.op != 'Other':
        check(size < 9, "the size is %d" % size)
        raise ValueError(f"no size {size:>{4}} for {node.name!r}")
    label = f"{node.name}_{size:02d}"
    return size, label
"""


def of(text):
    return fingerprint(ast.parse(text).body[0])


def edited(old, new):
    assert old in ORIGINAL
    return ORIGINAL.replace(old, new)


def test_a_fingerprint_is_the_same_on_every_python():
    assert of(ORIGINAL) == "98095c975552"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("True):\n", 'True):\n    """Converts an op."""\n'),
        ("    return", "    # at last\n    'a note'\n    pass\n    return"),
        ("'size'", '\n        u"si" "ze"\n    '),
        ("size > 1 and strict", "(size > 1 and strict)"),
        ("strict=True)", "strict: bool = True) -> tuple"),
        ("    size = ", "    size: int = "),
        ('f"{node.name}_', 'f"{node.name}" "_" f"'),
        ("label", "title"),
        ('"the size is %d" % size', 'f"a size of {size}"'),
        ("no size", "bad size"),
    ],
)
def test_how_code_is_written_changes_no_fingerprint(old, new):
    assert of(edited(old, new)) == of(ORIGINAL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("> 1", "> 2"),
        ("> 1", "> 1.0"),
        ("< 9", "<= 9"),
        ("'Other'", "'Another'"),
        ("strict=True", "strict=None"),
        ('"Op"', '"Op2"'),
        ("        raise", "    raise"),
        ("size, label", "label, size"),
        ("02d", "03d"),
    ],
)
def test_what_code_does_changes_its_fingerprint(old, new):
    assert of(edited(old, new)) != of(ORIGINAL)


def test_a_comment_beside_a_decorator_does_not_hide_it(tmp_path):
    (tmp_path / "module.py").write_text("import a\n\n# Handles an op.\n" + ORIGINAL.lstrip())
    assert fingerprint(Symbols(SourceTree(tmp_path)).find("module.handler").node) == of(ORIGINAL)


def test_code_is_found_in_any_layout_and_not_in_prose(tmp_path):
    text = '"""check(a, "b")"""\n# check(a, "b")\nurl = "#"; check(\n    a,  # first\n    \'b\',\n)\n'
    (tmp_path / "module.py").write_text(text)
    assert SourceTree(tmp_path).find("module.py", 'check(a, "b")') == 3
    assert SourceTree(tmp_path).find("module.py", 'check(a, "c")') is None
