"""The model formats that can be reproduced."""

from dataclasses import dataclass

from bot.core.graph import Framework


@dataclass(frozen=True, kw_only=True)
class RunnableFormat:
    framework: Framework
    guest: str  # the module that does a `SandboxedSubject`'s work
    runs_beside_the_converter: bool  # in its environment; otherwise in optriage's own
    has_external_files: bool = False  # the guest's `external_files` names those that a model needs


TENSORFLOW = RunnableFormat(
    framework="tensorflow", guest="bot.reproduce.tensorflow.guest", runs_beside_the_converter=True
)

# By the names that `bot.models` gives them.
RUNNABLE_FORMATS: dict[str, RunnableFormat] = {
    "onnx": RunnableFormat(
        framework="onnx", guest="bot.reproduce.onnx.guest", runs_beside_the_converter=False, has_external_files=True
    ),
    "graphdef": TENSORFLOW,
    "saved_model": TENSORFLOW,
    "keras": TENSORFLOW,
    "tflite": RunnableFormat(framework="tflite", guest="bot.reproduce.tflite.guest", runs_beside_the_converter=True),
}
