"""Regenerate bot/definitions/onnxruntime.tsv from the CPU kernels of the installed onnxruntime."""

import json
from collections import defaultdict

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_opkernel_def
from snapshot_definitions import onnx_dtype, write_snapshot

if __name__ == "__main__":
    kernels = defaultdict(set)
    for kernel in get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and kernel.domain == "":
            types = {
                name: " ".join(sorted({*map(onnx_dtype, types)})) for name, types in kernel.type_constraints.items()
            }
            kernels[kernel.op_name].add(
                json.dumps([*kernel.version_range, types], separators=(",", ":"), sort_keys=True)
            )
    lines = [f"{op}\t[{','.join(sorted(kernels[op]))}]\n" for op in sorted(kernels)]
    write_snapshot("onnxruntime", f"onnxruntime {onnxruntime.__version__}", lines)
