"""Parses English and Chinese period phrases into dates, in code and never with a model."""

from deskhand.periods.finder import BASELINE, find
from deskhand.periods.period import Period
from deskhand.periods.resolver import resolve

__all__ = ["BASELINE", "Period", "find", "resolve"]
