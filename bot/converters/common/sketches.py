"""Python source that builds a sketch's model and inputs. Nothing from the sketch enters it but as a literal."""

from pathlib import Path

from bot.converters.runner import Outcome, Runner, Script
from bot.core.sketch import Sketch, SketchedArray
from bot.templates import environment

TEMPLATES = Path(__file__).with_name("templates")
MODEL_FILES = {"onnx": "reproducer.onnx", "graphdef": "reproducer.pb"}
DATA_FILE = "reproducer.npz"


def standalone_script(sketch: Sketch, outcome: Outcome, runner: Runner) -> str:
    """The converter's script for that failure, which first writes the files that it reads."""
    model_file = MODEL_FILES[sketch.model_format]
    script = Script(
        model=model_file,
        data=DATA_FILE,
        model_format=sketch.model_format,
        arguments=sketch.arguments,
        inputs=tuple(feed.name for feed in sketch.feeds),
        outputs=sketch.outputs,
        outcome=outcome,
        tolerance=sketch.tolerance,
    )
    docstring, _, converting = runner.script(script).partition("\n\n")
    template = environment(TEMPLATES).get_template(f"{sketch.model_format}.py.j2")
    writing = template.render(sketch=sketch, arrays=arrays_source, model_file=model_file, data_file=DATA_FILE)
    return f"{docstring}\n\n{writing}\n{converting}"


def arrays_source(arrays: tuple[SketchedArray, ...]) -> str:
    """A dictionary of NumPy arrays by name. It needs `np`, and a generator named `rng`."""
    if not arrays:
        return "{}"
    entries = "".join(f"    {array.name!a}: {array_source(array)},\n" for array in arrays)
    return f"{{\n{entries}}}"


def array_source(array: SketchedArray) -> str:
    if array.values is not None:
        values = ", ".join(map(_number, array.values))
        source = f"np.array([{values}], {array.dtype!a})"
        if len(array.shape) != 1:
            source += f".reshape({array.shape})"
        return source
    low, high = map(_number, array.bounds)
    if array.dtype.startswith("float"):
        return f"rng.uniform({low}, {high}, {array.shape}).astype({array.dtype!a})"
    return f"rng.integers({low}, {high}, {array.shape}, {array.dtype!a}, endpoint=True)"


def _number(text: str) -> str:
    return text.replace("inf", "np.inf").replace("nan", "np.nan")
