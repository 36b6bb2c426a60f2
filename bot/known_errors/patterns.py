"""A pattern is the text of a message, with `...` for the parts that vary: `AssertionError: ... is not in graph`.

It is no regular expression. It is found by plain searches for its pieces, so no pattern can be slow.
"""

import re
from typing import NamedTuple, Self

GAP = "..."
REACH = 400  # how far, in squeezed characters, a match may extend on each side of the longest piece
MAX_ATTEMPTS = 100  # of the places that hold the longest piece, only the last ones are tried
EXCEPTION_TYPE = re.compile(r"^[a-z.]+error:")  # squeezed: `valueerror:`
MIN_BARE_LENGTH = 12  # a shorter message without its exception's type could be anyone's words

# Wrapping adds and removes spaces anywhere, Markdown swallows these marks, and Windows turns a path's slashes.
# Quotation marks stay, as one kind: they tell `'tensorflow'` from `'tensorflow_text'`.
_SQUEEZE = str.maketrans('\\"', "/'", " \t\r\n`*_")


def squeeze(text: str) -> str:
    """What is left of a text however it was pasted: `No module named 'tf_keras'` gives `nomodulenamed'tfkeras'`."""
    return text.lower().translate(_SQUEEZE)


class Span(NamedTuple):
    start: int
    end: int


class Pattern(NamedTuple):
    """Squeezed pieces of text, which must occur in order and near each other."""

    before: tuple[str, ...]
    longest: str
    after: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        pieces = [piece for piece in map(squeeze, text.split(GAP)) if piece]
        if not pieces:
            return cls(before=(), longest="", after=())
        index = pieces.index(max(pieces, key=len))
        return cls(before=tuple(pieces[:index]), longest=pieces[index], after=tuple(pieces[index + 1 :]))

    def without_type(self) -> Self:
        """As a title quotes it: `... is not in graph` for `AssertionError: ... is not in graph`."""
        bare = self.parse(EXCEPTION_TYPE.sub("", GAP.join([*self.before, self.longest, *self.after])))
        if len(bare.longest) < MIN_BARE_LENGTH:
            return self
        return bare

    def last_in(self, squeezed: str) -> Span | None:
        """The last match. It looks for the longest piece, and then outwards for the nearest of each other piece."""
        limit = len(squeezed)
        for _ in range(MAX_ATTEMPTS):
            position = squeezed.rfind(self.longest, 0, limit)
            if position < 0:
                return None
            if span := self._around(squeezed, position):
                return span
            limit = position + len(self.longest) - 1
        return None

    def _around(self, squeezed: str, position: int) -> Span | None:
        start = position
        lowest = max(0, start - REACH)
        for piece in reversed(self.before):
            start = squeezed.rfind(piece, lowest, start)
            if start < 0:
                return None
        end = position + len(self.longest)
        highest = end + REACH
        for piece in self.after:
            found = squeezed.find(piece, end, highest)
            if found < 0:
                return None
            end = found + len(piece)
        return Span(start=start, end=end)
