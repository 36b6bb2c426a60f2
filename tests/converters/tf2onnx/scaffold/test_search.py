"""Aliases and one-to-one mappings are proven in the real converter."""

import sys

import pytest

from bot.converters.tf2onnx.scaffold import search
from bot.core.errors import UsageError
from bot.drafting.outline import outline
from bot.scaffold import plan, verify
from tests.scaffold.checkouts import copy_tf2onnx, jobs
from tests.support import converter_python

REMOVED = ("BatchMatMulV3", "IsInf", "ResizeArea")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return copy_tf2onnx(tmp_path_factory.mktemp("tf2onnx"), without=REMOVED)


@pytest.fixture(scope="module")
def matches(root):
    searches = [(job, search.candidates(job, outline(job))[:4]) for job in jobs(root, [*REMOVED, "ConjugateTranspose"])]
    assert "ResizeNearestNeighbor" in [candidate.op for candidate in searches[2][1]]
    return search.prove(searches, converter_python("tf2onnx"))


def test_an_existing_handler_is_found_and_its_generated_test_passes(root, matches):
    assert matches["BatchMatMulV3"].candidate.name == "handler:BatchMatMulV2"

    planned = plan("BatchMatMulV3", root, match=str(matches["BatchMatMulV3"]))

    assert (planned.result, planned.match) == ("working", str(matches["BatchMatMulV3"]))
    assert verify(planned, converter_python("tf2onnx")).verified == "passed"


def test_a_single_onnx_op_is_found(matches):
    assert matches["IsInf"].candidate.name == "onnx:IsInf"


def test_a_similar_name_is_no_evidence(matches):
    assert matches["ResizeArea"] is None


def test_a_match_refuses_the_dtypes_that_it_was_not_proven_on(root, matches):
    planned = plan("ConjugateTranspose", root, match=str(matches["ConjugateTranspose"]))
    assert "ConjugateTranspose is not supported for ONNX dtype" in planned.patch
    assert "COMPLEX" not in planned.patch


@pytest.mark.parametrize("python", [None, "/bin/false"])
def test_an_untried_candidate_is_only_suggested(root, python):
    planned = plan("BatchMatMulV3", root, python=python)
    assert planned.result == "template"
    assert "# Untested suggestion: the handler of `BatchMatMulV2`" in planned.patch


def test_the_parts_of_a_loop_are_never_aliased(root):
    assert plan("NextIteration", root, python=sys.executable).result == "template"


@pytest.mark.parametrize("match", ["handler:Conv2D:float32", "onnx:IsInf:float32,x)", "os.system('id')"])
def test_a_match_that_is_no_candidate_is_refused(root, match):
    with pytest.raises(UsageError, match="not a candidate"):
        plan("IsInf", root, match=match)
