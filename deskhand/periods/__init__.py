"""Periods in people's words, English and Chinese, turned into dates by code and never by a model."""

from deskhand.periods.finder import BASELINE, find
from deskhand.periods.period import Period
from deskhand.periods.resolver import resolve

__all__ = ["BASELINE", "Period", "find", "resolve"]
