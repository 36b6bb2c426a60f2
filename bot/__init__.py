"""Find what blocks a model converter, without running it."""

from bot.errors import OptriageError
from bot.findings import Finding, ModelReport, Report
from bot.scanning import scan

__all__ = ["Finding", "ModelReport", "OptriageError", "Report", "scan"]
