"""Parses English and Chinese period phrases into dates, in code and never with a model."""

from deskhand.periods.finder import BASELINE, find
from deskhand.periods.lists import share_year, within_year
from deskhand.periods.period import Period
from deskhand.periods.resolver import resolve

__all__ = ["BASELINE", "Period", "find", "resolve", "share_year", "within_year"]
