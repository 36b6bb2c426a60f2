"""The cases that need other releases than the tests install. scripts/provoke_known_errors.py runs them."""

from typing import NamedTuple


class Setup(NamedTuple):
    """One of the tests' environments with these packages laid over it, or else a new one with these alone."""

    base: str | None = None
    packages: str = ""
    python: str = "3.11"


class Step(NamedTuple):
    setup: Setup
    function: str  # of cases/older.py


class Case(NamedTuple):
    converter: str
    entry: str
    provoke: Step
    remedies: tuple[Step, ...]


def case(converter, entry, function, broken, *mended):
    """Each of `mended` is a step, or a setup in which the same function works."""
    remedies = [each if isinstance(each, Step) else Step(setup=each, function=function) for each in mended]
    return Case(converter=converter, entry=entry, provoke=Step(broken, function), remedies=tuple(remedies))


def tf2onnx(packages=""):
    return Setup(base="tf2onnx", packages=packages)


def onnx2tf(packages=""):
    return Setup(base="onnx2tf-1", packages=packages)


def keras2onnx(packages):
    common = "onnx==1.8.1 onnxconverter-common==1.7.0 onnxruntime==1.8.1 protobuf==3.20.3"
    return Setup(packages=f"{packages} {common}", python="3.8")


NUMPY_1 = "numpy==1.26.4 ml_dtypes==0.5.1"
TF2ONNX_16 = tf2onnx(f"tf2onnx==1.16.1 keras==3.4.1 {NUMPY_1}")
KERAS2ONNX = keras2onnx("keras2onnx==1.7.0 tensorflow-cpu==2.2.3")
WITH_STANDALONE_KERAS = keras2onnx("keras2onnx==1.7.0 tensorflow-cpu==2.2.3 keras==2.3.1")
KERAS2ONNX_ON_2_4 = keras2onnx("keras2onnx==1.7.0 tensorflow-cpu==2.4.4 tf2onnx==1.9.3")
ONNX2TF_22 = onnx2tf("onnx2tf==1.22.3 onnx==1.16.1")
ONNXRUNTIME_16 = tf2onnx(f"onnxruntime==1.16.0 {NUMPY_1}")

