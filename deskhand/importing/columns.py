"""Deciding each column's type from all of its cells, or refusing to guess."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from deskhand.errors import InvalidInput
from deskhand.importing import converters, times
from deskhand.importing.options import Options, quoted, refusal
from deskhand.importing.sheet import Sheet
from deskhand.importing.survey import Tally, survey
from deskhand.importing.traits import CODE, DURATION, EMPTY, MALFORMED, ZERO, Trait

TYPES = ("text", "number", "time")
_ID = re.compile(
    r"(?:^|_)(?:no|nr|num|number|key|ref|reference|zip|account|invoice|version)(?:_\d+)?$|(?:^|_)ids?(?:_|$)"
    r"|(?:code|sku|[号號码碼]|[^a-z]id|(?:invoice|order|item|account|customer|ticket|user|product)(?:no|id))$"
)
_WHEN = re.compile(r"date|time|_at$")
# As in `Created (UTC)`, but not `Created (UTC+8)`.
_IN_UTC = re.compile(r"(?<![a-z])(?:utc|gmt)(?![a-z]| ?[-+] ?\d)", re.IGNORECASE)
_PHONE = re.compile(r"(?:^|_)(?:(?:tele)?phone|tel|fax)(?:_number|_no)?$|电话|電話|手机号")
_LENGTHS = {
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


class _Fault(Exception):
    def __init__(self, tally: Tally, trait: Trait, problem: str, remedy: str) -> None:
        self.position, place, text = tally.examples[trait]
        self.error = refusal(f"Column {quoted(tally.header)}, {place}: {quoted(text)} {problem}", remedy)


def read_columns(sheet: Sheet, wanted: Mapping[int, str | None]) -> tuple[int, dict[int, Column]]:
    """The number of rows, and how to read each wanted column. The fault nearest the top is the one told."""
    tallies = survey(sheet, wanted)
    rows = next(iter(tallies.values())).rows
    if not rows:
        raise refusal("The file has no rows to import", "check the export")
    shown = {index: _marks_shown(tally) for index, tally in tallies.items() if _kind(tally) == "number"}
    columns, faults = {}, []
    for index, tally in tallies.items():
        elsewhere = {mark for other, marks in shown.items() if other != index for mark in marks}
        elsewhere = elsewhere or {"." * sheet.uses_point}
        try:
            columns[index] = _decide(tally, sheet.options, elsewhere.pop() if len(elsewhere) == 1 else "")
        except _Fault as fault:
            faults.append(fault)
    if faults:
        raise min(faults, key=lambda fault: fault.position).error
    return rows, columns


def asked_types(sheet: Sheet) -> dict[int, str]:
    for kind in sheet.options.types.values():
        if kind not in TYPES:
            raise InvalidInput(f"--type takes COLUMN=text, COLUMN=number or COLUMN=time, not {quoted(kind)}.")
    return {sheet.index(name): kind for name, kind in sheet.options.types.items()}


def length_unit(name: str) -> str | None:
    """What a column of `HH:MM:SS` counts, if its name shows that these are not times of day."""
    return next((unit for unit, words in _LENGTHS.items() if words.search(name)), None)


def _kinds(tally: Tally, kind: str) -> tuple[str, ...]:
    return (kind, "duration") if kind == "number" and (tally.wanted or length_unit(tally.name)) else (kind,)


def _kind(tally: Tally) -> str:
    if tally.wanted:
        return tally.wanted
    filled = tally.counts.total() - tally.counts[EMPTY]
    count, kind = max((tally.count(*_kinds(tally, kind)), kind) for kind in ("number", "time"))
    if not count or 2 * count < filled or _PHONE.search(tally.name):
        return "text"
    if kind == "time":
        return "text" if _ID.search(tally.name) and not _WHEN.search(tally.name) else kind
    if _ID.search(tally.name) and count < filled:
        return "text"
    if any(each.unit not in ("", CODE.unit, ZERO.unit) for each in tally.of("number")):
        return kind
    has_fractions = any(each.fine and not each.unclear for each in tally.of("number"))
    if _ID.search(tally.name):
        return "text" if has_fractions or CODE in tally.counts else kind
    return "text" if CODE in tally.counts and not has_fractions else kind


def _decide(tally: Tally, options: Options, usual_mark: str) -> Column:
    kind = _kind(tally)
    if kind == "text":
        detail = "leading zeros or long ids" if CODE in tally.counts else ""
        if not tally.wanted and (pair := tally.lookalikes()):
            detail = f"{quoted(pair[0])} and {quoted(pair[1])} count as two values"
        return Column(tally.header, tally.name, kind, tally.blank, detail, converters.texts(options))
    fitting = ("empty", *_kinds(tally, kind))
    if strays := [each for each in tally.counts if each.kind not in fitting or each == MALFORMED]:
        stray = min(strays, key=tally.examples.__getitem__)
        raise _Fault(tally, stray, f"is not a {'date' if kind == 'time' else kind}", _remedy(tally, stray))
    type_, details, convert = (
        _times(tally, options) if kind == "time" else _numbers(tally, options, usual_mark)
    )
    detail = ", ".join(filter(None, details))
    return Column(tally.header, tally.name, type_, tally.counts[EMPTY], detail, convert)


def _remedy(tally: Tally, stray: Trait) -> str:
    position, _, text = tally.examples[stray]
    if not position and stray != MALFORMED and tally.counts[stray] == 1 and tally.rows > 2:
        return "mend it or, if that row is part of the header, pass --skip-row N or --header-row N"
    empty = f"pass --empty {shlex.quote(text)} to leave such cells empty"
    ways = [empty] * (text.isprintable() and len(text) <= 30)
    ways += [f"pass --type {tally.name}=text to keep the column as text"] * (not tally.wanted)
    return ", or ".join(["mend it", *ways])


Decision = tuple[str, list[str], converters.Converter]


def _numbers(tally: Tally, options: Options, usual_mark: str) -> Decision:
    traits = [each for each in tally.of("number") if each != ZERO]
    unit = next((each for each in traits if each.unit and each != CODE), None)
    for each in traits:
        # A bare 30 beside 30% may mean either 0.3 or 30.
        if unit and each.unit != unit.unit and (unit.unit == "%" or each.unit not in ("", CODE.unit)):
            problem = f"is not in the same unit as {quoted(tally.examples[unit].text)}"
            raise _Fault(tally, each, problem, f"use one unit, or pass --type {tally.name}=text")
    mark = _mark(tally, traits, options, usual_mark)
    length = (length_unit(tally.name) or "hours") if DURATION in tally.counts else None
    is_whole = not length and not any(mark in each.fine for each in traits)
    details = [
        ("30% is 0.3" if unit.unit == "%" else f"in {unit.unit}") if unit else "",
        f"in {length}" if length else "",
        f"decimal {'point' if mark == '.' else 'comma'}"
        if mark == "," or any(t.unclear for t in traits)
        else "",
    ]
    return "integer" if is_whole else "decimal", details, converters.figures(options, mark, is_whole, length)


def _times(tally: Tally, options: Options) -> Decision:
    if _IN_UTC.search(tally.header):
        options = replace(options, timezone=ZoneInfo("UTC"))
    traits = tally.of("time")
    orders = _ways(
        tally, traits, [options.dates] if options.dates else times.ORDERS, "order of day and month"
    )
    if len(orders) > 1 and (unclear := next((each for each in traits if each.unclear), None)):
        remedy = "give their order with " + " or ".join(f"--dates {order}" for order in sorted(orders))
        raise _Fault(tally, unclear, "does not show which is the day and which the month", remedy)
    order, has_clock = min(orders), any(each.fine for each in traits)
    details = [
        {"dmy": "day first", "mdy": "month first", "ymd": "year first"}[order] * any(t.ways for t in traits),
        "from numbers" * any(each.unit for each in traits),
        f"default zone {options.timezone}" * has_clock,
    ]
    return "time" if has_clock else "date", details, converters.moments(options, order, has_clock)


def _ways(tally: Tally, traits: list[Trait], allowed: Iterable[str], what: str) -> set[str]:
    """The ways of reading that suit every cell."""
    ways, rival = set(allowed), "the option given"
    for each in traits:
        if each.ways is not None and not ways <= each.ways:
            if not ways & each.ways:
                raise _Fault(tally, each, f"has another {what} than {rival}", "write them all in one way")
            ways &= each.ways
            rival = f"{quoted(tally.examples[each].text)} in {tally.examples[each].place}"
    return ways


def _mark(tally: Tally, traits: list[Trait], options: Options, usual: str) -> str:
    """The decimal mark. `usual` is the one that the rest of the file shows, if it does."""
    marks = _ways(tally, traits, options.decimal or ".,", "decimal mark")
    unclear = [each for each in traits if each.unclear]
    if not unclear or options.decimal:
        return max(marks)
    if usual in marks:
        return usual
    # One slip such as 12,50 among amounts like 1,500 must not divide them all by a thousand.
    clear = [each for each in traits if each.ways and not each.unclear]
    margin = sum(tally.counts[each] for each in clear) - sum(tally.counts[each] for each in unclear)
    if clear and (margin > 0 or not all(each.fine for each in clear)):
        return max(marks)
    remedy = "name the decimal mark with --decimal point or --decimal comma"
    raise _Fault(tally, unclear[0], "may have a decimal mark or a thousands mark", remedy)


def _marks_shown(tally: Tally) -> set[str]:
    return {mark for each in tally.of("number") if not each.unclear for mark in each.ways or ()}
