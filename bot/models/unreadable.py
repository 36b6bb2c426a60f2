"""Files that people send in place of a readable model, and what to tell them."""

import re
from pathlib import PurePosixPath

from bot.core.errors import ModelError
from bot.core.graph import Unreadable

WANTED = "a frozen graph (.pb), a SavedModel, a .tflite file or an ONNX model"

# By format: the sentence, and the command that exports a readable model. No name from the file enters a command.
ADVICE: dict[str, tuple[str, str | None]] = {
    "keras": (
        "This is a Keras model, which has no graph of ops until it is run; export a SavedModel and send that, zipped.",
        "python -c \"import keras; keras.models.load_model('model{suffix}', compile=False).export('saved_model')\"",
    ),
    "checkpoint": (
        "This is part of a TensorFlow checkpoint, which holds weights but no graph; send the .meta file beside it, "
        "or load the model and export a SavedModel.",
        'tf.saved_model.save(model, "saved_model")',
    ),
    "pytorch": (
        "This is a PyTorch or pickle file, which cannot be read without running it; export it to ONNX and send that.",
        'torch.onnx.export(model, (example_input,), "model.onnx")',
    ),
    "safetensors": (
        "This is a safetensors file, which holds weights but no graph; export the model to ONNX and send that.",
        'torch.onnx.export(model, (example_input,), "model.onnx")',
    ),
    "ort": ("This is onnxruntime's own format; send the ONNX model that it was made from.", None),
    "lfs": ("This is a Git LFS pointer, not the model; fetch the real file and send that.", "git lfs pull"),
    "html": ("This is an HTML page, not a model; download the file itself and send that, zipped.", None),
    "archive": ("This kind of archive (7z, RAR or Zstandard) cannot be opened; send a .zip or .tar.gz instead.", None),
    "empty": ("The file is empty; export or upload the model again.", None),
    "text": (f"This is text, not a model in binary or UTF-8 text form; send {WANTED}.", None),
    "unknown": (f"This is not a model in a known format; send {WANTED}.", None),
}
OTHER_FRAMEWORKS = ("keras", "pytorch", "ort", "checkpoint", "safetensors")

# Keras 3 cannot load many of Keras 2's files. Their start holds the version, and a key that Keras 3 has renamed.
_KERAS_2 = rb'\x002\.\d\d?\.\d(?:-tf)?\0|"batch_input_shape"'
_EXPORT_FROM_KERAS_2 = (
    "pip install tf_keras\n"
    "python -c \"import tf_keras; tf_keras.models.load_model('model{suffix}', compile=False).export('saved_model')\""
)

_MAGIC = {
    "keras": rb"\x89HDF\r\n",
    "ort": rb"....ORTM",
    "pytorch": rb"\x80[\x02-\x05][\x8a\x95c}\]]",
    "safetensors": rb'....\0\0\0\0\{"',
    "checkpoint": rb"model_checkpoint_path:|\0\0[\x02-\x10]\x08.{1,5}\x1a\x02\x08\x01",  # the state file; an index
    "lfs": rb"(\xef\xbb\xbf)?version https://git-lfs",
    "html": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)",
    "archive": rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "empty": rb"\Z",
}


class FlawError(ModelError):
    """What is wrong with a file of a known format. The message completes "This ONNX model ..."."""


def recognise(name: str, head: bytes) -> str:
    """The key in ADVICE for a file that is no readable model."""
    for kind, magic in _MAGIC.items():
        if re.match(magic, head, re.DOTALL):
            return kind
    if is_checkpoint_data(name):
        return "checkpoint"
    is_utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    has_control_bytes = re.search(rb"[\0-\6\x10-\x19]", head)
    if is_utf16 or not has_control_bytes:
        return "text"
    return "unknown"


def is_checkpoint_data(name: str) -> bool:
    """Bare weights have no header, so only a name such as `model.ckpt.data-00000-of-00001` tells."""
    return bool(re.search(r"\.data-\d{5}-of-\d{5}$|\.ckpt$", name.lower()))


def recognise_zip(members: list[str]) -> str | None:
    """Keras and PyTorch save their models as zip files."""
    if {"config.json", "metadata.json"} <= set(members) and any(name.startswith("model.weights.") for name in members):
        return "keras"
    # PyTorch writes "model/data.pkl", and "model/version" or "model/.data/version".
    pickle_folders = {name.removesuffix("data.pkl") for name in members if name.endswith("/data.pkl")}
    if any(name.removesuffix("version").removesuffix(".data/") in pickle_folders for name in members):
        return "pytorch"
    return None


def describe(name: str, kind: str, head: bytes = b"") -> Unreadable:
    sentence, command = ADVICE[kind]
    if kind == "keras" and re.search(_KERAS_2, head):
        command = _EXPORT_FROM_KERAS_2
    if kind == "unknown":
        return Unreadable(name, sentence)
    if command:
        suffix = ".keras" if PurePosixPath(name).suffix.lower() == ".keras" else ".h5"
        command = command.format(suffix=suffix)
    return Unreadable(name, sentence, format=kind, command=command)
