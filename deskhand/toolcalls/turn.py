"""The first half of the call path, for the calls of one model turn: permit, validate, approve, in order.

`advance` may be called any number of times, by any worker: the ledger says how far each call has come.
"""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deskhand.codec import wire_name
from deskhand.errors import HandOff, ToolError, TryLater, suggest
from deskhand.toolcalls import edits, outages, repeats
from deskhand.toolcalls.attempt import Outcome
from deskhand.toolcalls.completion import check_pending
from deskhand.toolcalls.execute import CheckFailed, approval_for, execute, plain_approval
from deskhand.toolcalls.ledger import USER, Decision, Entry
from deskhand.toolcalls.outcomes import (
    Closed,
    finish,
    finish_unrun,
    give_up,
    is_withdrawn,
    permit,
    put_off,
    revealed,
)
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import fingerprint
from deskhand.toolcalls.tool import AnyTool

_TAKING_OVER = "Not run: a person is taking over."


class Turn:
    def __init__(
        self,
        run: Run,
        tools: Mapping[str, AnyTool],
        *,
        confirm_writes: bool = False,
        check_repeats: bool = True,
        yields_to_messages: bool = False,
    ) -> None:
        """If it `yields_to_messages`, a write or an approval is put off while the user's next message is unread."""
        self._run, self._tools, self._yields = run, tools, yields_to_messages
        self._confirm_writes, self._check_repeats = confirm_writes, check_repeats

    def enter(
        self, id: str, name: str, arguments: dict[str, Any], error: str | None = None, key: str | None = None
    ) -> Entry:
        """Return the ledger's entry for a call. One with an `error` ends at once, unrun."""
        entry = self._run.entries.get(id)
        if entry is None:
            if name not in self._tools:
                name = next((each for each in self._tools if wire_name(each) == name), name)
            tool = self._tools.get(name)
            write = bool(tool and not tool.read_only)
            # Before the entry, so that approvers, the repeat check and the audit trail see what really runs.
            arguments = tool.as_meant(arguments) if tool and not error else arguments
            entry = Entry(id, name, arguments, len(self._run.entries), write=write, key=key)
            self._run.record(entry)
        if error and entry.status == "new":
            finish(self._run, entry, "error", error)
        return entry

    async def advance(self, entries: Sequence[Entry]) -> list[Entry]:
        """Take the calls as far as they can go now, and return those that the turn waits for."""
        for group in _groups(entries):
            halted = any(each.hand_off or each.status in ("unknown", "expired") for each in entries)
            if any(each.status == "put_off" for each in entries):
                for entry in group:
                    if entry.can_be_put_off:
                        put_off(self._run, entry)
            if len(group) > 1:
                await asyncio.gather(*(self._step(each, halted) for each in group))
            else:
                await self._step(group[0], halted)
            waiting = [entry for entry in group if not entry.finished]
            if any(entry.status == "asking" for entry in waiting):
                # Whoever must decide sees all of the turn's requests at once.
                for later in entries[entries.index(group[-1]) + 1 :]:
                    if later.status == "new" and not later.retry_at:
                        await self._admit(later)
            if waiting:
                return waiting
        return []

    async def call(self, entry: Entry, given: dict[str, Any]) -> Outcome | None:
        """Take a node's call as far as it can go now. Return what its function did, if that ran here."""
        return await self._step(entry, False, given)

    async def run_sent(self, entry: Entry) -> None:
        """Run a slow call, on the worker that took it from the `tools` queue."""
        if entry.status in ("sent", "running") and (admitted := await self._admit(entry)):
            await execute(self._run, entry, *admitted)

    async def _step(self, entry: Entry, halted: bool, given: dict[str, Any] | None = None) -> Outcome | None:
        run, outcome = self._run, None
        if entry.finished:
            return None
        if is_withdrawn(run, entry):
            finish_unrun(run, entry)
        elif entry.status == "pending":
            pass
        elif entry.slow:
            if run.stop and await run.take_back_slow_call(entry):
                finish_unrun(run, entry)
        elif run.stop:
            finish_unrun(run, entry)
        elif halted:
            finish(run, entry, "rejected", _TAKING_OVER)
        elif outages.is_due(run, entry) and (admitted := await self._admit(entry, given)):
            outcome = await self._start(entry, *admitted)
        if entry.retry_at and not entry.finished:
            run.wake_within(entry.retry_at - time.time())
        if entry.status == "pending":
            await check_pending(run, entry)
            return None
        return outcome if entry.finished else None

    async def _start(self, entry: Entry, tool: AnyTool, arguments: dict[str, Any]) -> Outcome | None:
        yields = self._yields and entry.write and entry.can_be_put_off
        if tool.slow and entry.status == "ready":
            if yields and await self._has_unread():
                return put_off(self._run, entry)
            if self._run.queue_slow_call(entry, tool):
                return None
        return await execute(self._run, entry, tool, arguments, yields_to_messages=yields)

    async def _has_unread(self) -> bool:
        await self._run.hear_news()
        return self._run.has_unread

    async def _admit(
        self, entry: Entry, given: dict[str, Any] | None = None
    ) -> tuple[AnyTool, dict[str, Any]] | None:
        """Return the tool and its keywords if the call may run now. Otherwise the entry has ended, or waits.

        `given` are the arguments as Python values, where the caller has them.
        """
        try:
            tool = self._tools.get(entry.name)
            if tool is None:
                offered = [name for name, each in self._tools.items() if each.allows(self._run.request.roles)]
                raise ToolError(f"There is no tool {entry.name!r}. {suggest(entry.name, offered)}")
            tool = self._run.resolve(entry, tool)
            masked = entry.arguments if given is None or entry.asked else given
            arguments = await permit(self._run, entry, tool, revealed(self._run, masked))
            if entry.status == "new":
                await self._open(entry, tool, arguments)
            if entry.status == "asking" and (decision := self._run.decisions.get(entry.id)):
                arguments = await self._follow(decision, entry, tool, arguments)
        except TryLater as fault:
            if not outages.try_later(self._run, entry, fault):
                give_up(
                    self._run,
                    entry,
                    f"{entry.name} was not run: the check before it is unavailable. {fault}".strip(),
                )
        except (CheckFailed, Closed) as failure:
            give_up(self._run, entry, str(failure))
        except ToolError as refusal:
            finish(self._run, entry, "error", str(refusal))
        except repeats.Repeat as repeat:
            finish(self._run, entry, "rejected", str(repeat))
        except HandOff as hand_off:
            entry.hand_off = self._run.vault.hide(str(hand_off) or entry.name)
            finish(self._run, entry, "rejected", _TAKING_OVER)
        else:
            if entry.status in ("ready", "sent", "running"):
                return tool, arguments
        return None

    async def _open(self, entry: Entry, tool: AnyTool, arguments: dict[str, Any]) -> None:
        run, mark = self._run, fingerprint(tool.name, arguments)
        if self._check_repeats:
            if not repeats.check_own_job(run, entry, mark):
                return
            repeats.check_other_jobs(run, entry, mark)
        entry.fingerprints = (mark,)
        needed = await approval_for(run, entry, tool, arguments)
        if needed is None and entry.write and self._confirm_writes:
            needed = plain_approval(run, entry, USER)
        if needed is None:
            entry.status = "ready"
            return
        if self._check_repeats:
            repeats.check_other_approvals(run, entry, tool, needed)
        if self._yields and await self._has_unread():
            put_off(run, entry)
            return
        entry.approver, entry.summary = needed.approver, run.vault.hide(str(needed.summary))
        entry.approved_by = repeats.confirming_reply(run, entry, needed)
        if entry.approved_by:
            entry.status = "ready"
        else:
            entry.status, entry.opened, entry.failing_since = "asking", time.time(), None
            entry.omitted = tool.signature.omitted(entry.arguments)
        run.record(entry)

    async def _follow(
        self, decision: Decision, entry: Entry, tool: AnyTool, arguments: dict[str, Any]
    ) -> dict[str, Any]:
        run = self._run
        if decision.verdict == "expired":
            entry.hand_off = f"Nobody decided in time on: {entry.summary}"
            finish(run, entry, "expired", "Not run: it expired before anyone decided.")
        elif decision.verdict == "rejected":
            who = "The user did not confirm it" if entry.approver == USER else "Staff rejected it"
            finish(
                run, entry, "rejected", f"Not run. {who}{': ' + decision.reason if decision.reason else '.'}"
            )
        elif decision.verdict == "replied":
            put_off(run, entry)
        elif decision.verdict == "withdrawn":
            finish_unrun(run, entry)
        elif decision.arguments:
            return await self._follow_edit(decision, entry, tool)
        else:
            # Checked again, because the records may have changed while the call waited.
            needed = await approval_for(run, entry, tool, arguments)
            if needed and needed.approver not in (entry.approver, USER):
                raise ToolError(f"Not run: as it now stands, it needs the approval of {needed.approver}.")
            if needed and callable(tool.approval) and not repeats.has_summary(run, entry, needed):
                raise ToolError("Not run: the details have changed since it was approved. Ask for it again.")
            entry.status, entry.approved_by = "ready", decision.by
        return arguments

    async def _follow_edit(self, decision: Decision, entry: Entry, tool: AnyTool) -> dict[str, Any]:
        run = self._run
        edits.apply(entry, decision.arguments or {})
        try:
            arguments = tool.signature.validate(revealed(run, entry.arguments))
            needed = await approval_for(run, entry, tool, arguments)
        except ToolError as refusal:
            edits.load_copy(run, entry, str(refusal))
            return {}
        entry.fingerprints = tuple(dict.fromkeys([*entry.fingerprints, fingerprint(tool.name, arguments)]))
        if needed and needed.approver != entry.approver:
            edits.pass_on(run, entry, needed)
        else:
            entry.status, entry.approved_by = "ready", decision.by
        return arguments


def _groups(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Reads that stand together run side by side; each write runs alone."""
    group: list[Entry] = []
    for entry in entries:
        if group and (entry.write or group[-1].write):
            yield group
            group = []
        group.append(entry)
    if group:
        yield group
