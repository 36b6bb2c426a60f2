"""The files of known errors that belong to no one converter."""

from pathlib import Path

LIBRARY_ERRORS = Path(__file__).with_name("libraries.toml")
ONNXRUNTIME_ERRORS = Path(__file__).with_name("onnxruntime.toml")
