"""Count the places where each converter's handlers refuse a node, and how many of them optriage checks."""

import argparse
import ast
from collections.abc import Iterator
from pathlib import Path

from bot.catalog.choice import Choice, locate, parse_requirement
from bot.catalog.releases import release_source
from bot.conditions import is_kernel_check, is_readable
from bot.core.registry import Location, Registry
from bot.core.source import SourceTree
from conformance.scoring import print_header, print_row
from conformance.suite import SIZES, site_packages

KERAS2ONNX = "keras2onnx==1.7.0"
HANDLER_FILES = {
    "tf2onnx": ("tf2onnx/onnx_opset/*.py", "tf2onnx/custom_opsets/onnx_ml.py"),
    "flatbuffer_direct": ("onnx2tf/tflite_builder/op_registry.py", "onnx2tf/tflite_builder/op_*/*.py"),
    "tf_converter": ("onnx2tf/ops/[A-Z]*.py",),
    "relax": ("tvm/relax/frontend/onnx/onnx_frontend.py", "python/tvm/relax/frontend/onnx/onnx_frontend.py"),
    "relay": ("python/tvm/relay/frontend/tensorflow*ops.py",),
    "keras2onnx": ("keras2onnx/_builtin.py", "keras2onnx/_tf_ops.py"),
}
COLUMNS = ("In the source", "Extracted", "Stood in for", "Unchecked", "Implicit, extracted", "Other written rules")


def refusal_sites(source: SourceTree, backend: str) -> Iterator[set[Location]]:
    """The lines of each `raise`, `assert`, exit and `make_sure`. The extractor has no part in finding them."""
    for path in (path for pattern in HANDLER_FILES[backend] for path in source.glob(pattern)):
        for node in ast.walk(source.parse(path)):
            if isinstance(node, ast.Raise | ast.Assert) or (
                isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("make_sure", "sys.exit"))
            ):
                yield {Location(path, line) for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def count(source: SourceTree, registry: Registry) -> dict[str, int]:
    handlers = (handler for versions in registry.handlers.values() for handler in versions)
    guards = [guard for handler in handlers for guard in handler.guards if is_readable(guard)]
    extracted = {guard.source for guard in guards if guard.origin == "extracted" and not is_kernel_check(guard)}
    written = {(guard.source, guard.message) for guard in guards if guard.origin == "written"}
    sites = list(refusal_sites(source, registry.backend))
    lines, stood_in = set[Location]().union(*sites), {place for place, _ in written}
    read = sum(bool(site & extracted) for site in sites)
    replaced = sum(bool(site & stood_in and not site & extracted) for site in sites)
    others = sum(place not in lines for place, _ in written)
    figures = len(sites), read, replaced, len(sites) - read - replaced, len(extracted - lines), others
    return dict(zip(COLUMNS, figures, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m conformance.guards", description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, metavar="DIR", help="checkouts, beside the installed releases")
    converter, version = parse_requirement(KERAS2ONNX)
    environments = [name for name in SIZES if name != "tflite"]  # that suite runs in the environment of tf2onnx
    folders = [*map(site_packages, environments), release_source(converter, str(version)), *parser.parse_args().sources]
    print_header("Registry", *COLUMNS)
    for folder in folders:
        source = SourceTree(locate(folder)[1])
        for registry in Choice(source=folder).registries():
            print_row(f"{registry.label}, `{registry.backend}`", *map(str, count(source, registry).values()))


if __name__ == "__main__":
    main()
