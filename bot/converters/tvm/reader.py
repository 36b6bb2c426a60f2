"""Finds TVM's frontends in a source tree."""

import re

from bot.converters.tvm import PREFIXES, RELAX_FRONTEND, RELAY_FRONTEND
from bot.converters.tvm.relax.reader import read_relax
from bot.converters.tvm.relay.reader import read_relay
from bot.core.errors import RegistryError
from bot.core.registry import Registry
from bot.core.source import SourceTree

VERSION_FILES = ("tvm/_version.py", "tvm/libinfo.py", "tvm/_ffi/libinfo.py")
_VERSION = re.compile(r"^__version__ = (?:version = )?['\"]([^'\"]+)", re.MULTILINE)  # __version__ = version = '0.27.0'


def read_registries(source: SourceTree, version: str | None = None) -> tuple[Registry, ...]:
    registries = tuple(
        read(source, prefix + path, version or _version(source, prefix))
        for path, read in ((RELAX_FRONTEND, read_relax), (RELAY_FRONTEND, read_relay))
        for prefix in PREFIXES
        if source.exists(prefix + path)
    )
    if not registries:
        raise RegistryError("This TVM source has neither the Relax ONNX frontend nor the Relay TensorFlow frontend.")
    return registries


def _version(source: SourceTree, prefix: str) -> str | None:
    texts = (source.text(prefix + path) for path in VERSION_FILES if source.exists(prefix + path))
    if stated := _VERSION.search("\n".join(texts)):
        return stated[1]
    return None
