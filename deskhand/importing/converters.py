"""The second pass: a column's cells as the values to store. Numbers stay decimal text, so none is rounded."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any

from deskhand.importing import numbers, times
from deskhand.importing.options import Options, quoted, refusal
from deskhand.importing.traits import is_nothing

Converter = Callable[[list[str]], list[Any]]
SECONDS = {"hours": 3600, "minutes": 60, "seconds": 1}
_WHOLE = re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def texts(options: Options) -> Converter:
    empty = {"", *options.empty}
    return lambda cells: [None if cell in empty else cell for cell in cells]


def figures(options: Options, mark: str, is_whole: bool, length: str | None) -> Converter:
    is_plain = (_PLAIN if mark == "." and not is_whole else _WHOLE).fullmatch

    def convert(text: str) -> str | None:
        if is_plain(text):
            return text
        if length and (seconds := numbers.seconds(text)) is not None:
            return f"{seconds / SECONDS[length]:.6f}".rstrip("0").rstrip(".")
        number = numbers.read(text, mark)
        if not (number and number.readings):
            _expect_nothing(text)
            return None
        return str(int(number.readings[mark])) if is_whole else f"{number.readings[mark]:f}"

    return _once_each(options, convert)


def moments(options: Options, order: str, has_clock: bool) -> Converter:
    def convert(text: str) -> date | None:
        readings = times.read(text)
        moment = readings.get(times.ANY) or readings.get(order) or times.read_number(text)
        if not moment:
            _expect_nothing(text)
            return None
        return in_utc(moment, options) if has_clock else moment.date()

    return _once_each(options, convert)


def in_utc(moment: datetime, options: Options) -> datetime:
    try:
        zoned = moment if moment.tzinfo else datetime.combine(moment, moment.time(), options.timezone)
        return zoned.astimezone(UTC)
    except OverflowError:
        # 9999-12-31 23:59:59 stands for "never", and west of Greenwich falls off the calendar.
        return moment.replace(tzinfo=UTC)


def _once_each(options: Options, convert: Callable[[str], Any]) -> Converter:
    empty = dict.fromkeys(["", *options.empty])

    def convert_all(cells: list[str]) -> list[Any]:
        values = {text: convert(text) for text in set(cells).difference(empty)} | empty
        return list(map(values.__getitem__, cells))

    return convert_all


def _expect_nothing(text: str) -> None:
    if not is_nothing(text):
        raise refusal(f"The file changed while it was read, and now holds {quoted(text)}", "try again")
