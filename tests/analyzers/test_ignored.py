"""Attributes that a handler never reads. `python -m conformance.ignored` confirms all; one is confirmed here."""

import json

import onnx
import pytest

from bot import scan
from bot.catalog.choice import Choice
from bot.catalog.registry_file import from_json, to_json
from bot.converters.tvm import RELAX_FRONTEND
from bot.explain import explain
from bot.templates import render
from conformance.ignored import CASES, CONFIRMED, outcome
from tests.converters.tvm.frontends import relax_checkout
from tests.support import site_packages

CHOICES = {
    "onnx2tf-1": {"converter": "onnx2tf", "backend": "tf_converter"},
    "onnx2tf-2": {"converter": "onnx2tf"},
    "tvm": {"converter": "tvm"},
}


def ignored(path, **options):
    report = scan(path, **options).models[0]
    assert report.verdict == "clear"
    return [(finding.op, finding.status) for finding in report.findings if finding.kind == "ignored"]


def faulty(name, folder):
    return CASES[name].save(CASES[name].faulty, folder / "faulty.onnx")


@pytest.mark.parametrize("environment", CONFIRMED)
def test_just_the_attributes_that_have_a_case_are_called_confirmed(environment):
    registry = Choice(**CHOICES[environment]).registry()
    handlers = [handler for versions in registry.handlers.values() for handler in versions]
    confirmed = {f"{h.op}.{attribute.name}" for h in handlers for attribute in h.ignored if attribute.is_confirmed}
    assert confirmed == set(CONFIRMED[environment])


@pytest.mark.parametrize(("environment", "name"), [(key, name) for key in CONFIRMED for name in CONFIRMED[key]])
def test_the_faulty_model_is_warned_of_and_the_advised_one_is_not(environment, name, tmp_path):
    assert ignored(faulty(name, tmp_path), **CHOICES[environment]) == [(name.partition(".")[0], "violated")]
    if name != "Mod.fmod":  # floats always need that attribute; the advice only keeps their signs from mattering
        assert ignored(CASES[name].save(CASES[name].advised, tmp_path / "advised.onnx"), **CHOICES[environment]) == []


def test_the_real_converter_gives_wrong_numbers(tmp_path):
    assert outcome("tvm", faulty("IsInf.detect_negative", tmp_path)) == "differs"


@pytest.mark.parametrize(("opset", "expected"), [(15, []), (16, [("RoiAlign", "violated")])])
def test_a_default_that_the_handler_does_not_follow_counts_too(opset, expected, tmp_path):
    graph = "g (float[1,2,6,8] x, float[1,4] r) => (float[1,2,1,1] y) <int64[1] i = {0}> { y = RoiAlign(x, r, i) }"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> {graph}'), tmp_path / "m.onnx")
    assert ignored(tmp_path / "m.onnx", converter="onnx2tf") == expected


def test_the_source_decides_and_what_was_never_confirmed_is_unchecked(tmp_path):
    text = (site_packages("tvm") / RELAX_FRONTEND).read_text()
    text = text.replace(
        "class IsInf(OnnxOpConverter):\n", 'class IsInf(OnnxOpConverter):\n    key = "detect_negative"\n'
    )
    text = text.replace('attr.get("alpha", 1.0)', "1.0")
    source = relax_checkout(tmp_path, text)
    assert ignored(faulty("IsInf.detect_negative", tmp_path), source=source) == []
    assert ignored(faulty("Elu.alpha", tmp_path), source=source) == [("Elu", "unchecked")]


def test_reports_and_registry_files_carry_it(tmp_path):
    report = scan(faulty("Elu.alpha", tmp_path), converter="onnx2tf")
    text = render("report.md.j2", report=report)
    assert "but 1 ignored attribute" in text
    assert "ignores attribute `alpha`" in text
    assert "fails when" not in text
    registry = Choice("tvm").registry()
    stored = from_json(to_json(registry))
    assert stored.handler("IsInf").ignored == registry.handler("IsInf").ignored
    explained = json.loads(json.dumps(explain("IsInf", stored).to_dict()))
    assert [attribute["name"] for attribute in explained["ignored"]] == ["detect_negative", "detect_positive"]
