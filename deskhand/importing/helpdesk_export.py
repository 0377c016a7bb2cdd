"""Reads a helpdesk's export as tickets."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from itertools import compress
from typing import Any

from deskhand.errors import InvalidInput, suggest
from deskhand.importing import converters, helpdesks
from deskhand.importing.columns import asked_types, duration_unit, read_columns
from deskhand.importing.helpdesks import FIELDS, spelling
from deskhand.importing.options import import_failed, listed, quoted
from deskhand.importing.sheet import Batch, Sheet
from deskhand.records.addresses import folded
from deskhand.records.column_types import clip
from deskhand.records.ticket_search import UNFINISHED
from deskhand.records.tickets import MAX_COMMENT, MAX_SUBJECT

TIMES = ("created", "first_reply", "resolved")
# A helpdesk's user 2222 need not be this desk's user 2222, who could then read a stranger's tickets.
FOREIGN = "imported:"
MAX_ID = 320
_NUMBERED = re.compile(r"#?(\d+)(?:\.0)?")


@dataclass(frozen=True)
class Mappings:
    columns: Mapping[str, str] = field(default_factory=dict)
    statuses: Mapping[str, str] = field(default_factory=dict)
    priorities: Mapping[str, str] = field(default_factory=dict)


class Export:
    def __init__(self, sheet: Sheet, mappings: Mappings) -> None:
        self._sheet, self._mappings = sheet, mappings
        self._words = {
            "status": helpdesks.meanings(helpdesks.STATUSES, mappings.statuses, "--status"),
            "priority": helpdesks.meanings(helpdesks.PRIORITIES, mappings.priorities, "--priority")
            | {"": "normal"},
        }
        self.indexes = self._match_columns()
        wanted = {index: self._type(name) for name, index in self.indexes.items()}
        asked = {index: kind for index, kind in asked_types(sheet).items() if wanted.get(index) is None}
        _, columns = read_columns(sheet, wanted | asked)
        self.columns = {name: columns[index] for name, index in self.indexes.items()}
        for name in TIMES[1:]:
            column = self.columns.get(name)
            if column and column.type not in ("date", "time") and not self._is_duration(name):
                del self.columns[name]
        self.seen: dict[str, dict[str, str]] = {"status": {}, "priority": {}}
        self.counts: Counter[str] = Counter()

    def batches(self) -> Iterator[dict[str, list[Any]]]:
        for batch in self._sheet.batches("Loading"):
            cells: dict[str, list[Any]] = {name: [None] * len(batch.rows) for name in FIELDS}
            cells |= {
                name: each.convert(batch.columns[self.indexes[name]]) for name, each in self.columns.items()
            }
            self._check_ids(batch, cells)
            for name in self._words:
                cells[name] = self._translate(batch, name, cells[name])
            self._fill_times(cells)
            self._fill_texts(cells)
            cells["place"] = [batch.header.place(row) for row in batch.rows]
            kept = [status != "skip" for status in cells["status"]]
            self.counts["skipped"] += kept.count(False)
            yield {name: list(compress(values, kept)) for name, values in cells.items()}

    def _match_columns(self) -> dict[str, int]:
        for name in self._mappings.columns:
            if name not in FIELDS:
                raise InvalidInput(f"A ticket has no field {quoted(name)}. {suggest(name, FIELDS)}")
        found = {name: self._sheet.index(header) for name, header in self._mappings.columns.items()}
        headers = [spelling(header) for header in self._sheet.headers]
        for name, words in FIELDS.items():
            indexes = (headers.index(word) for word in map(spelling, words.split()) if word in headers)
            if name not in found and (free := [each for each in indexes if each not in found.values()]):
                found[name] = free[0]
        for name in ("id", "description" if "description" in found else "subject", "status"):
            if name not in found:
                raise import_failed(
                    f"None of the columns ({listed(self._sheet.names, 30)}) is known as a ticket's {name}",
                    f"name it with --column {name}=HEADER",
                )
        return {name: found[name] for name in FIELDS if name in found}

    def _type(self, name: str) -> str | None:
        if name not in TIMES:
            return "text"
        if name != "created" and self._is_duration(name):
            return "number"
        # `First response time` holds times in some exports, and durations in no stated unit in others.
        return "time" if name == "created" or name in self._mappings.columns else None

    def _is_duration(self, name: str) -> bool:
        return "created" in self.indexes and bool(duration_unit(self._sheet.names[self.indexes[name]]))

    def _check_ids(self, batch: Batch, cells: dict[str, list[Any]]) -> None:
        for name in ("id", "customer"):
            for at, value in enumerate(cells[name]):
                if (name == "id" and not value) or len(value or "") > MAX_ID:
                    raise import_failed(
                        f"Column {quoted(self.columns[name].header)}, {batch.place(at)}: "
                        f"the {name} is empty or over {MAX_ID} characters",
                        "fix it, or leave the row out with --skip-row N",
                    )
            # A spreadsheet or pandas may have turned 17 into 17.0 between two exports.
            cells[name] = [
                match[1] if (match := _NUMBERED.fullmatch(each or "")) else each for each in cells[name]
            ]

    def _translate(self, batch: Batch, name: str, values: list[str | None]) -> list[str]:
        found = {value: self._words[name].get(spelling(value or ""), "") for value in dict.fromkeys(values)}
        if unknown := [value for value, ours in found.items() if not ours]:
            first, *others = (quoted(value or "") for value in unknown)
            choices = helpdesks.STATUSES if name == "status" else helpdesks.PRIORITIES
            example = shlex.quote(f"{first[1:-1]}={next(iter(choices))}")
            also = f" (nor {listed(others)})" if others else ""
            raise import_failed(
                f"Column {quoted(self.columns[name].header)}, {batch.place(values.index(unknown[0]))}: "
                f"{first} is not a known {name}{also}",
                f"map it to one of {', '.join(choices)}, as in --{name} {example}",
            )
        self.seen[name] |= {value.lower(): ours for value, ours in found.items() if value}
        return [found[value] for value in values]

    def _fill_times(self, cells: dict[str, list[Any]]) -> None:
        for name in TIMES:
            column = self.columns.get(name)
            if column and column.type == "date":
                cells[name] = [
                    converters.in_utc(datetime.combine(day, time()), self._sheet.options) if day else None
                    for day in cells[name]
                ]
            elif column and column.type != "time":
                unit = converters.SECONDS[duration_unit(column.name) or ""]
                zero_is_never = column.name in helpdesks.ZERO_IS_NEVER
                cells[name] = [
                    _after(*pair, unit, zero_is_never)
                    for pair in zip(cells["created"], cells[name], strict=True)
                ]
        for at, (status, created) in enumerate(zip(cells["status"], cells["created"], strict=True)):
            if status in UNFINISHED:
                cells["resolved"][at] = None
            for name in TIMES[1:]:
                if created and (moment := cells[name][at]) and moment < created:
                    # A date with no time of day may be that of the opening itself.
                    is_same_day = self.columns[name].type == "date" and created - moment < timedelta(days=1)
                    cells[name][at] = created if is_same_day else None
                    self.counts["backwards"] += not is_same_day

    def _fill_texts(self, cells: dict[str, list[Any]]) -> None:
        pairs = list(zip(cells["subject"], cells["description"], strict=True))
        cells["subject"] = [
            clip(" ".join((subject or body or "(no subject)")[:MAX_COMMENT].split()), MAX_SUBJECT)
            for subject, body in pairs
        ]
        bodies = [body or subject or "" for subject, body in pairs]
        cells["description"] = [clip(body, MAX_COMMENT) or None for body in bodies]
        self.counts["clipped"] += sum(len(body) > MAX_COMMENT for body in bodies)
        is_ours = "customer" in self._mappings.columns
        cells["customer"] = [
            folded(user) if user and (is_ours or "@" in user) else FOREIGN + (user or "")
            for user in cells["customer"]
        ]
        self.counts["foreign"] += sum(user.startswith(FOREIGN) for user in cells["customer"])


def _after(start: datetime | None, duration: str | None, unit: int, zero_is_never: bool) -> datetime | None:
    if not (start and duration) or (zero_is_never and not float(duration)):
        return None
    try:
        return start + timedelta(seconds=round(float(duration) * unit))
    except OverflowError:
        return None
