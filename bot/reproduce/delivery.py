"""Writing out the files of a failure or a remedy, and describing it for the report."""

from pathlib import Path

from bot.converters.runner import Job, Script
from bot.reproduce import steps
from bot.reproduce.command_judge import CommandJudge
from bot.reproduce.converter_judge import ConverterJudge
from bot.reproduce.findings import Failure, Remedy
from bot.reproduce.investigation import Found
from bot.reproduce.output import OutputFolder
from bot.reproduce.remedies import Proposal


def delivered_failure(found: Found, judge: ConverterJudge | CommandJudge, folder: OutputFolder) -> Failure:
    stem = folder.free_number()
    model, data = folder.write_case(found.case, stem)
    return Failure(
        outcome=found.verdict.outcome,
        error=found.verdict.error,
        op=found.op,
        node=found.culprit.name if found.culprit else None,
        ops=tuple(step.op for step in steps.working_steps(found.case)),
        signature=found.signature,
        model=model,
        data=data,
        script=folder.write_script(_script(found, judge, model, data), stem),
        is_minimal=found.reduction.is_finished,
        is_seeded=found.reduction.is_seeded,
    )


def _script(found: Found, judge: ConverterJudge | CommandJudge, model: str, data: str) -> str:
    if isinstance(judge, CommandJudge):
        return judge.script(model, data)
    script = Script(
        model=model,
        data=data,
        model_format=found.case.model_format,
        arguments=judge.invocation.arguments(found.case),
        inputs=tuple(tensor.name for tensor in found.case.inputs),
        outputs=found.case.outputs,
        outcome=found.verdict.outcome,
        tolerance=found.case.tolerance,
    )
    return judge.invocation.converter.runner.script(script)


def delivered_remedy(verified: Proposal, given: Path, folder: OutputFolder) -> Remedy:
    file = data = None
    path = Path(given.name)
    if verified.is_derived:
        stem = folder.free_name("part" if verified.kind == "cut" else "fixed")
        file, data = folder.write_case(verified.case, stem)
        path = Path(file)
    job = Job(
        model=path,
        arguments=verified.invocation.arguments(verified.case),
        inputs=tuple(tensor.name for tensor in verified.case.inputs),
        outputs=verified.case.outputs,
    )
    return Remedy(
        kind=verified.kind,
        text=verified.text,
        command=verified.invocation.converter.runner.command(job, verified.case.model_format),
        model=file if verified.needs_no_options else None,
        data=data if verified.needs_no_options else None,
        file=file,
    )
