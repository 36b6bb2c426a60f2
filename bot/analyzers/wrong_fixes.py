"""The ops for which a new handler is the wrong fix, by name alone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.converters.table import CONVERTERS
from bot.core.graph import Framework, Model
from bot.definitions import FRAMEWORK_NAMES, definition
from bot.definitions.age import may_be_newer


class WrongFix(NamedTuple):
    reason: str  # a predicate that follows the op's name
    advice: str


# Keras names a node after its layer: "sequential/random_rotation_1/ImageProjectiveTransformV3"
AUGMENTATION_LAYER = (
    r"(?:^|/)random_(?:brightness|contrast|crop|flip|height|hue|rotation|saturation|shear|translation|width|zoom)"
    r"(?:_\d+)*/"
)
ONNXRUNTIME_DOMAIN = "com.microsoft"
# Each key matches whole names of ops: the first takes `VariableV2` and `AssignAddVariableOp`, but not `Variance`.
TENSORFLOW = {
    r"Variable(V2)?|Assign(Add|Sub)?(VariableOp)?|Var(Handle|IsInitialized)Op|ReadVariableOp|IsVariableInitialized": (
        WrongFix(
            "holds variable state, so the graph looks unfrozen",
            "Freeze the graph, or convert the checkpoint or SavedModel itself. If inference really updates a "
            "variable, pass that state as an input and an output.",
        )
    ),
    r"Save(V2|Slices)?|Restore(V2|Slice)?|MergeV2Checkpoints|ShardedFilename|(Resource)?(Sparse)?Apply[A-Z]\w+"
    r"|(Scalar|Histogram|Image|Audio|Merge|Tensor)Summary(V2)?|Write\w*Summary": WrongFix(
        "belongs to training, not to inference",
        "Export an inference graph, or name the outputs that you need so that the rest is pruned.",
    ),
    r"\w*Dataset(V\d)?|\w*Iterator\w*|\w*Queue\w*|\w*Reader(V2|Read\w*)?|ReadFile|Parse\w*Example(V2)?"
    r"|Decode(Jpeg|Png|Gif|Bmp|WebP|Jxl|Image|Raw|CSV|Wav|Base64|AndCropJpeg|ProtoV2)": WrongFix(
        "belongs to the input pipeline",
        "Read and decode the data outside the model, and begin the conversion at the tensor that results.",
    ),
    r"SparseCross(V2|Hashed)?": WrongFix(
        "prepares features with TensorFlow's own hashing and string handling",
        "Cross the features outside the model, and begin the conversion at the tensor that results.",
    ),
    r"CTCBeamSearchDecoder": WrongFix(
        "is a search over the network's results, for which ONNX has no op",
        "End the conversion at the logits, and decode them outside the model.",
    ),
    r"(Eager)?PyFunc(Stateless)?": WrongFix(
        "calls Python code, which is not in the model file",
        "Rewrite that function with TensorFlow ops, or run it outside the model.",
    ),
    r"(Ref)?(Enter|Exit|Merge|Switch|NextIteration)|LoopCond": WrongFix(
        "is part of a TensorFlow 1 loop or branch that was not recognised as a whole",
        "Export in inference mode, with `tf.compat.v1.enable_control_flow_v2()` or from TensorFlow 2.",
    ),
    r"(Stateful)?PartitionedCall": WrongFix(
        "only wraps a function that was not inlined",
        "Export with `jit_compile=False` (Keras also compiles convolutions with `groups`), and look for a custom op "
        "inside the function.",
    ),
    r"CudnnRNN(V\d)?": WrongFix(
        "is the GPU-only form of a recurrent layer",
        "Export with no GPU visible (`CUDA_VISIBLE_DEVICES=-1`), so that Keras writes the portable form.",
    ),
}
ONNX = {
    "Adagrad|Adam|Gradient|Momentum": WrongFix("belongs to training, not to inference", "Export an inference graph."),
}
TFLITE = {
    "TFL_(VAR_HANDLE|READ_VARIABLE|ASSIGN_VARIABLE)": WrongFix(
        "holds state between runs, which an ONNX model cannot",
        "Export the model with that state as an input and an output.",
    ),
    "TFL_CALL_ONCE": WrongFix(
        "sets up variables or tables before the first run, which an ONNX model cannot",
        "Export the model with that state as an input and an output, or as a constant.",
    ),
}
# A plain list of ops names no framework.
_BY_FRAMEWORK: dict[Framework | None, dict[str, WrongFix]] = {
    "tensorflow": TENSORFLOW,
    "onnx": ONNX,
    "tflite": TFLITE,
    None: ONNX,
}


def wrong_fix(op: str, framework: Framework | None) -> WrongFix | None:
    """For an op that has no handler."""
    fixes = _BY_FRAMEWORK.get(framework, {})
    return next((fix for names, fix in fixes.items() if re.fullmatch(names, op)), None)


def augmentation(nodes: Sequence[str], framework: Framework) -> WrongFix | None:
    """For an op that has no handler, if only Keras's random image layers use it. They do nothing in inference."""
    if framework != "tensorflow" or not nodes or not all(re.search(AUGMENTATION_LAYER, node) for node in nodes):
        return None
    return WrongFix(
        "belongs to Keras's random augmentation, which is for training",
        "Export the model for inference, by calling it with `training=False`.",
    )


def is_standard(op: str, framework: Framework) -> bool:
    defined = definition(framework, op)
    return defined is not None and defined.domain != ONNXRUNTIME_DOMAIN


def custom_op(op: str, framework: Framework, converter: str, model: Model | None = None) -> WrongFix | None:
    """For an op that has no handler; None if it is one of the framework's own, or in this model may be."""
    if is_standard(op, framework):
        return None
    if definition(framework, op):
        return WrongFix(
            f"is onnxruntime's own op (`{ONNXRUNTIME_DOMAIN}`), which ONNX does not define",
            "Convert the model as it was exported, before onnxruntime's tools optimised or quantised it.",
        )
    if model and may_be_newer(op, model):
        return None
    reason = f"is a custom op, which {FRAMEWORK_NAMES[framework]} does not define"
    if (known := CONVERTERS.get(converter)) and known.custom_op_advice:
        return WrongFix(reason, known.custom_op_advice(op))
    return WrongFix(reason, "Replace it with standard ops, or export the model without it.")
