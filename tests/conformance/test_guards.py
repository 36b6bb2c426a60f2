from bot.core.registry import Guard, Handler, Location, Registry
from bot.core.source import SourceTree
from conformance.guards import count

PATH = "tf2onnx/onnx_opset/nn.py"
HANDLER = """def handle(node):
    utils.make_sure(
        node.rank == 4, "rank")
    assert node.dtype
    if node.odd:
        raise ValueError
    sys.exit(1)
    return node.value()
"""


def test_each_refusal_in_the_source_is_counted_once(tmp_path):
    (tmp_path / PATH).parent.mkdir(parents=True)
    (tmp_path / PATH).write_text(HANDLER)
    guards = [
        Guard("opset() < 9", Location(PATH, 3)),
        Guard("opset() < 8", Location(PATH, 3)),
        Guard("opset() < 7", Location(PATH, 4), origin="written"),
        Guard("unknown", Location(PATH, 6)),
        Guard("opset() < 6", Location(PATH, 8)),
        Guard("opset() < 5", Location(PATH, 1), origin="written"),
    ]
    handler = Handler("A", Location(PATH, 1), read_guards=lambda: guards)
    assert count(SourceTree(tmp_path), Registry("tf2onnx", None, "tf2onnx", "tensorflow", {"A": (handler,)})) == {
        "In the source": 4,
        "Extracted": 1,
        "Stood in for": 1,
        "Unchecked": 2,
        "Implicit, extracted": 1,
        "Other written rules": 1,
    }
