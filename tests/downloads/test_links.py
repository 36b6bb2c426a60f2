from urllib.parse import parse_qs, quote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.downloads.links import find_links
from tests.triage.support import ATTACHMENTS

MODEL = "https://example.com/nets/m_(1).onnx"


@given(
    st.sampled_from(["{}", "[m]({})", "<{}>", "({}).", '<a href="{}">', "在{}\uff0c谢谢", "**{}**", "`{}`", "{}, {}"])
)
def test_a_link_is_found_as_written_whatever_surrounds_it(shape):
    assert [link.url for link in find_links(shape.format(MODEL, MODEL))] == [MODEL]


@given(
    st.lists(
        st.sampled_from(["https://", "github.com", "/blob", "/", "m.onnx", "?id=", "%", "[", ":", "@"]) | st.text()
    )
)
def test_every_link_is_part_of_the_text(pieces):
    text = "".join(pieces)
    assert all(link.url in text for link in find_links(text))


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/o/r",
        "https://github.com/o/r/blob/main/export.py",
        "https://github.com/o/r/blob/main/requirements.txt",
        "https://github.com/o/r/archive/refs/tags/v1.zip",
        "https://github.com/user-attachments/assets/0f0e",
        f"{ATTACHMENTS}/replace.json",
        "https://huggingface.co/docs/hub",
        "https://huggingface.co/o/r/blob/main/config.json",
        "https://docs.google.com/document/d/1/edit",
        "https://www.dropbox.com/s/a/screen.png",
    ],
)
def test_pages_code_and_pictures_are_not_models(url):
    assert not find_links(url)


def test_a_renamed_model_is_not_a_log():
    links = find_links(f"{ATTACHMENTS}/run.LOG {ATTACHMENTS}/m.onnx.txt {ATTACHMENTS}/out.txt")
    assert [link.is_log for link in links] == [True, False, True]


@pytest.mark.parametrize(
    "url",
    ["https://drive.google.com/drive/folders/1", "https://huggingface.co/o/r/tree/main", "https://dropbox.com/sh/a/b"],
)
def test_a_folder_is_listed_but_not_followed(url):
    assert "folder" in find_links(url)[0].obstacle


def test_an_enterprise_servers_links_are_githubs():
    text = "https://git.example.com/o/r/blob/main/m.pb https://git.example.com/o/r/files/1/run.log"
    model, log = find_links(text, "https://git.example.com")
    assert model.address == "https://git.example.com/o/r/raw/main/m.pb"
    assert log.is_log


@pytest.mark.parametrize(
    "url",
    [
        f"{ATTACHMENTS}/模型.zip",
        f"{ATTACHMENTS}/my_モデル(1).onnx.zip",
        f"{ATTACHMENTS}/журнал.log",
        "https://huggingface.co/o/r/blob/main/modèles/réseau.v2.onnx?download=true",
        "https://www.dropbox.com/scl/fi/a/모델.pb?rlkey=k&dl=0",
    ],
)
@pytest.mark.parametrize("shape", ["{}", "[m]({}).", "在{}里面\uff0c还有b.onnx", "{} and c.onnx"])
def test_a_name_in_another_script_is_part_of_its_link(url, shape):
    assert [link.url for link in find_links(shape.format(url))] == [url]


@pytest.mark.parametrize(
    ("url", "is_model"),
    [
        (MODEL, True),
        ("https://drive.google.com/file/d/ID1/view", True),
        ("https://github.com/o/r", False),
        ("https://github.com/o/r/blob/main/export.py", False),
    ],
)
def test_a_sentence_that_follows_a_link_without_a_space_is_not(url, is_model):
    assert [link.url for link in find_links(f"{url}导出的model.onnx")] == [url] * is_model


@given(st.text(st.characters(categories=["Ll", "Lo", "Nd"]), min_size=1, max_size=20))
def test_a_name_is_one_file_whether_or_not_it_is_escaped(name):
    [link] = find_links(f"{ATTACHMENTS}/{name}.zip {ATTACHMENTS}/{quote(name)}.zip")
    assert link.name == f"{name}.zip"


@pytest.mark.parametrize("path", ["file/d/ID1/view?usp=sharing&", "open?id=ID1&", "uc?export=download&amp;id=ID1&amp;"])
def test_drives_resource_key_is_passed_on(path):
    [link] = find_links(f"https://drive.google.com/{path}resourcekey=0-a_B")
    query = parse_qs(urlsplit(link.address).query)
    assert (query["id"], query["resourcekey"]) == (["ID1"], ["0-a_B"])
