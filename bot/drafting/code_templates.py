"""Renders generated code from the `templates` folder beside a module."""

from pathlib import Path

from bot.templates import environment

COMMON = Path(__file__).with_name("templates")


class CodeTemplates:
    """A converter's templates. They may import the macros that all converters share, from `common/` and `onnx/`."""

    def __init__(self, beside: str) -> None:
        self._folder = Path(beside).with_name("templates")

    def render(self, name: str, /, **values: object) -> str:
        return environment(self._folder, COMMON).get_template(name).render(values)
