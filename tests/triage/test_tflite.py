from tests.models.tflite_files import LiteFile
from tests.triage.support import banner, missing, serving, triage


def test_a_linked_file_is_scanned_without_fetching_its_weights():
    main = LiteFile().subgraph()
    shifted = main.op(
        "MAXIMUM", [main.input("x", [1]), main.constant("weights", range(5_000_000), "float32")], [5_000_000]
    )
    file = main.returns(main.op("GELU", [shifted], [5_000_000]))
    with serving() as server:
        server.routes["/model.tflite"] = file.content()
        decision = triage(f"{server.url}/model.tflite", offline=False, server_url=server.url)
    assert "**1 blocker in `model.tflite`**" in decision.reply
    assert "| `TFL_GELU` |" in decision.reply
    assert server.sent < 1_000_000


def test_an_op_in_a_log_is_judged_like_any_other():
    assert "`TFL_GELU` has no handler" in triage(missing("TFL_GELU")).reply
    assert "has had a handler since tf2onnx 1.14.0" in triage(banner("1.9.3", 13) + missing("TFL_ATAN2")).reply


def test_a_custom_op_in_a_log_is_called_custom():
    decision = triage(missing("TFL_MaxUnpooling2D"))
    assert "is a custom op, which TensorFlow Lite does not define" in decision.reply
    assert decision.labels == ("custom-op",)
