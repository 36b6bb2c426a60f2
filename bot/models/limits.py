"""How much is read from a stranger's file. docs/models.md states each limit."""

from bot.core.errors import ModelError

MIB = 1 << 20

MAX_UNPACKED_BYTES = 8192 * MIB
MAX_RATIO = 2000  # above deflate's best, since people zero their weights to make a model fit an attachment
RATIO_FREE_BYTES = 256 * MIB
MAX_ENTRIES = 50_000
MAX_ARCHIVE_DEPTH = 4
MAX_MODELS = 1000

MAX_GRAPH_BYTES = 512 * MIB  # what is left of a model without its weights
MAX_TEXT_BYTES = 128 * MIB  # the same in text form, which is far slower to parse
MAX_NODES = 2_000_000
MAX_PARTS = 10_000_000  # the fields that are walked, and the outputs that nodes declare
MAX_GRAPH_DEPTH = 30  # protobuf itself, and so every converter, stops at about 32

MAX_VALUES = 128  # a constant with more elements is a weight
MAX_EXTERNAL_CONSTANTS = 100_000  # small constants that one ONNX model may have read from its data files

SEND_LESS = "send only the part that fails"
STRIP = "run `optriage strip` on the unpacked model and send what it writes"


class LimitError(ModelError):
    """A file is past a limit. `excess` completes "The file ..."."""

    def __init__(self, excess: str, advice: str = SEND_LESS) -> None:
        super().__init__(f"The file {excess}, which is past the limit; {advice}.")


class Budget:
    """A count that may not pass its limit."""

    def __init__(self, limit: int, excess: str, advice: str = SEND_LESS) -> None:
        self._limit = limit
        self.spent = 0
        self._excess, self._advice = excess, advice

    def spend(self, amount: int = 1) -> None:
        self.spent += amount
        if self.spent > self._limit:
            raise self.refusal()

    def check(self, amount: int = 0) -> None:
        """Refuse now if `amount` could not be spent."""
        if self.spent + amount > self._limit:
            raise self.refusal()

    def refusal(self) -> LimitError:
        return LimitError(self._excess, self._advice)


def unpacked_bytes(packed: int) -> Budget:
    by_ratio = max(RATIO_FREE_BYTES, MAX_RATIO * packed)
    if by_ratio < MAX_UNPACKED_BYTES:
        return Budget(by_ratio, f"unpacks to more than {MAX_RATIO:,} times its size", STRIP)
    return Budget(MAX_UNPACKED_BYTES, f"unpacks to more than {MAX_UNPACKED_BYTES // MIB:,} MB", STRIP)


def entries() -> Budget:
    return Budget(MAX_ENTRIES, f"has more than {MAX_ENTRIES:,} entries")


def models() -> Budget:
    return Budget(MAX_MODELS, f"holds more than {MAX_MODELS:,} models")


def graph_bytes() -> Budget:
    return Budget(MAX_GRAPH_BYTES, f"has a graph of more than {MAX_GRAPH_BYTES // MIB} MB without its weights")


def text_bytes() -> Budget:
    return Budget(MAX_TEXT_BYTES, f"has a graph of more than {MAX_TEXT_BYTES // MIB} MB of text without its weights")


def nodes() -> Budget:
    return Budget(MAX_NODES, f"has more than {MAX_NODES:,} nodes")


def parts() -> Budget:
    return Budget(MAX_PARTS, f"has a graph of more than {MAX_PARTS:,} parts")


def too_deep() -> LimitError:
    return LimitError(f"nests graphs more than {MAX_GRAPH_DEPTH} deep")
