"""The words of tf2onnx's command line. The sandbox imports this too, so it needs the standard library only."""

import re

from bot.converters.runner import Job

RESULT = "model.onnx"
KERAS_SUFFIXES = (".keras", ".h5")
SHAPED_NAME = re.compile(r"([^,\[\]]+)(\[[-\d,]*\])")
MODEL_OPTIONS = {"graphdef": "--graphdef", "saved_model": "--saved-model", "keras": "--keras", "tflite": "--tflite"}


def format_of(job: Job) -> str:
    if job.model.is_dir():
        return "saved_model"
    if job.model.suffix in KERAS_SUFFIXES:
        return "keras"
    if job.model.suffix == ".tflite":
        return "tflite"
    return "graphdef"


def command_words(job: Job, model_format: str | None = None) -> list[str]:
    model_format = model_format or format_of(job)
    words = [MODEL_OPTIONS[model_format], str(job.model), "--output", RESULT]
    if model_format == "tflite":  # it names its own ends, so they are given only where the user chose others
        ends = {"--inputs": job.inputs, "--outputs": job.outputs}
        for word in job.arguments:
            option = word.partition("=")[0]
            words.append(f"{option}={','.join(ends[option])}" if ends.get(option) else word)
        return words
    if model_format != "graphdef":
        return [*words, *job.arguments]
    # A graph's ends are the job's. Of the user's own list, only the shapes are of use: `x:0[1,28,28]`.
    given = [word.removeprefix("--inputs=") for word in job.arguments if word.startswith("--inputs=")]
    shaped = {name: name + shape for word in given for name, shape in SHAPED_NAME.findall(word)}
    inputs = [shaped.get(name, name) for name in job.inputs]
    others = [word for word in job.arguments if not word.startswith(("--inputs=", "--outputs=", "--signature_def="))]
    return [*words, f"--inputs={','.join(inputs)}", f"--outputs={','.join(job.outputs)}", *others]
