"""Fuzz the command parser: python fuzz/commands.py -max_total_time=600"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bot", "markdown_it"]):
    import markdown_it  # noqa: F401  the parser imports it late, which would leave it uninstrumented

    from bot.threads.commands import scaffold_command, triage_command

SEEDS = (
    "/triage --opset=13 --inputs a:0[1, 2],b:0 --outputs `y:0` --signature serve --backend relax",
    "Thanks!\r\n/scaffold ReverseV2, `Erfc` and Xlogy",
    "> /scaffold A\n\n```\n/triage\n```\n- /scaffold B\n<!-- /triage -->\n<pre>\n/triage\n</pre>\n    /triage",
)


def parse(data: bytes) -> None:
    comment = data.decode(errors="replace")
    if scaffold := scaffold_command(comment):
        assert all(op.split() == [op] for op in scaffold.ops)
    if triage := triage_command(comment):
        assert 0 < (triage.request.opset or 1) < 100
    quoted = "".join(f"> {line}\n" for line in comment.replace("\r", "\n").split("\n"))
    assert scaffold_command(quoted) is None and triage_command(quoted) is None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for number, seed in enumerate(SEEDS):
            Path(seeds, str(number)).write_bytes(seed.encode())
        atheris.Setup([*sys.argv, seeds], parse)
        atheris.Fuzz()
