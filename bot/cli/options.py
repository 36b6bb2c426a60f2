"""Options that several commands share."""

import argparse
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.prepared import Request, split_names


def add_converter_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--converter", metavar="NAME[==VERSION]", help="a release; without a version, the latest known")
    group.add_argument("--source", metavar="DIR", type=Path, help="a checkout, or an installed package's parent folder")
    group.add_argument("--registry", metavar="FILE", type=Path, help="a registry as JSON, or one op name a line")
    parser.add_argument("--backend", help="one of the converter's registries (default: the one it would use)")


def choice_from(args: argparse.Namespace) -> Choice:
    return Choice(args.converter, args.source, args.registry, args.backend)


def add_request_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--opset", type=int, metavar="N", help="the ONNX opset to target (default: the converter's)")
    parser.add_argument("--inputs", type=split_names, default=(), metavar="A,B", help="where the graph begins")
    parser.add_argument("--outputs", type=split_names, default=(), metavar="C,D", help="where it ends")
    parser.add_argument("--signature", "--signature_def", metavar="KEY", help="the SavedModel signature to convert")


def request_from(args: argparse.Namespace) -> Request:
    return Request(args.opset, args.inputs, args.outputs, args.signature)
