"""Infers each column's type from all of its cells, and rejects ambiguous ones."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from deskhand.errors import InvalidInput
from deskhand.importing import converters, times
from deskhand.importing.options import Options, import_failed, quoted
from deskhand.importing.sheet import Sheet
from deskhand.importing.tally import Tally, tally_columns
from deskhand.importing.traits import CODE, DURATION, EMPTY, MALFORMED, ZERO, Trait

TYPES = ("text", "number", "time")
_ID = re.compile(
    r"(?:^|_)(?:no|nr|num|number|key|ref|reference|zip|account|invoice|version)(?:_\d+)?$|(?:^|_)ids?(?:_|$)"
    r"|(?:code|sku|[号號码碼]|[^a-z]id|(?:invoice|order|item|account|customer|ticket|user|product)(?:no|id))$"
)
_TIME_NAME = re.compile(r"date|time|_at$")
# As in `Created (UTC)`, but not `Created (UTC+8)`.
_IN_UTC = re.compile(r"(?<![a-z])(?:utc|gmt)(?![a-z]| ?[-+] ?\d)", re.IGNORECASE)
_PHONE = re.compile(r"(?:^|_)(?:(?:tele)?phone|tel|fax)(?:_number|_no)?$|电话|電話|手机号")
_DURATION_NAMES = {
    "minutes": re.compile(r"(?:^|_)(?:mins?|minutes)$|分钟"),
    "seconds": re.compile(r"(?:^|_)(?:secs?|seconds)$|秒"),
    "hours": re.compile(r"(?:_hrs|in_hours)$|duration|time_(?:tracked|spent)|小时|时长|耗时"),
}


@dataclass(frozen=True)
class Column:
    header: str
    name: str
    type: str
    empty: int
    detail: str
    convert: converters.Converter


class _CellError(Exception):
    def __init__(self, tally: Tally, trait: Trait, problem: str, remedy: str) -> None:
        self.position, place, text = tally.examples[trait]
        self.error = import_failed(
            f"Column {quoted(tally.header)}, {place}: {quoted(text)} {problem}", remedy
        )


def read_columns(sheet: Sheet, wanted: Mapping[int, str | None]) -> tuple[int, dict[int, Column]]:
    """Return the row count and a reader for each wanted column. Of several errors, raise the earliest."""
    tallies = tally_columns(sheet, wanted)
    rows = next(iter(tallies.values())).rows
    if not rows:
        raise import_failed("The file has no rows to import", "check the export")
    shown = {index: _marks_shown(tally) for index, tally in tallies.items() if _kind(tally) == "number"}
    columns, errors = {}, []
    for index, tally in tallies.items():
        elsewhere = {mark for other, marks in shown.items() if other != index for mark in marks}
        if not elsewhere and sheet.uses_point:
            elsewhere = {"."}
        try:
            columns[index] = _infer_column(
                tally, sheet.options, elsewhere.pop() if len(elsewhere) == 1 else ""
            )
        except _CellError as error:
            errors.append(error)
    if errors:
        raise min(errors, key=lambda each: each.position).error
    return rows, columns


def asked_types(sheet: Sheet) -> dict[int, str]:
    for kind in sheet.options.types.values():
        if kind not in TYPES:
            raise InvalidInput(f"--type takes COLUMN=text, COLUMN=number or COLUMN=time, not {quoted(kind)}.")
    return {sheet.index(name): kind for name, kind in sheet.options.types.items()}


def duration_unit(name: str) -> str | None:
    """Return the unit of a column of `HH:MM:SS`, if its name shows that these are durations."""
    return next((unit for unit, words in _DURATION_NAMES.items() if words.search(name)), None)


def _kinds(tally: Tally, kind: str) -> tuple[str, ...]:
    return (kind, "duration") if kind == "number" and (tally.wanted or duration_unit(tally.name)) else (kind,)


def _kind(tally: Tally) -> str:
    if tally.wanted:
        return tally.wanted
    filled = tally.counts.total() - tally.counts[EMPTY]
    count, kind = max((tally.count(*_kinds(tally, kind)), kind) for kind in ("number", "time"))
    if not count or 2 * count < filled or _PHONE.search(tally.name):
        return "text"
    if kind == "time":
        return "text" if _ID.search(tally.name) and not _TIME_NAME.search(tally.name) else kind
    if _ID.search(tally.name) and count < filled:
        return "text"
    if any(each.unit not in ("", CODE.unit, ZERO.unit) for each in tally.of("number")):
        return kind
    has_fractions = any(each.fractional and not each.ambiguous for each in tally.of("number"))
    if _ID.search(tally.name):
        return "text" if has_fractions or CODE in tally.counts else kind
    return "text" if CODE in tally.counts and not has_fractions else kind


def _infer_column(tally: Tally, options: Options, usual_mark: str) -> Column:
    kind = _kind(tally)
    if kind == "text":
        detail = "leading zeros or long ids" if CODE in tally.counts else ""
        if not tally.wanted and (pair := tally.lookalikes()):
            detail = f"{quoted(pair[0])} and {quoted(pair[1])} count as two values"
        return Column(tally.header, tally.name, kind, tally.blank, detail, converters.for_text(options))
    fitting = ("empty", *_kinds(tally, kind))
    if mismatches := [each for each in tally.counts if each.kind not in fitting or each == MALFORMED]:
        mismatch = min(mismatches, key=tally.examples.__getitem__)
        raise _CellError(
            tally, mismatch, f"is not a {'date' if kind == 'time' else kind}", _remedy(tally, mismatch)
        )
    type_, details, convert = (
        _times(tally, options) if kind == "time" else _numbers(tally, options, usual_mark)
    )
    detail = ", ".join(details)
    return Column(tally.header, tally.name, type_, tally.counts[EMPTY], detail, convert)


def _remedy(tally: Tally, mismatch: Trait) -> str:
    position, _, text = tally.examples[mismatch]
    if not position and mismatch != MALFORMED and tally.counts[mismatch] == 1 and tally.rows > 2:
        return "fix it or, if that row is part of the header, pass --skip-row N or --header-row N"
    fixes = ["fix it"]
    if text.isprintable() and len(text) <= 30:
        fixes.append(f"pass --empty {shlex.quote(text)} to leave such cells empty")
    if not tally.wanted:
        fixes.append(f"pass --type {tally.name}=text to keep the column as text")
    return ", or ".join(fixes)


Inferred = tuple[str, list[str], converters.Converter]


def _numbers(tally: Tally, options: Options, usual_mark: str) -> Inferred:
    traits = [each for each in tally.of("number") if each != ZERO]
    unit = next((each for each in traits if each.unit and each != CODE), None)
    for each in traits:
        # A bare 30 beside 30% may mean either 0.3 or 30.
        if unit and each.unit != unit.unit and (unit.unit == "%" or each.unit not in ("", CODE.unit)):
            problem = f"is not in the same unit as {quoted(tally.examples[unit].text)}"
            raise _CellError(tally, each, problem, f"use one unit, or pass --type {tally.name}=text")
    mark = _decimal_mark(tally, traits, options, usual_mark)
    duration = (duration_unit(tally.name) or "hours") if DURATION in tally.counts else None
    is_whole = not duration and not any(mark in each.fractional for each in traits)
    details = []
    if unit:
        details.append("30% is 0.3" if unit.unit == "%" else f"in {unit.unit}")
    if duration:
        details.append(f"in {duration}")
    if mark == "," or any(each.ambiguous for each in traits):
        details.append("decimal point" if mark == "." else "decimal comma")
    return (
        "integer" if is_whole else "decimal",
        details,
        converters.for_numbers(options, mark, is_whole, duration),
    )


def _times(tally: Tally, options: Options) -> Inferred:
    if _IN_UTC.search(tally.header):
        options = replace(options, timezone=ZoneInfo("UTC"))
    traits = tally.of("time")
    orders = _common_formats(
        tally, traits, [options.dates] if options.dates else times.ORDERS, "order of day and month"
    )
    if len(orders) > 1 and (ambiguous := next((each for each in traits if each.ambiguous), None)):
        remedy = "give their order with " + " or ".join(f"--dates {order}" for order in sorted(orders))
        raise _CellError(tally, ambiguous, "does not show which is the day and which the month", remedy)
    order, has_clock = min(orders), any(each.fractional for each in traits)
    details = []
    if any(each.formats for each in traits):
        details.append({"dmy": "day first", "mdy": "month first", "ymd": "year first"}[order])
    if any(each.unit for each in traits):
        details.append("from numbers")
    if has_clock:
        details.append(f"default zone {options.timezone}")
    return "time" if has_clock else "date", details, converters.for_times(options, order, has_clock)


def _common_formats(tally: Tally, traits: list[Trait], allowed: Iterable[str], what: str) -> set[str]:
    """Return the formats (decimal marks or date orders) that fit every cell."""
    formats, conflicts_with = set(allowed), "the option given"
    for each in traits:
        if each.formats is not None and not formats <= each.formats:
            if not formats & each.formats:
                raise _CellError(
                    tally, each, f"has another {what} than {conflicts_with}", "write them all in one way"
                )
            formats &= each.formats
            conflicts_with = f"{quoted(tally.examples[each].text)} in {tally.examples[each].place}"
    return formats


def _decimal_mark(tally: Tally, traits: list[Trait], options: Options, usual: str) -> str:
    """Choose the decimal mark. `usual` is the one that the rest of the file uses, if any."""
    marks = _common_formats(tally, traits, options.decimal or ".,", "decimal mark")
    ambiguous = [each for each in traits if each.ambiguous]
    if not ambiguous or options.decimal:
        return max(marks)
    if usual in marks:
        return usual
    # One typo such as 12,50 among amounts like 1,500 must not divide them all by a thousand.
    clear = [each for each in traits if each.formats and not each.ambiguous]
    margin = sum(tally.counts[each] for each in clear) - sum(tally.counts[each] for each in ambiguous)
    if clear and (margin > 0 or not all(each.fractional for each in clear)):
        return max(marks)
    remedy = "name the decimal mark with --decimal point or --decimal comma"
    raise _CellError(tally, ambiguous[0], "may have a decimal mark or a thousands mark", remedy)


def _marks_shown(tally: Tally) -> set[str]:
    return {mark for each in tally.of("number") if not each.ambiguous for mark in each.formats or ()}
