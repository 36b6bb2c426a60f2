import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.threads.links import find_links
from tests.threads.support import ATTACHMENTS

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
