"""A method of `BackendTests` that fails for a reproducer's bug."""

from bot.converters.common.regressions import parts_of, regression_name
from bot.converters.tf2onnx.scaffold.backend_tests import add_tests
from bot.converters.tf2onnx.scaffold.checkout import TEMPLATES
from bot.core.bugs import Bug
from bot.drafting.types import Assignment, GeneratedTest
from bot.drafting.writing import literal


def add_regression_test(assignment: Assignment, bug: Bug) -> GeneratedTest:
    opset = bug.opset or assignment.registry.default_opset or 1
    method = TEMPLATES.render(
        "regression.py.j2",
        name=regression_name(assignment),
        opset=opset,
        outputs=literal(bug.sketch.outputs),
        **parts_of(bug),
    )
    test = add_tests(assignment, method, lowest_opset=opset)
    return test._replace(variables={**test.variables, "TF2ONNX_TEST_OPSET": str(opset)}, reruns=())
