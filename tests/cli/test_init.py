import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cli import main
from bot.core.errors import UsageError
from bot.github import adoption
from tests.support import ROOT

ZEROS = "0" * 40
names = st.from_regex(r"[A-Za-z][A-Za-z0-9-]{0,12}", fullmatch=True)


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "converter/.git").mkdir(parents=True)
    return tmp_path / "converter"


def init(checkout, *options):
    return main(["init", str(checkout), *options])


def installed_from(monkeypatch, record):
    monkeypatch.setattr(adoption, "distribution", lambda _: SimpleNamespace(read_text=lambda _: record))


def test_it_writes_the_example_workflow(checkout):
    assert init(checkout, "--address", "OWNER/optriage", "--commit", ZEROS) == 0
    assert (checkout / adoption.WORKFLOW).read_text() == (ROOT / "examples/workflows/triage.yml").read_text()


def test_an_installation_from_git_names_its_own_commit(checkout, monkeypatch):
    url = "https://user:secret@github.com/acme/optriage.git"
    installed_from(monkeypatch, f'{{"url": "{url}", "vcs_info": {{"commit_id": "{"a" * 40}"}}}}')
    assert init(checkout) == 0
    assert (
        f"uses: acme/optriage/.github/workflows/optriage.yml@{'a' * 40}\n" in (checkout / adoption.WORKFLOW).read_text()
    )


def test_an_installation_from_a_clone_asks_the_clone(checkout, tmp_path, monkeypatch):
    identity = "-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false"
    script = (
        "git init -q && git remote add origin git@github.com:acme/bot.git"
        f" && git {identity} commit -q --allow-empty -m Start && git rev-parse HEAD"
    )
    commit = subprocess.check_output(script, shell=True, cwd=tmp_path, text=True)
    installed_from(monkeypatch, f'{{"url": "{tmp_path.as_uri()}", "dir_info": {{}}}}')
    assert init(checkout) == 0
    assert f"uses: acme/bot/.github/workflows/optriage.yml@{commit}" in (checkout / adoption.WORKFLOW).read_text()


def test_an_unknown_origin_is_asked_for(checkout, monkeypatch, capsys):
    installed_from(monkeypatch, None)
    assert (init(checkout), init(checkout, "--address", "acme/optriage", "--commit", "main")) == (2, 2)
    errors = capsys.readouterr().err
    assert "--address" in errors and "--commit" in errors and not (checkout / ".github").exists()


def test_an_edited_workflow_is_replaced_only_when_asked(checkout):
    options = ["--address", "acme/optriage", "--commit", ZEROS]
    assert (init(checkout, *options), init(checkout, *options)) == (0, 0)
    (checkout / adoption.WORKFLOW).write_text("mine")
    assert init(checkout, *options) == 2 and (checkout / adoption.WORKFLOW).read_text() == "mine"
    assert init(checkout, *options, "--force") == 0 and ZEROS in (checkout / adoption.WORKFLOW).read_text()


@given(
    names, names, st.sampled_from(["{}", "https://github.com/{}/", "git@github.com:{}.git", "ssh://git@GitHub.com/{}"])
)
def test_every_spelling_of_an_address_gives_the_same_workflow(owner, name, spelling):
    origin = adoption.Origin(url=spelling.format(f"{owner}/{name}"), commit=ZEROS)
    assert f"uses: {owner}/{name}/.github/" in adoption.workflow_text(origin)


@pytest.mark.parametrize("url", ["https://example.com/a/b", "a/b\n    secrets: inherit", "/srv/git/optriage"])
def test_anything_else_is_refused(url):
    with pytest.raises(UsageError):
        adoption.workflow_text(adoption.Origin(url=url, commit=ZEROS))
