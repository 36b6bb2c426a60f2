import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.core.prepared import Request
from bot.threads.commands import scaffold_command, triage_command

names = st.lists(st.from_regex(r"[A-Z_]\w{0,12}", fullmatch=True, alphabet="ABab_12"), unique=True, max_size=5)


@pytest.mark.parametrize(
    "comment",
    [
        "> /scaffold Erfc",
        "> Try this:\n/scaffold Erfc",
        "`/scaffold Erfc`",
        "`a\n/scaffold Erfc\nb`",
        "```\n/scaffold Erfc\n```",
        "~~~\n```\n/scaffold Erfc",
        "````\n```\n/scaffold Erfc\n````",
        "1. ```\n   /scaffold Erfc\n   ```",
        "    /scaffold Erfc",
        "\t/scaffold Erfc",
        "<!--\n/scaffold Erfc\n-->",
        "<!--\n\n/scaffold Erfc",
        "<pre>\n\n/scaffold Erfc\n\n</pre>",
        "<blockquote>\n\n/scaffold Erfc\n\n</blockquote>",
        "You could /scaffold Erfc",
        "/scaffolding Erfc",
    ],
)
def test_what_is_quoted_or_shown_is_not_a_command(comment):
    assert scaffold_command(comment) is None


@given(names, st.sampled_from([" ", ", ", " and "]), st.sampled_from(["{}", "`{}`"]), st.sampled_from(["\n", "\r\n"]))
def test_ops_are_read_as_typed(ops, separator, shape, newline):
    lines = [
        "> earlier",
        "",
        "```",
        "/scaffold Other",
        "```",
        "Thanks.",
        f"/Scaffold {separator.join(map(shape.format, ops))}",
    ]
    assert scaffold_command(newline.join(lines)).ops == tuple(ops)


@given(st.text())
def test_no_text_is_a_command_once_it_is_quoted(text):
    quoted = "".join(f"> {line}\n" for line in f"/triage\n{text}\n/triage".replace("\r", "\n").split("\n"))
    assert triage_command(quoted) is None


def test_triage_takes_the_options_of_scan():
    command = triage_command("/triage --opset=13 --inputs a:0[1, 2], b:0 \u2014outputs `y:0` --backend relax")
    assert command == (Request(13, ("a:0[1,2]", "b:0"), ("y:0",)), "relax", None)


@pytest.mark.parametrize("option", ["--opset thirteen", "--opset 0", "--source /tmp", "--inputs"])
def test_a_wrong_option_is_named_and_the_others_apply(option):
    command = triage_command(f"/triage {option} --signature serve")
    assert command.request == Request(signature="serve")
    assert f"`{option}`" in command.problem
