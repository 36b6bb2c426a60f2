"""Writes the benchmarks' inputs into a folder, once: `python -m benchmarks.inputs FOLDER`."""

import json
import runpy
import shutil
import sys
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import requests

GENERATOR = Path(__file__).parents[2] / "shared" / "tools" / "make_large_models.py"
# Matrices of 1 MiB, and small nodes in a chain.
SIZES = {"small": (1, 10), "heavy": (170, 0), "huge": (1700, 0), "long": (0, 20_000), "longer": (0, 200_000)}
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


@cache
def generator() -> dict[str, Any]:
    if not GENERATOR.exists():
        raise SystemExit(f"The benchmarks need the generator of large models, {GENERATOR}.")
    return runpy.run_path(str(GENERATOR))


def generated(writer: str, size: tuple[int, int], path: Path) -> None:
    generator()[writer](path, *size)


def keras_application(name: str, path: Path) -> None:
    import keras

    getattr(keras.applications, name)(weights=None).export(path, verbose=False)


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
    **{f"{name}.pb": partial(generated, "write_graphdef", size) for name, size in SIZES.items() if name != "huge"},
    **{f"{name}.onnx": partial(generated, "write_onnx", size) for name, size in SIZES.items()},
    **{name: partial(keras_application, name) for name in ("ResNet50", "EfficientNetV2B0")},
    **{name: partial(download, address) for name, address in HUGGING_FACE.items()},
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
