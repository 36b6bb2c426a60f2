"""Fuzz the TensorFlow Lite reader, `strip` and tf2onnx's pipeline: python fuzz/tflite.py -max_total_time=600"""

import os
import sys
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))
os.environ["OPTRIAGE_DEBUG"] = "1"

with atheris.instrument_imports(include=["bot"]):
    from bot.catalog.choice import Choice
    from bot.converters.tf2onnx.tflite import pipeline  # noqa: F401 - a scan imports it too late to be instrumented
    from bot.core.graph import Model
    from bot.core.prepared import Request
    from bot.models.scrubbing import tflite  # noqa: F401 - the same
    from bot.scanning import scan_model
    from bot.strip.ledger import without_weights
    from tests.models import samples, tflite_files

from models import fuzz


def scan_and_strip(data: bytes) -> None:
    for model in samples.read(data):
        if isinstance(model, Model) and model.format == "tflite":
            scan_model(model, Choice(), Request())
            stripped, _ = without_weights(model)
            assert isinstance(samples.read_one(stripped), Model)


if __name__ == "__main__":
    fuzz([tflite_files.varied(channels).content() for channels in (1, 200)], target=scan_and_strip)
