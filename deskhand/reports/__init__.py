"""Figures as comparisons, charts and files."""

from deskhand.reports.text import to_csv

__all__ = ["to_csv"]
