"""The second pass: converts cells to the values to store. Numbers stay decimal text, so none is rounded."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any

from deskhand.importing import numbers, times
from deskhand.importing.options import Options, import_failed, quoted
from deskhand.importing.traits import is_null_word

Converter = Callable[[list[str]], list[Any]]
SECONDS = {"hours": 3600, "minutes": 60, "seconds": 1}
_WHOLE = re.compile(r"-?[0-9]+")
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def for_text(options: Options) -> Converter:
    empty = {"", *options.empty}
    return lambda cells: [None if cell in empty else cell for cell in cells]


def for_numbers(options: Options, mark: str, is_whole: bool, duration: str | None) -> Converter:
    is_plain = (_PLAIN if mark == "." and not is_whole else _WHOLE).fullmatch

    def convert(text: str) -> str | None:
        if is_plain(text):
            return text
        if duration and (seconds := numbers.seconds(text)) is not None:
            return f"{seconds / SECONDS[duration]:.6f}".rstrip("0").rstrip(".")
        number = numbers.read(text, mark)
        if not (number and number.readings):
            _require_null(text)
            return None
        return str(int(number.readings[mark])) if is_whole else f"{number.readings[mark]:f}"

    return _per_distinct_value(options, convert)


def for_times(options: Options, order: str, has_clock: bool) -> Converter:
    def convert(text: str) -> date | None:
        readings = times.read(text)
        moment = readings.get(times.ANY) or readings.get(order) or times.read_number(text)
        if not moment:
            _require_null(text)
            return None
        return in_utc(moment, options) if has_clock else moment.date()

    return _per_distinct_value(options, convert)


def in_utc(moment: datetime, options: Options) -> datetime:
    try:
        zoned = moment if moment.tzinfo else datetime.combine(moment, moment.time(), options.timezone)
        return zoned.astimezone(UTC)
    except OverflowError:
        # 9999-12-31 23:59:59 stands for "never", and overflows in a zone west of Greenwich.
        return moment.replace(tzinfo=UTC)


def _per_distinct_value(options: Options, convert: Callable[[str], Any]) -> Converter:
    empty = dict.fromkeys(["", *options.empty])

    def convert_all(cells: list[str]) -> list[Any]:
        values = {text: convert(text) for text in set(cells).difference(empty)} | empty
        return list(map(values.__getitem__, cells))

    return convert_all


def _require_null(text: str) -> None:
    if not is_null_word(text):
        raise import_failed(f"The file changed while it was read, and now holds {quoted(text)}", "try again")
