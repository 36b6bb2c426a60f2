import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.known_errors.files import parse_known_errors
from bot.known_errors.matching import find_known_errors
from bot.known_errors.patterns import MAX_ATTEMPTS, REACH, Pattern
from tests.known_errors.pasting import PASTINGS

ERRORS = parse_known_errors(
    """
    [plugin]
    patterns = ["LoadError: cannot load the plugin '...' because lib/plugins does not hold it"]
    releases = ">=1.2,<2"
    cause = "c"
    remedy = "r"

    [any-load]
    patterns = ["LoadError: cannot"]
    fallback = true
    cause = "c"
    remedy = "r"

    [disk]
    patterns = ["No space left"]
    context = ["writer.py", "saver.py"]
    unless = ["Retrying succeeded"]
    cause = "c"
    remedy = "r"
    """,
    "errors.toml",
)
PLUGIN = "LoadError: cannot load the plugin 'a_rather_long_name_for_a_plugin' because lib/plugins does not hold it"
DISK = 'File "saver.py", line 3\nOSError: No space left on device'


def names(text, version=None):
    return [match.error.name for match in find_known_errors(text, ERRORS, version)]


@pytest.mark.parametrize("pasting", PASTINGS)
def test_a_message_is_found_however_it_was_pasted(pasting):
    assert names(PASTINGS[pasting](f"Traceback:\n{PLUGIN}\nDone")) == ["plugin"]


def test_the_quote_is_the_whole_lines_that_matched():
    wrapped = PLUGIN.replace(" because", "\nbecause")
    [match] = find_known_errors(f"Hello\n\nmy.{wrapped} (2)\nBye", ERRORS)
    assert match.quote == f"my.{PLUGIN} (2)"


@pytest.mark.parametrize(
    ("version", "name"),
    [("1.2", "plugin"), ("1.2.dev0", "plugin"), ("main", "plugin"), ("1.1.9", "any-load"), ("2.0.post1", "any-load")],
)
def test_an_entry_speaks_only_to_its_releases(version, name):
    assert names(PLUGIN, version) == [name]


def test_context_is_needed_and_unless_silences():
    assert names(DISK) == ["disk"]
    assert names("OSError: No space left on device") == []
    assert names(f"{DISK}\nRetrying succeeded") == []


def test_the_last_error_comes_first_and_fallbacks_last():
    assert names(f"{DISK}\n{PLUGIN}") == ["plugin", "disk"]
    assert names(f"{PLUGIN}\n{DISK}") == ["disk", "plugin"]
    assert names(f"{DISK}\nLoadError: cannot think") == ["disk", "any-load"]


@pytest.mark.parametrize(
    "source", ['    41     print("No space left")\n---> 42 save()', '    raise OSError("No space left")']
)
def test_source_in_a_traceback_is_not_a_message(source):
    assert names(f"saver.py in save()\n{source}\nKeyError: 3") == []


def test_pieces_that_are_far_apart_do_not_match():
    assert names(PLUGIN.replace("a_rather", "x" * REACH)) == ["any-load"]


def test_the_end_of_a_very_long_log_is_read():
    assert names("INFO: converting one more node\n" * 50_000 + PLUGIN) == ["plugin"]


def test_the_worst_pattern_makes_a_bounded_number_of_searches():
    class Counting(str):
        searches = 0

        def rfind(self, *arguments):
            self.searches += 1
            return super().rfind(*arguments)

    text = Counting("a" * 200_000)
    assert Pattern.parse("b...a...a...a...a...a...a...aaaaaaaa").last_in(text) is None
    assert text.searches <= MAX_ATTEMPTS * 9


@given(st.lists(st.text("ab", min_size=1, max_size=3), min_size=1, max_size=4), st.text("abc", max_size=30))
def test_a_pattern_agrees_with_a_regular_expression(pieces, text):
    expression = ".*".join(pieces)
    span = Pattern.parse(" ... ".join(pieces)).last_in(text)
    assert bool(span) == bool(re.search(expression, text))
    assert not span or re.fullmatch(expression, text[span.start : span.end])


@given(st.text(), st.text())
def test_any_text_around_a_message_leaves_it_found(before, after):
    assert "plugin" in names(f"{before}\n.\n{PLUGIN}\n.\n{after}")
