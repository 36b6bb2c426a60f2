"""Fuzz the reading of an issue, through to the reply: python fuzz/logs.py -max_total_time=600"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bot"]):
    from bot.catalog.choice import Choice
    from bot.converters.table import CONVERTERS
    from bot.threads.thread import Post, Thread
    from bot.triage import Access, decide, investigate
    from bot.triage.marker import is_reply

    NAMES = [name for name in CONVERTERS if CONVERTERS[name].load_logs()]

THREADS = Path(__file__).parent.parent / "tests" / "threads" / "threads.jsonl"


def triage(data: bytes) -> None:
    """The first byte picks the converter, and the first line is the title."""
    title, _, body = data[1:].decode(errors="replace").partition("\n")
    thread = Thread(title, (Post(body),))
    choice = Choice(NAMES[sum(data[:1]) % len(NAMES)], offline=True)
    reply = decide(thread, investigate(thread, choice, Access(offline=True))).reply
    assert reply is None or (is_reply(reply) and len(reply) < 65_536 and "##[" not in reply)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as seeds:
        for case in map(json.loads, THREADS.read_text(encoding="utf-8").splitlines()):
            text = f"{chr(NAMES.index(case['converter']))}{case['title']}\n{case['body']}"
            Path(seeds, case["id"]).write_bytes(text.encode())
        atheris.Setup([*sys.argv, seeds], triage)
        atheris.Fuzz()
