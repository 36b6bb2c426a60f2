import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.errors import OptriageError
from bot.known_errors.files import MAX_BYTES, KnownErrorsFileError, parse_known_errors, read_known_errors
from bot.known_errors.matching import find_known_errors

ENTRY = '''\
[missing-plugin]
patterns = ["Cannot load plugin ... from"]
releases = "<2"
cause = "The plugin is not installed."
remedy = """
Install it:
[not-a-table]
releases = 3
"""
'''
GOOD_LINES = {"patterns": 'patterns = ["a long message"]', "cause": 'cause = "c"', "remedy": 'remedy = "r"'}
MISTAKES = [
    ('pattern = ["a long message"]', "`pattern` is not a key"),
    ('patterns = "a long message"', "must be a list"),
    ("patterns = []", "must be a list"),
    ("context = [1]", "must be a list"),
    ('patterns = ["Error"]', "would match too much"),
    ('unless = ["... ..."]', "would match too much"),
    ("patterns = ['Cannot load (.*)+ from']", "regular expression"),
    (f'patterns = ["a long message{"...a" * 9}"]', "gaps"),
    ('releases = "1.17"', "range of versions"),
    ("releases = 1.17", "range of versions"),
    ('cause = " "', "not empty"),
    ('remedy = "```sh"', "does not close"),
    ('remedy = "<!-- hidden"', "HTML comment"),
    ('tested = "yes"', "`true` or `false`"),
    ("cause = unquoted", "not TOML"),
    ("context = " + "[" * 1500, "nested too deeply"),
    ("a" + ".a" * 2000 + " = 1", "at most 2,000 characters"),
]


def refusal(text):
    with pytest.raises(KnownErrorsFileError) as caught:
        parse_known_errors(text, "errors.toml")
    return caught.value


@pytest.mark.parametrize(("mistake", "problem"), MISTAKES, ids=[mistake[:30] for mistake, _ in MISTAKES])
def test_a_mistake_is_named_with_its_line(mistake, problem):
    others = [line for key, line in GOOD_LINES.items() if not mistake.startswith(f"{key} ")]
    error = refusal(ENTRY + "\n".join(["[second]", *others, mistake, ""]))
    assert str(error).startswith(f"`errors.toml`, line {11 + len(others)}: ")
    assert problem in str(error)


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        (ENTRY + '[second]\ncause = "c"\n', 10, "has no `patterns`"),
        (ENTRY + ENTRY, 10, "twice"),
        (ENTRY + '[[error]]\ncause = "c"\n', 10, "single brackets"),
        ("# Ours\nversion = 1\n" + ENTRY, 2, "single brackets"),
        (ENTRY + '["two words"]\n', 10, "an entry's name"),
        (ENTRY + '[second]\ncause = """\nnever closed\n', 11, "never closed"),
        (ENTRY + "[missing-plugin.more]\n", 10, "`more` is not a key"),
        ("".join(ENTRY.replace("missing-plugin", f"e{n}") for n in range(1001)), 9001, "1,000 patterns"),
    ],
    ids=range(8),
)
def test_a_mistake_in_the_layout_is_named_with_its_line(text, line, problem):
    error = refusal(text)
    assert error.line == line
    assert problem in str(error)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "errors.toml"
    path.write_text(ENTRY, encoding="utf-8-sig", newline="\r\n")
    assert read_known_errors(path) == parse_known_errors(ENTRY, "errors.toml")


@pytest.mark.parametrize(
    ("content", "problem"),
    [(b"\n\n# caf\xe9", "line 3: this is not UTF-8"), (b"#\n" * MAX_BYTES, "256 KiB"), (None, "Cannot read")],
    ids=["latin-1", "large", "absent"],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, content, problem):
    path = tmp_path / "errors.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(OptriageError, match=problem):
        read_known_errors(path)


@given(st.integers(0, len(ENTRY)), st.integers(0, 20), st.text("[]{}\"'=.,#\\\n\r a1é", max_size=8) | st.text())
def test_any_damage_gives_entries_or_a_line_of_the_file(start, length, inserted):
    text = ENTRY[:start] + inserted + ENTRY[start + length :]
    try:
        entries = parse_known_errors(text, "errors.toml")
    except KnownErrorsFileError as error:
        assert 1 <= error.line <= text.count("\n") + 1
    else:
        assert all(entry.patterns and entry.cause and entry.remedy for entry in entries)


@given(st.lists(st.sampled_from(["", "# tested = 1", "# [second]", "  "]), max_size=6), st.integers(0, 4))
def test_the_line_is_right_whatever_comes_before(filler, entries_before):
    before = "".join(ENTRY.replace("missing-plugin", f"entry-{n}") for n in range(entries_before))
    lines = [*before.splitlines(), *filler, "[second]", *filler, *GOOD_LINES.values(), *filler, "tested = 1"]
    assert refusal("\n".join([*lines, *filler])).line == len(lines)


@given(st.text("abcXYZ019:()[]", min_size=8, max_size=60), st.text("abc `*#é\n", max_size=40))
def test_what_is_written_is_read_back_and_matches(message, advice):
    remedy = f"Do {advice.replace('``', '')} this."
    text = f"[e]\npatterns = [{json.dumps(message)}]\ncause = 'c'\nremedy = {json.dumps(remedy)}"
    [entry] = parse_known_errors(text, "errors.toml")
    assert (entry.remedy, entry.from_repository, entry.tested) == (remedy, True, False)
    assert entry.patterns[0].last_in(f"error:{message.lower()}!")
    assert not find_known_errors("All is well.", [entry])
