"""Options that several commands share."""

import argparse
from pathlib import Path

from bot.catalog.choice import Choice
from bot.core.errors import UsageError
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
    tf2onnx = parser.add_argument_group("as for tf2onnx")
    for option, example in {
        "--extra_opset": "DOMAIN:N,...",
        "--custom-ops": "OP,...",
        "--ignore_default": "NODE,...",
        "--use_default": "NODE,...",
    }.items():
        tf2onnx.add_argument(option, type=split_names, default=(), metavar=example)
    onnx2tf = parser.add_argument_group("as for onnx2tf")
    onnx2tf.add_argument("-ois", "--overwrite_input_shape", nargs="+", default=(), metavar="NAME:1,3,224,224")
    onnx2tf.add_argument("-b", "--batch_size", type=int, metavar="N")


def request_from(args: argparse.Namespace) -> Request:
    if args.batch_size is not None and args.batch_size < 1:
        raise UsageError(f"The batch size must be 1 or higher, not {args.batch_size}.")
    return Request(
        opset=args.opset,
        inputs=args.inputs,
        outputs=args.outputs,
        signature=args.signature,
        extra_opsets=args.extra_opset,
        custom_ops=args.custom_ops,
        ignore_default=args.ignore_default,
        use_default=args.use_default,
        input_shapes=tuple(args.overwrite_input_shape),
        batch_size=args.batch_size,
    )
