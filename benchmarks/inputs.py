"""Writes the benchmarks' inputs into a folder, once: `python -m benchmarks.inputs FOLDER`."""

import json
import shutil
import sys
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import requests

from benchmarks.checkouts import write_pull_request, write_rewritten
from benchmarks.graphs import Size, write_graphdef, write_onnx

SIZES = {
    "small": Size(megabytes=1, small_nodes=10),
    "heavy": Size(megabytes=170),
    "huge": Size(megabytes=1700),
    "long": Size(small_nodes=20_000),
    "longer": Size(small_nodes=200_000),
}
HUGGING_FACE = {
    "minilm.onnx": "Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx",
    "piper.onnx": "rhasspy/piper-voices/resolve/main/en/en_US/john/medium/en_US-john-medium.onnx",
}
LOG = """The conversion ends like this:
```
INFO - Using tensorflow=2.15.0, onnx=1.16.0, tf2onnx=1.16.1/15c810
INFO - Using opset <onnx, 15>
ERROR - Tensorflow op [head/Erfc: Erfc] is not supported
ERROR - Unsupported ops: Counter({'Erfc': 1})
```"""


def keras_application(name: str, path: Path) -> None:
    import keras

    getattr(keras.applications, name)(weights=None).export(path, verbose=False)


def lite_resnet(path: Path) -> None:
    import tensorflow as tf

    path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(str(path.with_name("ResNet50"))).convert())


def download(address: str, path: Path) -> None:
    with (
        requests.get(f"https://huggingface.co/{address}", stream=True, timeout=300) as response,
        path.open("wb") as file,
    ):
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))


def zipped(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path.with_name("heavy.pb"), "heavy.pb")


def event(body: str, path: Path) -> None:
    payload = json.loads((Path(__file__).parents[1] / "examples" / "issue.json").read_bytes())
    payload["issue"]["body"] = body
    path.write_text(json.dumps(payload))


WRITERS: dict[str, Callable[[Path], None]] = {
    **{f"{name}.pb": partial(write_graphdef, size) for name, size in SIZES.items() if name != "huge"},
    **{f"{name}.onnx": partial(write_onnx, size) for name, size in SIZES.items()},
    **{name: partial(keras_application, name) for name in ("ResNet50", "EfficientNetV2B0")},
    **{name: partial(download, address) for name, address in HUGGING_FACE.items()},
    "ResNet50.tflite": lite_resnet,
    "rewritten": write_rewritten,
    "pull_request": write_pull_request,
    "heavy.zip": zipped,
    "log.json": partial(event, LOG),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, write in WRITERS.items():
        if not (folder / name).exists():
            write(folder / "unfinished")
            shutil.move(folder / "unfinished", folder / name)
