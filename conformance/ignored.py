"""Confirms each ignored attribute that a scan reports as a fault, by running `optriage reproduce` on a small model.

The model must give wrong numbers as it is, and right ones once it is written as the finding advises.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import onnx

from bot.reproduce import reproduce
from conformance.labelling import interpreter

IMAGE = "float[1,2,6,8] x"
_KERNEL = "float[2,1,3,3] w = {1,2,3,4,5,6,7,8,9,9,8,7,6,5,4,3,2,1}"
_QUANTISED = (
    "float s = {0.05}, uint8 z = {128}, int8[3,2] w = {1,2,3,4,5,6}, int8 wz = {0}, float ws = {0.0746}, "
    "float halved = {0.0373}, int32[2] b = {0,0}"
)
_QGEMM = "q = QuantizeLinear(x, s, z) g = com.microsoft.QGemm{} y = DequantizeLinear(g, s, z)"
_ROI_ALIGN = 'y = RoiAlign<output_height=3, output_width=3, sampling_ratio=2, coordinate_transformation_mode="{}">'
_INFINITE = "large = Mul(x, huge) v = Mul(large, huge)"


class Case(NamedTuple):
    faulty: str  # the nodes
    advised: str
    output: str
    constants: str
    inputs: str = IMAGE

    def save(self, nodes: str, path: Path) -> Path:
        opsets = '"": 19'
        if "com.microsoft" in nodes:
            opsets += ', "com.microsoft": 1'
        graph = f"g ({self.inputs}) => ({self.output} y) <{self.constants}> {{ {nodes} }}"
        onnx.save(onnx.parser.parse_model(f"<ir_version: 9, opset_import: [{opsets}]> {graph}"), path)
        return path


def _one_sign(attribute: str, comparison: str) -> Case:
    return Case(
        faulty=f"{_INFINITE} b = IsInf<{attribute}=0>(v) y = Cast<to=1>(b)",
        advised=f"{_INFINITE} i = IsInf(v) s = {comparison}(v, zero) b = And(i, s) y = Cast<to=1>(b)",
        output="float[1,2,6,8]",
        constants="float huge = {1e38}, float zero = {0}",
    )


CASES = {
    "ConvTranspose.output_shape": Case(
        faulty="y = ConvTranspose<strides=[2,2], output_shape=[11,15]>(x, w)",
        advised="y = ConvTranspose<strides=[2,2], pads=[1,1,1,1]>(x, w)",
        output="float[1,1,11,15]",
        constants=_KERNEL,
    ),
    "Elu.alpha": Case(
        faulty="y = Elu<alpha=0.3>(x)",
        advised="e = Elu(x) m = Mul(e, alpha) p = Greater(x, zero) y = Where(p, x, m)",
        output="float[1,2,6,8]",
        constants="float alpha = {0.3}, float zero = {0}",
    ),
    "IsInf.detect_negative": _one_sign("detect_negative", "Greater"),
    "IsInf.detect_positive": _one_sign("detect_positive", "Less"),
    "Mod.fmod": Case(
        faulty="y = Mod<fmod=1>(x, d)",
        advised="a = Abs(x) m = Mod<fmod=1>(a, d) s = Sign(x) y = Mul(s, m)",
        output="float[2,9]",
        constants="float d = {0.7}",
        inputs="float[2,9] x",
    ),
    "QGemm.alpha": Case(
        faulty=_QGEMM.format("<alpha=0.5>(q, s, z, w, ws, wz, b, s, z)"),
        advised=_QGEMM.format("(q, s, z, w, halved, wz, b, s, z)"),
        output="float[2,2]",
        constants=_QUANTISED,
        inputs="float[2,3] x",
    ),
    "Resize.antialias": Case(
        faulty='y = Resize<mode="linear", antialias=1>(x, , , sizes)',
        advised='y = Resize<mode="linear">(x, , , sizes)',
        output="float[1,2,3,3]",
        constants="int64[4] sizes = {1,2,3,3}",
    ),
    "Resize.axes": Case(
        faulty='y = Resize<mode="linear", axes=[3,2]>(x, , , falling)',
        advised='y = Resize<mode="linear", axes=[2,3]>(x, , , rising)',
        output="float[1,2,5,4]",
        constants="int64[2] falling = {4,5}, int64[2] rising = {5,4}",
    ),
    "Resize.keep_aspect_ratio_policy": Case(
        faulty='y = Resize<mode="linear", keep_aspect_ratio_policy="not_smaller">(x, , , bounds)',
        advised='y = Resize<mode="linear">(x, , , sizes)',
        output="float[1,2,6,8]",
        constants="int64[4] bounds = {1,2,3,4}, int64[4] sizes = {1,2,6,8}",
    ),
    "RoiAlign.coordinate_transformation_mode": Case(
        faulty=_ROI_ALIGN.format("half_pixel") + "(x, boxes, image)",
        advised=_ROI_ALIGN.format("output_half_pixel") + "(x, moved, image)",
        output="float[1,2,3,3]",
        constants="int64[1] image = {0}, float[1,4] boxes = {1,1,5,4}, float[1,4] moved = {0.5,0.5,4.5,3.5}",
    ),
    "ScatterND.reduction": Case(
        faulty='y = ScatterND<reduction="add">(x, row, u)',
        advised="old = GatherND(x, row) new = Add(old, u) y = ScatterND(x, row, new)",
        output="float[4,3]",
        constants="int64[1,1] row = {1}, float[1,3] u = {1,2,3}",
        inputs="float[4,3] x",
    ),
}
# By environment, the attributes that its converter ignores.
CONFIRMED = {
    "onnx2tf-1": ("Mod.fmod", "ScatterND.reduction"),
    "onnx2tf-2": (
        *("ConvTranspose.output_shape", "Elu.alpha", "QGemm.alpha", "Resize.antialias", "Resize.axes"),
        *("Resize.keep_aspect_ratio_policy", "RoiAlign.coordinate_transformation_mode"),
    ),
    "tvm": (
        *("ConvTranspose.output_shape", "IsInf.detect_negative", "IsInf.detect_positive", "Resize.antialias"),
        "Resize.keep_aspect_ratio_policy",
    ),
}


def outcome(environment: str, model: Path) -> str:
    found = reproduce(model, python=interpreter(environment), output=model.with_suffix(""), quick=True, trust=True)
    return found.outcome


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.ignored", description=__doc__)
    parser.add_argument("--converter", action="append", choices=CONFIRMED, help="default: all")
    is_sound = True
    for environment in parser.parse_args().converter or CONFIRMED:
        for name in CONFIRMED[environment]:
            case = CASES[name]
            with tempfile.TemporaryDirectory() as folder:
                faulty = outcome(environment, case.save(case.faulty, Path(folder, "faulty.onnx")))
                advised = outcome(environment, case.save(case.advised, Path(folder, "advised.onnx")))
            print(f"{environment} {name}: {faulty}; as advised: {advised}", flush=True)
            is_sound &= (faulty, advised) == ("differs", "matches")
    return int(not is_sound)


if __name__ == "__main__":
    raise SystemExit(main())
