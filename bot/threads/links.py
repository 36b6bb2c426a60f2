"""Which links in a text may lead to a model or a log, and where each one's bytes are."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

GITHUB = "https://github.com"

URL = re.compile(r"(?i)https?://(?:[\w!#$%&*+,./:;=?@~-]|\([\w%.,-]*+\))++", re.ASCII)
MODEL_SUFFIX = r"\.(?:onnx|ort|pb|pbtxt|graphdef|meta|tflite|h5|hdf5|keras|ckpt|pt|pth)"
MODEL_NAME = re.compile(rf"(?i){MODEL_SUFFIX}(?:\.txt)?(?:\.gz|\.zip)?$")
ARCHIVE_NAME = re.compile(r"(?i)\.(?:zip|tar|t?gz|bz2|xz|7z|rar)$")
LOG_NAME = re.compile(r"(?i)(?:\.(?:txt|log)(?:\.gz|\.zip)?|^logs?(?:_\d+)?\.zip)$")
# The archive of a repository, of a package (as in pip's output), of a data set or of a script.
OTHER_ARCHIVE = re.compile(r"/(?:archive|packages|datasets)/.{0,300}\.(?:zip|tar\.gz)$|\.(?:npy|csv|py|ipynb)\.\w+$")
ATTACHMENT = re.compile(r"/[^/]+(?:/[^/]+)?/files/\d+/[^/]+")
HUGGING_FACE_PAGES = {"api", "blog", "collections", "datasets", "docs", "learn", "papers", "posts", "spaces", "tasks"}
# Their links do not show what they hold, and none offers a plain download.
SHARING_SITES = (
    *("1drv.ms", "onedrive.live.com", "sharepoint.com", "box.com", "mega.nz", "mediafire.com", "wetransfer.com"),
    *("we.tl", "gofile.io", "pan.baidu.com", "aliyundrive.com", "disk.yandex.com", "disk.yandex.ru", "tfhub.dev"),
)
KAGGLE_MODEL = re.compile(r"(?:www\.)?kaggle\.com/models/")
FOLDER = "it is a folder or a page; link the file itself"


class Link(NamedTuple):
    url: str  # as written
    name: str  # the file's, or else the address without its query
    address: str  # where its bytes are
    is_log: bool = False
    is_named: bool = True  # it is an attachment, or its name says that it is a model
    obstacle: str | None = None  # why it cannot be followed, as a clause


def find_links(text: str, server_url: str = GITHUB) -> list[Link]:
    """In order of first appearance, each file once."""
    links: dict[str, Link] = {}
    for link in _candidates(text, {urlsplit(server_url).netloc.lower(), "github.com", "www.github.com"}):
        links.setdefault(link.address, link)
    return list(links.values())


def is_within(host: str, domains: tuple[str, ...]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def _candidates(text: str, github_hosts: set[str]) -> Iterator[Link]:
    for match in URL.finditer(text):
        url = match[0].rstrip(".,;:!?*~")
        parts = urlsplit(url)._replace(fragment="")
        if link := _classify(url, parts._replace(netloc=parts.netloc.lower()), github_hosts):
            yield link


def _classify(url: str, parts: SplitResult, github_hosts: set[str]) -> Link | None:
    host = parts.netloc
    name = unquote(parts.path.rpartition("/")[2])
    is_model = bool(MODEL_NAME.search(name))
    is_archive = bool(ARCHIVE_NAME.search(name)) and not OTHER_ARCHIVE.search(parts.path)
    unnamed = Link(url, host + parts.path, url, is_named=False)
    if host in github_hosts:
        is_log = not is_model and bool(LOG_NAME.search(name))
        if ATTACHMENT.fullmatch(parts.path) and (is_log or is_archive or "." not in name):
            return Link(url, name, parts.geturl(), is_log)
        parts = parts._replace(path=re.sub(r"^(/[^/]+/[^/]+)/blob/", r"\1/raw/", parts.path))
    elif host in ("drive.google.com", "drive.usercontent.google.com", "docs.google.com"):
        return _drive(unnamed, parts)
    elif host in ("huggingface.co", "hf.co"):
        segments = parts.path.strip("/").split("/")
        if not {"blob", "raw", "resolve"} & set(segments[1:4]):
            is_repository = len(segments) > 1 and segments[0] not in HUGGING_FACE_PAGES
            return unnamed._replace(obstacle=FOLDER) if is_repository and segments[2:3] in ([], ["tree"]) else None
        parts = parts._replace(path=re.sub(r"^((?:/[^/]+){1,3}?)/(?:blob|raw)/", r"\1/resolve/", parts.path))
    elif is_within(host, ("dropbox.com",)):
        if parts.path.startswith(("/sh/", "/scl/fo/", "/t/")) and "." not in name:
            return unnamed._replace(obstacle=FOLDER)
        parts = parts._replace(query=urlencode(dict(parse_qsl(parts.query)) | {"dl": "1"}))
    elif not (is_model or is_archive) and (is_within(host, SHARING_SITES) or KAGGLE_MODEL.match(host + parts.path)):
        return unnamed
    return Link(url, name, parts.geturl(), is_named=is_model) if is_model or is_archive else None


def _drive(link: Link, parts: SplitResult) -> Link | None:
    if "/folders/" in parts.path or parts.path.endswith("folderview"):
        return link._replace(obstacle=FOLDER)
    in_path = re.match(r"/file(?:/u/\d)?/d/([\w-]+)", parts.path)
    file_id = in_path[1] if in_path else dict(parse_qsl(parts.query)).get("id")
    if not file_id:
        return None
    query = urlencode({"id": file_id, "export": "download", "confirm": "t"})
    return link._replace(address=f"https://drive.usercontent.google.com/download?{query}")
