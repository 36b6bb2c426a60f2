"""Check that reading a thread takes linear time, on bodies of GitHub's largest size built to make patterns backtrack.

    python benchmarks/linear_text.py

Exits with 1 if four times the text costs more than eight times the CPU time; a quadratic pattern costs sixteen.
"""

import sys
import time

from bot.catalog.choice import Choice
from bot.templates import prose
from bot.threads.commands import scaffold_command
from bot.threads.reading import read_thread
from bot.threads.thread import Post, Thread

REGISTRIES = [
    registry for name in ("tf2onnx", "onnx2tf", "tvm", "keras2onnx") for registry in Choice(name).registries()
]
REPEATED = [
    *(
        "a/",
        "onnx2tf -i ",
        "tf2onnx.convert -",
        " -ois a:1",
        "ValueError:\n",
        "/tf2onnx/",
        "```\nnot ",
        "New Operator\n",
    ),
    "ValueError: TopK k must be a constant\n",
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
    *("- [x] ", "- [ ] Erf\n", 'pass1 convert failed for name: "', "https://a/archive/", "after export Erf "),
    *("missing:\n- Erf\n", "`ERROR ", "error when loading Erf ", "No Op registered for Abs with domain_version "),
]


def cpu_seconds(text):
    start = time.process_time()
    read_thread(Thread(text[:256], (Post(f"/triage --inputs {text}"),)), REGISTRIES)
    scaffold_command(f"/scaffold\n{text}")
    prose(text)
    return time.process_time() - start


def main():
    cpu_seconds("Erf")
    worst_ratio = worst_seconds = 0.0
    for unit in REPEATED:
        text = (unit * 65_536)[:65_536]
        short, full = (min(cpu_seconds(text[:size]) for _ in range(2)) for size in (16_384, 65_536))
        print(f"{full:6.2f} s {full / short:5.1f}x  {unit!r}")
        worst_ratio, worst_seconds = max(worst_ratio, full / short), max(worst_seconds, full)
    print(f"At worst {worst_seconds:.2f} s, and {worst_ratio:.1f} times the time of a quarter of the text.")
    return worst_ratio > 8


if __name__ == "__main__":
    sys.exit(main())
