"""A new tf2onnx handler: from a recipe, from a proven match with an existing handler or ONNX op, or a template."""

from bot.converters.tf2onnx.scaffold import checkout, ci, drafts, search
from bot.converters.tf2onnx.scaffold.recipe import find_recipe, fitted
from bot.core.registry import Registry
from bot.core.source import SourceTree
from bot.drafting.outline import outline
from bot.drafting.types import Assignment, Draft, Requirements


def draft(assignment: Assignment) -> Draft:
    recipe = find_recipe(assignment.op, assignment.registry)
    if recipe and (recipe := fitted(recipe, assignment)):
        return drafts.from_recipe(assignment, recipe, search.study_reported_node(assignment, recipe))
    sketch = outline(assignment)
    if assignment.definition.framework == "tflite":
        return drafts.tflite_template(assignment, sketch)
    study = search.study(assignment, sketch)
    if study.match:
        return drafts.from_match(assignment, sketch, study, study.match)
    if checkout.has_handler_classes(assignment.source):
        return drafts.template_class(assignment, sketch, study)
    return drafts.template_function(assignment, sketch, study)


def has_working_handler(op: str, registry: Registry) -> bool:
    return find_recipe(op, registry) is not None


def requirements(registry: Registry, source: SourceTree) -> Requirements:
    return ci.read(source).requirements()
