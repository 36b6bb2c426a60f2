"""Which links in a text may lead to a model or a log, and where each one's bytes are."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

from bot.core.suffixes import ANY_MODEL_SUFFIXES
from bot.downloads.urls import find_urls

GITHUB = "https://github.com"

MODEL_SUFFIX = rf"\.(?:{ANY_MODEL_SUFFIXES})"
MODEL_NAME = re.compile(rf"(?i){MODEL_SUFFIX}(?:\.txt)?(?:\.gz|\.zip)?$")
ARCHIVE_NAME = re.compile(r"(?i)\.(?:zip|tar|t?gz|bz2|xz|7z|rar)$")
# run.log, run.log.1, nohup.out.gz, report.md, convert.ipynb.zip, logs_123.zip
LOG_NAME = re.compile(
    r"(?i)(?:\.(?:txt|log(?:\.\d{1,9})?|(?:std)?(?:out|err)|debug|md|ipynb)(?:\.(?:gz|bz2|xz|zip))?"
    r"|^logs?(?:_\d+)?\.zip)$"
)
# Unless it is attached, a `.txt`, a `.md` or a notebook is more often a project's own page than a record of a run.
LINKED_LOG_NAME = re.compile(r"(?i)\.(?:log|(?:std)?(?:out|err))(?:\.(?:gz|bz2|xz))?$")
# The archive of a repository, of a package (as in pip's output), of a data set or of a script.
OTHER_ARCHIVE = re.compile(r"/(?:archive|packages|datasets)/.{0,300}\.(?:zip|tar\.gz)$|\.(?:npy|csv|py|ipynb)\.\w+$")
# /user-attachments/files/7/model.zip, or /OWNER/REPO/files/7/model.zip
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

    @property
    def identity(self) -> str:
        """The same for each way to spell the address."""
        return unquote(self.address)


def find_links(text: str, server_url: str = GITHUB) -> list[Link]:
    """In order of first appearance, each file once."""
    links: dict[str, Link] = {}
    for link in _candidates(text, {urlsplit(server_url).netloc.lower(), "github.com", "www.github.com"}):
        links.setdefault(link.identity, link)
    return list(links.values())


def is_within(host: str, domains: tuple[str, ...]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def _candidates(text: str, github_hosts: set[str]) -> Iterator[Link]:
    for url in find_urls(text):
        parts = urlsplit(url.replace("&amp;", "&"))._replace(fragment="")
        if link := _classify(url, parts._replace(netloc=parts.netloc.lower()), github_hosts):
            yield link


def _classify(url: str, parts: SplitResult, github_hosts: set[str]) -> Link | None:
    """Each known host has pages that are no files, and its own way to ask for a file's bytes."""
    host = parts.netloc
    unnamed = Link(url=url, name=host + parts.path, address=url, is_named=False)
    if host in github_hosts:
        return _github(url, parts)
    if host in ("drive.google.com", "drive.usercontent.google.com", "docs.google.com"):
        return _drive(unnamed, parts)
    if host in ("huggingface.co", "hf.co"):
        return _hugging_face(unnamed, parts)
    if is_within(host, ("dropbox.com",)):
        return _dropbox(unnamed, parts)
    is_sharing_site = is_within(host, SHARING_SITES) or KAGGLE_MODEL.match(host + parts.path)
    if is_sharing_site and not (MODEL_NAME.search(_file_name(parts)) or _is_archive(parts)):
        return unnamed
    return _by_file_name(url, parts)


def _file_name(parts: SplitResult) -> str:
    return unquote(parts.path.rpartition("/")[2])


def _is_archive(parts: SplitResult) -> bool:
    return bool(ARCHIVE_NAME.search(_file_name(parts))) and not OTHER_ARCHIVE.search(parts.path)


def _by_file_name(url: str, parts: SplitResult) -> Link | None:
    name = _file_name(parts)
    link = Link(url=url, name=name, address=parts.geturl())
    if MODEL_NAME.search(name):
        return link
    if LINKED_LOG_NAME.search(name):
        return link._replace(is_log=True)
    if _is_archive(parts):
        return link._replace(is_named=False)
    return None


def _github(url: str, parts: SplitResult) -> Link | None:
    name = _file_name(parts)
    is_log = not MODEL_NAME.search(name) and bool(LOG_NAME.search(name))
    if ATTACHMENT.fullmatch(parts.path) and (is_log or _is_archive(parts) or "." not in name):
        return Link(url=url, name=name, address=parts.geturl(), is_log=is_log)
    raw_path = re.sub(r"^(/[^/]+/[^/]+)/blob/", r"\1/raw/", parts.path)
    return _by_file_name(url, parts._replace(path=raw_path))


def _hugging_face(link: Link, parts: SplitResult) -> Link | None:
    segments = parts.path.strip("/").split("/")
    if {"blob", "raw", "resolve"} & set(segments[1:4]):
        raw_path = re.sub(r"^((?:/[^/]+){1,3}?)/(?:blob|raw)/", r"\1/resolve/", parts.path)
        return _by_file_name(link.url, parts._replace(path=raw_path))
    is_repository = len(segments) > 1 and segments[0] not in HUGGING_FACE_PAGES
    if is_repository and (len(segments) == 2 or segments[2] == "tree"):
        return link._replace(obstacle=FOLDER)
    return None


def _dropbox(link: Link, parts: SplitResult) -> Link | None:
    if parts.path.startswith(("/sh/", "/scl/fo/", "/t/")) and "." not in _file_name(parts):
        return link._replace(obstacle=FOLDER)
    query = urlencode(dict(parse_qsl(parts.query)) | {"dl": "1"})
    return _by_file_name(link.url, parts._replace(query=query))


def _drive(link: Link, parts: SplitResult) -> Link | None:
    if "/folders/" in parts.path or parts.path.endswith("folderview"):
        return link._replace(obstacle=FOLDER)
    given = dict(parse_qsl(parts.query))
    file_id = given.get("id")
    if in_path := re.match(r"/file(?:/u/\d)?/d/([\w-]+)", parts.path):
        file_id = in_path[1]
    if not file_id:
        return None
    fields = {"id": file_id, "export": "download", "confirm": "t"}
    if "resourcekey" in given:  # without it, a file that was shared before 2021 asks for a login
        fields["resourcekey"] = given["resourcekey"]
    query = urlencode(fields)
    return link._replace(address=f"https://drive.usercontent.google.com/download?{query}")
