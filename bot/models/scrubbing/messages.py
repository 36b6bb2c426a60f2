"""Takes out of a protobuf message every field that is not listed as one to keep."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message

from bot.core.graph import Tensor
from bot.models.scrubbing import Keeper


class MessageScrubber(ABC):
    """Walks a model's message, and changes it in place."""

    def __init__(self, kept_fields: Mapping[str, str], keeper: Keeper) -> None:
        """`kept_fields` has, for each type of message, the names of its fields that stay."""
        self._kept_fields = {kind: frozenset(names.split()) for kind, names in kept_fields.items()}
        self.keeper = keeper

    def scrub(self, message: Any, spared: Any = None) -> None:
        """`spared` is the one tensor inside `message` that keeps its elements."""
        kind = message.DESCRIPTOR.name
        if kind == "TensorProto":
            self.scrub_tensor(message, is_spared=message is spared)
            return
        spared = self.scrub_attributes(message, spared)
        for field, value in message.ListFields():
            if field.name not in self._kept_fields.get(kind, ()):
                message.ClearField(field.name)
            elif field.message_type:
                for child in _children(value):
                    self.scrub(child, spared)

    @abstractmethod
    def scrub_tensor(self, proto: Any, is_spared: bool) -> None: ...

    @abstractmethod
    def scrub_attributes(self, message: Any, spared: Any) -> Any:
        """Remove the values of the message's own attributes, and return the tensor to spare inside it."""

    def leave_elements(self, proto: Any, data_field: str, tensor: Tensor) -> None:
        self._clear_tensor(proto, but=data_field)
        listed = getattr(proto, data_field)
        if not isinstance(listed, bytes) and listed:
            del listed[len(tensor.values or ()) :]  # TensorFlow ignores a surplus

    def remove_elements(self, proto: Any) -> None:
        self.keeper.count_removed_tensor()
        self._clear_tensor(proto, but=None)

    def _clear_tensor(self, proto: Any, but: str | None) -> None:
        for field, value in proto.ListFields():
            if field.name == but:
                continue
            if field.name not in self._kept_fields["TensorProto"]:
                proto.ClearField(field.name)
            elif field.message_type:
                self.scrub(value)


def _children(value: Any) -> list[Any]:
    """The messages in a field: one, a list or a map."""
    if isinstance(value, Message):
        return [value]
    if hasattr(value, "values"):
        value = value.values()
    return [item for item in value if isinstance(item, Message)]
