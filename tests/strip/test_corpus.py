import json

import pytest

from bot import scan
from bot.strip import strip
from tests.support import SHARED, needs_shared


@needs_shared
@pytest.mark.parametrize("folder", ["tf", "tf-public", "onnx", "onnx-public"])
def test_a_stripped_model_has_the_same_findings(folder, tmp_path):
    corpus, copies, different = SHARED / "corpus" / folder, {}, []
    for line in (corpus / "labels.jsonl").read_text().splitlines():
        label = json.loads(line)
        original = corpus / label["file"]
        if original not in copies:
            copies[original] = tmp_path / f"{len(copies)}.zip"
            strip(original, copies[original])
        options = {key: label.get(key) for key in ("converter", "opset", "inputs", "outputs")}
        (before,), (after,) = (scan(path, **options).models for path in (original, copies[original]))
        if after.error or before.to_dict()["findings"] != after.to_dict()["findings"]:
            different.append((label["file"], label["converter"]))
    assert copies
    assert different == []
