"""One conversion and one run, as a user would write them: `python plain.py CONVERTER MODEL DATA.npz`."""

import shutil
import sys

import numpy as np

converter, model, data = sys.argv[1:]
feeds = dict(np.load(data))

if converter == "tvm":
    import onnx
    import tvm
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    module = relax.transform.LegalizeOps()(relax.transform.DecomposeOpsForInference()(from_onnx(onnx.load(model))))
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
    machine["main"](*map(tvm.runtime.tensor, feeds.values()))
elif converter == "tf2onnx":
    import onnxruntime
    from tf2onnx import convert

    sys.argv[1:] = ["--keras", model, "--output", "model.onnx"]
    convert.main()
    session = onnxruntime.InferenceSession("model.onnx")
    session.run(None, {given.name: fed for given, fed in zip(session.get_inputs(), feeds.values(), strict=True)})
else:
    import onnx2tf
    from ai_edge_litert.interpreter import Interpreter

    onnx2tf.convert(shutil.copy(model, "model.onnx"))
    interpreter = Interpreter("saved_model/model_float32.tflite")
    for details in interpreter.get_input_details():
        interpreter.resize_tensor_input(details["index"], feeds[details["name"]].shape)
    interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        interpreter.set_tensor(details["index"], feeds[details["name"]].astype(details["dtype"]))
    interpreter.invoke()
