"""No pattern is slower than linear: four times the text may not cost much more than four times the work."""

import time

import pytest

from bot.converters.choice import Choice
from bot.templates import prose
from bot.threads.commands import scaffold_command
from bot.threads.reading import read_thread
from bot.threads.thread import Post, Thread

REGISTRIES = [
    registry for name in ("tf2onnx", "onnx2tf", "tvm", "keras2onnx") for registry in Choice(name).registries()
]
REPEATED = [
    *("a", "A", "Aa", "1", "1.", "a.", " ", "\n", "`", "` ``", "```\n", "> ", "- ", "[", "(", "<!--", "<pre>", "&#1"),
    *(
        "\x1b[1",
        "http://(",
        "https://a/",
        "Erf, ",
        "Support for ",
        "ERROR: ",
        "Error: A ",
        "tf2onnx version ",
        "opset ",
    ),
    *("Tensorflow op [a: ", "Unsupported ops: Counter({'a': 1, ", "Failed to convert node a ", "OP=Erf\nName=a\n"),
    *("onnx_op_type: Abs onnx_op_name: ", "onnx2tf/ops/If.py make_node ", "op=A node=a ", "tf.op node a ", "results "),
    *("operators are not supported for frontend ONNX: A, ", "Invalid: of operator ", "NotImplementedError: Abs "),
]


def cpu_seconds(text):
    start = time.process_time()
    read_thread(Thread(text[:256], (Post(f"/triage --inputs {text}"),)), REGISTRIES)
    scaffold_command(f"/scaffold\n{text}")
    prose(text)
    return time.process_time() - start


@pytest.mark.parametrize("unit", REPEATED)
def test_a_body_of_65536_characters(unit):
    text = (unit * 65_536)[:65_536]
    assert any(cpu_seconds(text) < 8 * cpu_seconds(text[:16_384]) + 0.05 for _ in range(3))
