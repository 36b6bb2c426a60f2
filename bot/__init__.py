"""Find what blocks a model converter, without running it."""

from bot.core.errors import OptriageError
from bot.core.findings import Finding, ModelReport, Report
from bot.scanning import scan

__all__ = ["Finding", "ModelReport", "OptriageError", "Report", "scan"]
