"""Where the addresses in a text begin and end."""

import re
from collections.abc import Iterator

from bot.core.suffixes import ANY_MODEL_SUFFIXES

# It ends at a letter of another script, since Chinese and Japanese put no space after an address.
URL = re.compile(r"(?i)https?://(?:[\w!#$%&*+,./:;=?@~-]|\([\w%.,-]*+\))++", re.ASCII)
# But a path may go on in that script, as far as a file's suffix: `模型(1).onnx`, or `èle/réseau.pb?dl=0` after `mod`.
REST_OF_PATH = re.compile(
    r"(?:(?!https?:)[^\s<>\"'`|()\[\]?#\uff0c\u3002\uff1b\uff1a]|\([\w%.,-]{0,99}+\)){1,400}?"
    rf"(?:\.(?ai:{ANY_MODEL_SUFFIXES}|zip|tar|t?gz|bz2|xz|7z|rar"
    r"|txt|log|out|err|md|ipynb)(?![A-Za-z0-9/]))++(?a:[?#][\w!#$%&*+,./:;=?@~-]*+)?"
)
# Addresses that are whole as they are, so that what follows is a sentence: `…/export.py导出的model.onnx`.
WHOLE = re.compile(
    r"[?#]"  # it has a query
    r"|\.[A-Za-z]\w{1,7}[.,]?$"  # it ends with a file's suffix, or with the host
    r"|^https?://(?:drive|docs)\.google\.com/"
    r"|^https?://(?:github\.com|huggingface\.co)/[^/]*(?:/[^/]*/?)?$"  # a repository
)


def find_urls(text: str) -> Iterator[str]:
    for match in URL.finditer(text):
        url = match[0]
        if not WHOLE.search(url) and (rest := REST_OF_PATH.match(text, match.end())):
            url += rest[0]
        yield url.rstrip(".,;:!?*~")
