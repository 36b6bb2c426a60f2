"""The code of the Relax importer that its pipeline restates."""

from bot.conditions.written import WrittenStage


def stages(path: str) -> list[WrittenStage]:
    """`path` is the frontend's, which lies in another folder in a checkout than in a wheel."""
    return [
        WrittenStage("choice of a handler by opset", path, "def get_converter(", {"0.27.0.post1": "b00c21315988"}),
        WrittenStage("reading of the inputs' shapes", path, "def get_info(", {"0.27.0.post1": "a106df50454a"}),
        WrittenStage("reading of attributes", path, "def _parse_attr(", {"0.27.0.post1": "27da3a3ea3d6"}),
        WrittenStage(
            "check for symbolic shapes", path, "not in shape_compatible_ops", {"0.27.0.post1": "305708fd9cf3"}
        ),
    ]
