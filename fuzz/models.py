"""Fuzz the model readers and `strip`: python fuzz/models.py -max_total_time=600"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))

with atheris.instrument_imports(include=["bot"]):
    from bot.models import onnx, tensorflow
    from bot.models.graph import Model
    from bot.strip.scrub import Scrubber
    from tests.models import samples


def read_and_strip(data: bytes) -> None:
    results = samples.read(data)
    assert results
    for model in results:
        if isinstance(model, Model):
            (onnx if model.framework == "onnx" else tensorflow).inference_bytes(model)
            Scrubber(model).run()
        else:
            assert model.error


def seeds() -> list[bytes]:
    weights = samples.message("onnx")
    weights.graph.initializer.add(name="large", data_type=1, dims=[600], raw_data=bytes(2400))
    texts = [text.encode() for text in samples.TEXTS.values()]
    return [*texts, *map(samples.binary, samples.TEXTS), weights.SerializeToString()]


def fuzz(inputs: list[bytes]) -> None:
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(inputs):
            Path(corpus, str(index)).write_bytes(seed)
        atheris.Setup([sys.argv[0], "-timeout=20", *sys.argv[1:], corpus], read_and_strip)
        atheris.Fuzz()


if __name__ == "__main__":
    fuzz(seeds())
