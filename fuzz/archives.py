"""Fuzz the archive readers: python fuzz/archives.py -max_total_time=600"""

import gzip
import zipfile

import atheris

with atheris.instrument_imports(include=["tarfile"]):
    import tarfile  # noqa: F401 - its branches guide the fuzzer

from models import fuzz, samples


def seeds() -> list[bytes]:
    members = {"a/model.onnx": samples.binary("onnx"), "long" * 30: samples.binary("graphdef"), "log.txt": b"log"}
    stored = samples.zipped(members, zipfile.ZIP_STORED)
    return [
        stored,
        samples.zipped(members),
        samples.zipped({"inner.zip": stored}, zipfile.ZIP_STORED),
        samples.tarred({"inner.zip": stored}, ""),
        *(samples.tarred(members, compression) for compression in ("", "gz", "bz2", "xz")),
        gzip.compress(samples.binary("saved_model"), compresslevel=0),
    ]


if __name__ == "__main__":
    fuzz(seeds())
