"""Answers generated from real results on Chinook, right or with one wrong figure, to measure the figure check.

`python -m tests.reports.answers` prints how many of each it flags. Nothing here uses the check's own patterns.
"""
