"""Aliases and one-to-one mappings are proven in the real converter."""

import pytest

from bot.converters.tf2onnx.scaffold import search
from bot.core.errors import UsageError
from bot.drafting.outline import outline
from bot.scaffold import plan, verify
from tests.scaffold.checkouts import assignments, copy_tf2onnx
from tests.support import converter_python

REMOVED = ("BatchMatMulV3", "IsInf", "ResizeArea")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return copy_tf2onnx(tmp_path_factory.mktemp("tf2onnx"), without=REMOVED)


@pytest.fixture(scope="module")
def answers(root):
    ops = [*REMOVED, "ConjugateTranspose", "SelfAdjointEigV2", "Substr", "SparseAddGrad"]
    studies = [search.questions(assignment, outline(assignment)) for assignment in assignments(root, ops)]
    studies = [study._replace(choices=study.choices[:4]) for study in studies]
    assert "ResizeNearestNeighbor" in [candidate.op for candidate in studies[2].choices]
    return search.probe(studies, converter_python("tf2onnx"))


def test_an_existing_handler_is_found_and_its_generated_test_passes(root, answers):
    assert ";handler:BatchMatMulV2=float32" in answers["BatchMatMulV3"]

    planned = plan("BatchMatMulV3", root, match=answers["BatchMatMulV3"])

    assert (planned.result, planned.match) == ("working", answers["BatchMatMulV3"])
    assert verify(planned, converter_python("tf2onnx")).verified == "passed"


def test_a_single_onnx_op_is_found(answers):
    assert ";onnx:IsInf=" in answers["IsInf"]


def test_a_similar_name_is_no_evidence(root, answers):
    assert plan("ResizeArea", root, match=answers["ResizeArea"]).result == "template"


def test_a_match_refuses_the_dtypes_that_it_was_not_proven_on(root, answers):
    planned = plan("ConjugateTranspose", root, match=answers["ConjugateTranspose"])
    assert "Unsupported dtype %s for ConjugateTranspose" in planned.patch
    assert "COMPLEX" not in planned.patch


@pytest.mark.parametrize("op", ["SelfAdjointEigV2", "Substr"])
def test_a_template_gets_only_cases_that_reach_it(root, answers, op):
    planned = plan(op, root, match=answers[op])
    assert planned.result == "template" and "reach the handler" in planned.test_notes[0]
    assert '["", "a"]' not in planned.patch  # Substr refuses a position past the end


def test_without_valid_inputs_the_test_is_skipped_and_the_plan_says_why(root, answers):
    planned = plan("SparseAddGrad", root, match=answers["SparseAddGrad"])
    assert planned.test_notes[0].startswith("No valid inputs are known") and "@unittest.skip(" in planned.patch


@pytest.mark.parametrize("python", [None, "/bin/false"])
def test_an_untried_candidate_is_only_suggested(root, python):
    planned = plan("BatchMatMulV3", root, python=python)
    assert planned.result == "template"
    assert "# Untested suggestion: the handler of `BatchMatMulV2`" in planned.patch


def test_the_parts_of_a_loop_are_never_aliased(root):
    assert plan("NextIteration", root).result == "declined"


@pytest.mark.parametrize(
    "match", ["cases=0;handler:Conv2D=float32", "cases=0;onnx:IsInf=float32,x", "cases=;onnx:IsInf=float32", "id()"]
)
def test_a_match_that_is_no_candidate_is_refused(root, match):
    with pytest.raises(UsageError, match="not a candidate"):
        plan("IsInf", root, match=match)
