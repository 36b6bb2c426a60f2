"""Whatever a stranger names things, the rendered reply has the same elements."""

import re
from html.parser import HTMLParser

from cmarkgfm import github_flavored_markdown_to_html
from cmarkgfm.cmark import Options
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.catalog.choice import Choice
from bot.converters.common.messages import Mention
from bot.core.findings import Finding, Fix, ModelReport, Neighbours, Report
from bot.core.registry import Location
from bot.core.text import code
from bot.downloads.links import Link
from bot.templates import prose, render
from bot.threads.reading import Reading
from bot.threads.thread import Thread
from bot.triage import Evidence, decide
from bot.triage.answers import Answer
from bot.triage.following import Visit
from bot.triage.results import Scan, Skipped

REGISTRY = Choice("tf2onnx").registry()
PIECES = [
    *("`", "``", "```", "`" * 90, "\\", "|", "\\|", "\n", "\r", "\n\n", " ", "    ", "*", "**", "_", "~~", "$", "- "),
    *(
        "@octocat",
        "#1",
        "GH-1",
        "fixes #2",
        "o/r#3",
        "deadbeef1",
        ":tada:",
        "a@b.co",
        "www.a.co",
        "https://a.co",
        "1. ",
    ),
    *("<img src=x>", "<!--", "-->", "</details>", "&#64;a", "[a](b)", "![a](b)", "[a]: b", "[^1]", "# ", "> ", "---"),
    *("::error::", "##[error]", '"]', "\u2028", "\x00"),
]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
hostile = hostile.filter(lambda text: any(character.isprintable() and character != " " for character in text))


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.elements, self.outside_code, self.in_code = [], "", False
        self.feed(github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.in_code = tag == "code"
        if not self.in_code:
            self.elements.append((tag, attributes))

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_comment(self, text):
        self.elements.append("comment")

    def handle_data(self, text):
        self.outside_code += " " if self.in_code else text


def documents(text):
    """A reply and a report with `text` in every field, both quoted and, as if by mistake, bare."""
    message = f"{text} and {code(text)}"
    finding = Finding(text, "unsupported", "violated", (text,), message, Location("a.py", 1), message, message, True)
    finding = finding._replace(neighbours=Neighbours((text,), (text,)))
    findings = (finding, finding._replace(status="unchecked"), finding._replace(kind="runtime", needs_handler=False))
    model = ModelReport(text, "graphdef", REGISTRY, 15, findings, (Fix(message, text),), (message,))
    scans = (Scan(model, (text,)), Scan(ModelReport(text, None, error=message)))
    answer = Answer(
        Mention("Erf", "refused", "tensorflow", node=text, error=text), "constraint", REGISTRY, "s", message
    )
    visit = Visit(Link("", text, ""), scans, skipped=(Skipped(text, message),))
    replies = [
        decide(Thread("", ()), Evidence(Reading(version="1.0"), REGISTRY, answers, (visit,))).reply
        for answers in ((answer,), (answer, answer._replace(mention=answer.mention._replace(op="Abs"))))
    ]
    return [*replies, render("report.md.j2", report=Report((model,)))]


HARMLESS = [Page(document).elements for document in documents("name")]


@settings(max_examples=150)
@given(hostile)
@example("`" * 90 + "<b>@a")
def test_hostile_names_add_no_element_mention_or_command(text):
    for document, elements in zip(documents(text), HARMLESS, strict=True):
        page = Page(document)
        assert page.elements == elements
        assert not re.search(r"@\w|#\d|(?i:\bgh-\d)|:\w+:|\b[0-9a-f]{7,40}\b", page.outside_code, re.ASCII)
        assert not re.search(r"(?m)^\s*::|##\[", document)
        for diagram in re.findall(r"(?s)```mermaid\nflowchart LR\n(.*?)  style", document):
            assert re.fullmatch(r'(?:  (?:blocker --> )?\w+\["[\w./ ?-]+"\](?: --> blocker)?\n)+', diagram)


def test_an_ordinary_message_is_left_as_it_is():
    message = "input `perm` must be constant in tf2onnx 1.17.0 (yours is ``a`b``)"
    assert prose(message) == message
    assert prose("1.17.0") == "1.17.0"
