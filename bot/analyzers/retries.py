"""The options with which the same converter would meet fewer blockers: a higher opset, then a cut.

A command is printed only if a second scan, with those options, is clear.
"""

from __future__ import annotations

from collections import defaultdict

from bot.analyzers.edges import Cut, edge_cut
from bot.analyzers.examination import examine
from bot.analyzers.opsets import BetterOpset, better_opset
from bot.converters.table import pipeline_of
from bot.core.errors import ModelError
from bot.core.findings import Finding, Fix
from bot.core.graph import Model
from bot.core.prepared import Prepared, Request
from bot.core.registry import Registry
from bot.core.text import code, listing
from bot.models.formats import FORMATS
from bot.passes.tensorflow_pruning import split_shape


class Retries:
    def __init__(self, model: Model, registry: Registry, prepared: Prepared) -> None:
        self._model = model
        self._registry = registry
        self._prepared = prepared
        self._inputs = prepared.inputs or model.graph.inputs
        self._outputs = prepared.outputs or model.graph.outputs

    def propose(self, findings: list[Finding], request: Request) -> tuple[list[Finding], list[Fix]]:
        """The findings, with a higher opset as the advice where that helps, and the fixes."""
        prepared = self._prepared
        if not FORMATS[self._model.format].names_its_ends:
            request = request._replace(inputs=_with_given_shapes(prepared.inputs, request), outputs=prepared.outputs)
        fixes = []
        remaining = [finding for finding in findings if finding.blocks and finding not in prepared.findings]
        if better := better_opset(findings, prepared, self._registry, self._model.framework):
            request = request._replace(opset=better.opset)
            fixes.append(self._opset_fix(better, request))
            findings = [_with_opset_advice(finding, better) for finding in findings]
            remaining = [finding for finding in remaining if finding.op not in better.freed]
        if cut := self._cut_around(remaining):
            fixes += self._cut_fixes(cut, request)
        return findings, fixes

    def _opset_fix(self, better: BetterOpset, request: Request) -> Fix:
        ops = listing(map(code, sorted(better.freed)))
        text = f"Opset {better.opset} is the lowest that takes {ops}; your runtime must accept it too."
        if not self._is_clear(request):
            return Fix(text)
        return Fix(text, self._command(request))

    def _cut_around(self, blockers: list[Finding]) -> Cut | None:
        if not blockers:
            return None
        nodes_by_op = defaultdict[str, set[str]](set)
        for finding in blockers:
            nodes_by_op[finding.op].update(finding.nodes)
        cut = edge_cut(self._model.graph, nodes_by_op, self._inputs, self._outputs)
        if cut is None or self._prepared.cut_points is None:
            return cut
        new_ends = {*cut.inputs, *cut.outputs} - {*self._inputs, *self._outputs}
        if not new_ends <= self._prepared.cut_points:
            return None
        return cut

    def _cut_fixes(self, cut: Cut, request: Request) -> list[Fix]:
        names_both_ends = not self._prepared.cut_names_moved_end_only
        if names_both_ends or set(cut.inputs) != set(self._inputs):
            request = request._replace(inputs=_with_given_shapes(cut.inputs, request))
        if names_both_ends or set(cut.outputs) != set(self._outputs):
            request = request._replace(outputs=cut.outputs)
        if not self._is_clear(request):
            return []
        text = (
            f"{listing(map(code, sorted(cut.ops)))} can be left to your own pre- or post-processing: "
            f"convert from {listing(map(code, cut.inputs))} to {listing(map(code, cut.outputs))}."
        )
        return [Fix(text, self._command(request))]

    def _command(self, request: Request) -> str | None:
        return pipeline_of(self._registry).command(self._registry, self._model.format, request)

    def _is_clear(self, retry: Request) -> bool:
        """Whether a scan with these options finds nothing that fails, and no new reason why the converter may."""
        try:
            prepared, findings, _ = examine(self._model, self._registry, retry)
        except ModelError:  # the converter has lost one of these tensors by then
            return False
        known = {(finding.op, finding.message) for finding in self._prepared.findings}
        has_new_doubt = any((finding.op, finding.message) not in known for finding in prepared.findings)
        # Of an ONNX model, a runtime finding speaks of the original, and not of what the command makes.
        if self._model.framework != "onnx" and any(finding.fails_at_run_time for finding in findings):
            return False
        return not has_new_doubt and not any(finding.blocks for finding in findings)


def _with_given_shapes(names: tuple[str, ...], request: Request) -> tuple[str, ...]:
    """`x:0` stays `x:0[1,28,28]` if the user wrote it so."""
    as_written = {split_shape(name)[0]: name for name in request.inputs}
    return tuple(as_written.get(name, name) for name in names)


def _with_opset_advice(finding: Finding, better: BetterOpset) -> Finding:
    if finding.blocks and finding.op in better.freed:
        return finding._replace(advice=f"Convert with opset {better.opset}.")
    return finding
