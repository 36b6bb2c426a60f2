"""TVM's Relax frontend."""

import sys

import numpy as np
import onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from tests.known_errors.cases.harness import failing, follow
from tests.known_errors.cases.onnx_models import expected, sample, save_model

DATA = sample((1, 4, 6))


def dense():
    return save_model("(float[1,4,6] input) => (float[1,4,2] y) { y = MatMul(input, w) }", {"w": (6, 2)})


def machine_for(mod, target="llvm"):
    return relax.VirtualMachine(tvm.compile(mod, target=target), tvm.cpu())


def assert_same(machine, *parameters):
    result = machine["main"](tvm.runtime.tensor(DATA), *parameters)
    np.testing.assert_allclose(result.numpy(), expected(DATA), atol=1e-5)


def onnx_frontend_not_imported():
    del relax.frontend.onnx, sys.modules["tvm.relax.frontend.onnx"]  # undoes this file's own import
    with failing():
        relax.frontend.onnx.from_onnx(dense())
    with failing():
        relax.frontend.from_onnx(dense())
    assert_same(machine_for(follow()["from_onnx"](dense())))


def relay_removed():
    dense()
    for line in ("from tvm import relay", "import tvm.relay", "from tvm.contrib import graph_executor"):
        with failing():
            exec(line)
    assert_same(follow()["machine"])


def ndarray_renamed():
    with failing():
        tvm.nd.array(DATA)
    assert (follow(tvm=tvm, data=DATA)["tensor"].numpy() == DATA).all()


def importer_returns_a_module():
    model = dense()
    with failing():
        mod, params = from_onnx(model)  # noqa: RUF059
    names = follow(model=model, relax=relax, from_onnx=from_onnx)
    assert_same(machine_for(names["mod"]), *names["params"]["main"])


def importer_given_a_path():
    dense()
    with failing():
        from_onnx("model.onnx")
    assert_same(machine_for(follow(onnx=onnx, from_onnx=from_onnx)["mod"]))


def target_string():
    with failing():
        tvm.target.Target("llvm -mcpu=generic")
    assert_same(machine_for(from_onnx(dense()), follow(tvm=tvm)["target"]))


def shape_lost():
    """The halving is how PyTorch exports `chunk`."""
    model = save_model(
        """(float[batch,4,6] input) => (float[batch,2,5] y)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}> {
            shape = Shape(input)
            channels = Gather(shape, one)
            half = Div(channels, two)
            end = Mul(half, one)
            part = Slice(input, zero, end, one)
            y = MaxPool <kernel_shape = [2]> (part) }"""
    )
    with failing():
        from_onnx(model)
    follow()
    assert_same(machine_for(from_onnx(onnx.load("folded.onnx"))))


def symbolic_size():
    model = save_model("(float[1,4,n] input) => (float[1,4,n] y) { y = Hardmax(input) }")
    with failing():
        from_onnx(model)
    assert_same(machine_for(follow(model=model, from_onnx=from_onnx)["mod"]))


def reshape_to_run_time_shape():
    with failing():
        from_onnx(save_model("(float[1,4,6] input, int64[2] to) => (float[a,b] y) { y = Reshape(input, to) }"))
    model = save_model("(float[n,4,6] input) => (float[a,8] y) <int64[2] to = {-1, 8}> { y = Reshape(input, to) }")
    assert_same(machine_for(from_onnx(model)))


def input_does_not_fit():
    machine = machine_for(from_onnx(dense()))
    for data in (DATA.astype("float64"), DATA[0], DATA[:, :2]):
        with failing():
            machine["main"](tvm.runtime.tensor(data))
    assert_same(machine)


def modules_moved():
    for name in ("tir", "dlight", "meta_schedule"):
        with failing():
            exec(f"from tvm import {name}")
    names = follow()
    assert names["tirx"].PrimFunc and names["s_tir"].Schedule and names["dlight"].ApplyDefaultSchedule


def parameters_not_passed():
    mod, params = relax.frontend.detach_params(from_onnx(dense(), keep_params_in_input=True))
    machine = machine_for(mod)
    with failing():
        assert_same(machine)
    result = follow(machine=machine, data=tvm.runtime.tensor(DATA), params=params)["result"]
    np.testing.assert_allclose(result.numpy(), expected(DATA), atol=1e-5)


def op_not_lowered():
    graph = "(float[a,b,c] input) => (float[a,b,c] y) { y = InstanceNormalization(input, w, w) }"
    model = save_model(graph, {"w": (4,)})
    with failing():
        machine_for(from_onnx(model))
    assert_same(machine_for(follow(model=model, from_onnx=from_onnx)["mod"]))
