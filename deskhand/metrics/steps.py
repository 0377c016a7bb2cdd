"""The steps of a time series: its days, weeks, months, quarters or years."""

from collections.abc import Iterator, Sequence
from datetime import date

from deskhand.periods.labels import time_label
from deskhand.periods.period import DAY, Period, containing


def steps_between(first: date, last: date, unit: str) -> Iterator[Period]:
    step = containing(first, unit)
    yield step
    while step.end < last:
        step = containing(step.end + DAY, unit)
        yield step


def partial_step_notes(steps: Sequence[Period], unit: str, start: date, end: date) -> list[str]:
    """Name the steps that `start` or `end` cuts short. A month that is half counted looks like a fall."""
    partial = [step.start for step in steps if step.start < start or step.start <= end < step.end]
    names = " and ".join(time_label(day, unit) for day in partial)
    return [f"Not a whole {unit}: {names}."] if partial else []
