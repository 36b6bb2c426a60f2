"""What a case is written with. It runs in a converter's environment, in a fork and a folder of its own.

A case is a function named after its entry. It provokes the error inside `with failing():`, and then applies the remedy.
`follow` runs the very code that the remedy prints.
"""

import shlex
import sys
import traceback
from contextlib import contextmanager
from importlib import import_module

BOUNDARY = "<<<< boundary of a failure >>>>"
PROGRAMS = {"python -m tf2onnx.convert": "tf2onnx.convert", "onnx2tf": "onnx2tf"}

_blocks = []


def run_case(module, function, blocks):
    _blocks[:] = blocks
    getattr(import_module(module), function)()


def _mark():
    sys.stdout.flush()
    print(BOUNDARY, file=sys.stderr, flush=True)


@contextmanager
def failing():
    _mark()
    try:
        yield
    except SystemExit as stop:
        assert stop.code, "it ended well"
    except Exception:
        traceback.print_exc()
    else:
        raise AssertionError("it did not fail")
    _mark()


@contextmanager
def complaining():
    """In place of `failing`, for an error that the converter prints and then carries on from."""
    _mark()
    yield
    _mark()


def shell(command):
    """Run a converter's command in this process, which has imported it already."""
    program = next(program for program in PROGRAMS if command.startswith(program))
    sys.argv = ["convert", *shlex.split(command[len(program) :])]
    import_module(PROGRAMS[program]).main()


def follow(**names):
    """Run the remedy's blocks of code, with these names defined, and return the names that they leave."""
    assert _blocks, "the remedy has no code"
    for language, source in _blocks:
        if language == "python":
            exec(source, names)
        else:
            shell(source)
    return names