# fmt: off
CASES = (
    case("tf2onnx", "keras-3-output-names", "convert_sequential",
         TF2ONNX_16, Step(TF2ONNX_16, "follow_with_sequential")),
    case("tf2onnx", "keras-3-save-spec", "convert_functional",
         TF2ONNX_16, tf2onnx(), Step(TF2ONNX_16, "follow_with_functional")),
    case("tf2onnx", "keras-option-on-keras-3", "convert_keras_file",
         TF2ONNX_16, Step(TF2ONNX_16, "follow_with_functional")),
    case("tf2onnx", "keras-loss-not-found", "load_compiled_model",
         TF2ONNX_16, Step(TF2ONNX_16, "follow_with_functional")),
    case("tf2onnx", "protobuf-pinned", "resolve_with_newer_protobuf",
         Setup(packages="pip tf2onnx==1.16.1"), Setup(packages="pip tf2onnx==1.17.0")),
    case("tf2onnx", "numpy-2", "convert_saved_model", tf2onnx("tf2onnx==1.16.1"), tf2onnx(), TF2ONNX_16),
    case("tf2onnx", "numpy-aliases", "convert_saved_model", tf2onnx("tf2onnx==1.8.4"), tf2onnx()),
    case("tf2onnx", "func-graph-captures", "convert_saved_model", tf2onnx(f"tf2onnx==1.14.0 {NUMPY_1}"), tf2onnx()),
    case("tf2onnx", "made-for-tensorflow-1", "convert_saved_model",
         keras2onnx("keras2onnx==1.5.1 tensorflow-cpu==2.2.3 tf2onnx==1.5.6"), tf2onnx()),
    case("tf2onnx", "tf2onnx-not-installed", "start_tf2onnx", Setup(packages="onnx==1.16.1"), tf2onnx()),
    case("tf2onnx", "tensorflow-not-installed", "start_tf2onnx", Setup(packages="tf2onnx==1.17.0"), tf2onnx()),
    case("tf2onnx", "ort-providers-required", "open_without_providers",
         ONNXRUNTIME_16, Step(ONNXRUNTIME_16, "follow_to_a_session")),
    case("tf2onnx", "ort-string-ops", "open_string_model",
         tf2onnx(), Step(tf2onnx("onnxruntime-extensions"), "follow_to_a_session")),
    case("tf2onnx", "protobuf-too-new", "import_onnx",
         Setup(packages="onnx==1.8.1 protobuf==4.25.5", python="3.8"), KERAS2ONNX),
    case("tf2onnx", "protobuf-too-old", "import_onnx",
         Setup(base="tvm", packages="protobuf==3.20.3"), Setup(base="tvm")),
    case("tf2onnx", "built-for-numpy-1", "run_onnxruntime",
         tf2onnx("onnxruntime==1.16.0"), ONNXRUNTIME_16, tf2onnx()),
    case("onnx2tf", "ml-dtypes-too-old", "import_onnx",
         onnx2tf("ml_dtypes==0.4.1"), onnx2tf("ml_dtypes==0.4.1 onnx==1.18.0")),
    case("onnx2tf", "dependencies-missing", "convert_convolution",
         Setup(base="tf2onnx", packages="onnx2tf==1.28.3"), onnx2tf()),
    case("onnx2tf", "keras-3-tensor", "convert_convolution", onnx2tf("onnx2tf==1.17.5 onnx==1.16.1"), onnx2tf()),
    case("onnx2tf", "graphsurgeon-and-newer-onnx", "convert_convolution", onnx2tf("onnx==1.20.1"), onnx2tf()),
    case("onnx2tf", "conv-without-kernel-shape", "convert_without_kernel_shape",
         onnx2tf("onnx2tf==1.28.3"), Step(onnx2tf("onnx2tf==1.28.3"), "follow_and_convert"), onnx2tf()),
    case("onnx2tf", "litert-flex-erf", "convert_erf",
         onnx2tf("onnx2tf==1.28.3"), Step(onnx2tf("onnx2tf==1.28.3"), "follow_without_flex")),
    case("onnx2tf", "grouped-convolution-in-saved-model", "convert_grouped_convolution",
         ONNX2TF_22, Step(ONNX2TF_22, "convert_ungrouped"), onnx2tf()),
    case("tvm", "ffi-not-installed", "import_tvm",
         Setup(base="onnx2tf-1", packages="apache-tvm==0.27.0.post1"), Setup(base="tvm")),
    case("tvm", "onnx-mapping-removed", "import_onnx_mapping",
         Setup(base="tvm"), Setup(base="tvm", packages="onnx==1.18.0")),
    case("keras2onnx", "tensorflow-too-new", "keras2onnx_convert",
         KERAS2ONNX_ON_2_4, Step(KERAS2ONNX_ON_2_4, "keras2onnx_follow")),
    case("keras2onnx", "made-for-tensorflow-1", "keras2onnx_convert",
         keras2onnx("keras2onnx==1.5.1 tensorflow-cpu==2.2.3 tf2onnx==1.5.6"), KERAS2ONNX),
    case("keras2onnx", "keras-model-saved-as-onnx", "keras2onnx_save_keras_model",
         KERAS2ONNX, Step(KERAS2ONNX, "keras2onnx_follow")),
    case("keras2onnx", "standalone-keras-assumed", "keras2onnx_on_standalone_keras",
         WITH_STANDALONE_KERAS, Step(WITH_STANDALONE_KERAS, "keras2onnx_follow_and_convert")),
    case("keras2onnx", "opset-too-high", "keras2onnx_high_opset", KERAS2ONNX, Step(KERAS2ONNX, "keras2onnx_follow")),
)
# fmt: on
