"""A node of the reporter's ONNX model as the first case of a generated test."""

import json
import sys

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper

from bot.catalog.choice import Choice
from bot.core.examples import InputExample, NodeExample
from bot.core.prepared import Request
from bot.definitions import definition
from bot.drafting.onnx.reported import reported_case
from bot.drafting.reported import UnrepeatableError
from bot.scaffold import plan
from bot.scaffold.examples import examples_in, read_examples, write_examples
from bot.scanning import scan_paths
from tests.support import site_packages

MODEL = """<ir_version: 8, opset_import: ["": 17]>
secret_graph (float[7, batch, 3] secret_input, float[1, batch, 4] secret_state)
=> (float[7, 1, batch, 4] y, float[1, batch, 4] h)
{ y, h = GRU<hidden_size = 4, linear_before_reset = 1>(secret_input, W, R, "", "", secret_state) }"""
MATRIX = InputExample(dtype="float32", shape=(3, 3))


def first_case(planned):
    text = planned.changes[-1].after.decode().partition("with seeded data.\n")[2]
    return " ".join(text.partition("\n    )\n")[0].split())


def test_the_case_has_the_nodes_shapes_and_settings_and_none_of_its_names_or_weights(tmp_path):
    model = onnx.parser.parse_model(MODEL)
    for name, shape in {"W": (1, 12, 3), "R": (1, 12, 4)}.items():
        model.graph.initializer.append(numpy_helper.from_array(np.full(shape, 0.8125, "float32"), name))
    onnx.save(model, tmp_path / "model.onnx")
    source = site_packages("tvm")
    reports = scan_paths([tmp_path / "model.onnx"], Choice(converter="tvm"), Request()).models
    examples = read_examples(write_examples(examples_in(reports)))

    planned = plan("GRU", source, python=sys.executable, examples=examples)

    assert first_case(planned) == (
        'check( [ sample_input("float32", [7, 2, 3], -1, 1), sample_input("float32", [1, 12, 3], -0.5774, 0.5774), '
        'sample_input("float32", [1, 12, 4], -0.5, 0.5), None, None, sample_input("float32", [1, 2, 4], -1, 1), ], '
        '{"hidden_size": 4, "linear_before_reset": 1}, constants=[1, 2], outputs=2, dynamic={0: [1], 5: [1]},'
    )
    assert "secret" not in planned.patch and "0.8125" not in planned.patch
    assert plan("GRU", source, match=planned.match, examples=examples) == planned


def test_a_node_that_onnx_refuses_is_left_out_with_the_reason():
    examples = {"Det": NodeExample(inputs=(MATRIX._replace(shape=(3, 4)),), attrs={})}
    planned = plan("Det", site_packages("tvm"), python=sys.executable, examples=examples)
    assert "refuses it" in planned.test_notes[0] and not first_case(planned)


@pytest.mark.parametrize(
    ("inputs", "attributes"),
    [
        ([MATRIX._replace(dtype='float32", exit())#')], {}),
        ([MATRIX._replace(shape=(3, "exit()"))], {}),
        ([MATRIX._replace(shape=None)], {}),
        ([MATRIX._replace(shape=(1 << 20, 1 << 20))], {}),
        ([MATRIX._replace(shape=(), values=("exit()",))], {}),
        ([MATRIX] * 7, {}),
        ([MATRIX], {"direction": '"); exit() #'}),
        ([MATRIX], {'": exit(), "': 1}),
        ([MATRIX], {"activations": [["Tanh"]]}),
    ],
)
def test_only_checked_literals_become_code(inputs, attributes):
    [example] = read_examples(json.dumps({"GRU": NodeExample(inputs=tuple(inputs), attrs=attributes)})).values()
    with pytest.raises(UnrepeatableError):
        reported_case(definition("onnx", "GRU"), example, ("float32",))
