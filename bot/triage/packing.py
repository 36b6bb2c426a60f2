"""Bytes as one word, which a comment's marker or a job's output can hold."""

import base64
import zlib

MAX_BYTES = 2**22  # unpacked; far more than a comment's worth
EXTRA_DIGITS = b"_,"  # for Base64's `+` and `/`, which a marker's field may not hold


def to_word(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data), EXTRA_DIGITS).decode().rstrip("=")


def from_word(word: str) -> bytes:
    """Raises ValueError if the word is damaged."""
    try:
        return zlib.decompressobj().decompress(base64.b64decode(f"{word}==", EXTRA_DIGITS), MAX_BYTES)
    except zlib.error as error:
        raise ValueError(str(error)) from error
