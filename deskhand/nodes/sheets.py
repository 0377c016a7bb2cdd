"""Offering an agent the sheets that were sent on its thread, through the tools that can read them."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from deskhand.codec import SHEET_HINT, dumps
from deskhand.errors import TryLater
from deskhand.importing.sent_sheets import SentSheet, sheets_in
from deskhand.llm.classifier import Described
from deskhand.metrics.engine import MAX_LISTED
from deskhand.metrics.model import TIME_UNITS
from deskhand.settings import settings
from deskhand.toolcalls.job_context import uploads_of
from deskhand.toolcalls.node_calls import pause
from deskhand.toolcalls.outages import pause_after
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.tool import AnyTool
from deskhand.uploads import is_sheet

Words = dict[str, list[str]]

UNREACHABLE = "The sheet of this conversation cannot be fetched from the database just now; ask again later."

_DATABASE = "The database"
_loaders = ThreadPoolExecutor(8, thread_name_prefix="deskhand-sheets")


@dataclass(frozen=True)
class _ForThread:
    """A tool whose parameters list this thread's names."""

    name: str
    description: str
    examples: Sequence[str]
    counterexamples: Sequence[str]
    parameters: Mapping[str, Any]
    is_for_one_thread = True


def reads_sheets(tools: Sequence[AnyTool]) -> bool:
    return any(each.sheet_hints for each in tools)


def has_new_sheet(run: Run) -> bool:
    return any(turn == run.request.job_id and is_sheet(file.name) for turn, file in run.sent_files)


async def load(run: Run, tools: Sequence[AnyTool]) -> list[SentSheet]:
    """Only for a caller who has a tool for them, so a customer's file is never opened.

    While an archived sheet cannot be fetched, the job waits. Raises TryLater once it can wait no longer.
    """
    if not (any(is_sheet(file.name) for _, file in run.sent_files) and reads_sheets(tools)):
        return []
    try:
        sheets = await asyncio.wrap_future(_loaders.submit(sheets_in, uploads_of(run, run.loop), run.state))
    except TryLater:
        if not _wake_later(run):
            raise
        raise pause(run, {"waits_for": _DATABASE}) from None
    if run.fields.get("sheets_failing_since"):
        run.note(sheets_failing_since="")
    return sheets


def _wake_later(run: Run) -> bool:
    """Return False if the job cannot wait any longer."""
    now = time.time()
    since = float(run.fields.get("sheets_failing_since") or now)
    left = since + settings().outage_seconds - now
    if not run.can_wait or left <= 0:
        return False
    if not run.fields.get("sheets_failing_since"):
        run.note(sheets_failing_since=str(now))
        run.emit("delayed", reason="database", name=_DATABASE)
    run.wake_within(min(pause_after(now - since), left))
    return True


def remarks(sheets: Sequence[SentSheet]) -> dict[str, str]:
    """Return what the model is told beside each one's name."""
    return {each.file_id: _remark(each) for each in sheets}


def offered(tools: Sequence[AnyTool], sheets: Sequence[SentSheet]) -> list[Described]:
    """Return the tools with the sheets' names added. One that only takes a sheet is left out until there is one."""
    if not sheets:
        return [each for each in tools if not each.needs_sheet]
    return [_with_names(each, _names_in(sheets), keeps_own=True) for each in tools]


def offered_offline(tools: Sequence[AnyTool], newest: SentSheet) -> list[Described]:
    """The offline model could not tell the shop's revenue from a sheet's, so it gets only the newest sheet's names."""
    if newest.refusal:
        return [each for each in tools if each.needs_sheet]
    names = _names_in([newest])
    return [_with_names(each, names, keeps_own=False) for each in tools if not each.needs_sheet]


def _remark(sheet: SentSheet) -> str:
    if sheet.metrics is None:
        return f"Not read. Tell the user why, and use no other figures in its place: {sheet.refusal}"
    model = sheet.metrics.model
    names = {"metrics": list(model.metrics)[:MAX_LISTED], "dimensions": list(model.dimensions)[:MAX_LISTED]}
    return " ".join(
        [
            f"A table of {sheet.rows:,} rows, which your tools read under these names: {dumps(names)}.",
            *sheet.notes,
        ]
    )


def _names_in(sheets: Sequence[SentSheet]) -> dict[str, Words]:
    models = [each.metrics.model for each in sheets if each.metrics]
    dimensions = {name: words for model in models for name, words in model.dimension_words.items()}
    return {
        "metric": {name: words for model in models for name, words in model.metric_words.items()},
        "dimension": dimensions,
        "group": {name: words for name, words in dimensions.items() if name not in TIME_UNITS},
    }


def _with_names(tool: AnyTool, names: Mapping[str, Words], *, keeps_own: bool) -> Described:
    def changed(schema: Any) -> Any:
        if isinstance(schema, list):
            return [changed(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        if not (isinstance(hint := schema.get(SHEET_HINT), str) and hint in names):
            return {key: changed(value) for key, value in schema.items()}
        words = (schema.get("x-synonyms", {}) if keeps_own else {}) | names[hint]
        plain = {key: value for key, value in schema.items() if key not in ("enum", "x-synonyms")}
        is_listed = 0 < len(words) <= MAX_LISTED and ("enum" in schema or not keeps_own)
        return plain | {"enum": list(words), "x-synonyms": words} if is_listed else plain

    if not tool.sheet_hints:
        return tool
    return _ForThread(
        tool.name, tool.description, tool.examples, tool.counterexamples, changed(tool.parameters)
    )
