"""Filling in a converter's template for a script that shows a failure."""

from pathlib import Path
from string import Template

from bot.converters.runner import Script

STAGE_MARK = "#---\n"
STAGES = {"fails-to-convert": 1, "fails-to-run": 2}


def filled_script(template: Path, script: Script) -> str:
    """The template has three stages: convert, run and compare. Those after the failing one are left out.

    Each field of `script` enters as a Python literal, so a name from a model stays text.
    """
    stages = template.read_text(encoding="utf-8").split(STAGE_MARK)[: STAGES.get(script.outcome)]
    return Template("\n".join(stages)).substitute({name: ascii(value) for name, value in vars(script).items()})
