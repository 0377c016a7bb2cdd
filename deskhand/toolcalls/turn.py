"""The first half of the call path, for the calls of one model turn: permit, validate, approve, in order.

`advance` may be called any number of times, by any worker: the ledger says how far each call has come.
"""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deskhand.codec import dumps, wire_name
from deskhand.errors import HandOff, ToolError, suggest
from deskhand.toolcalls.attempt import Outcome
from deskhand.toolcalls.execute import approval_for, describe, execute
from deskhand.toolcalls.ledger import Decision, Entry
from deskhand.toolcalls.outcomes import NOT_RUN, finish, permit, revealed
from deskhand.toolcalls.run import Run
from deskhand.toolcalls.serializing import fingerprint
from deskhand.toolcalls.tool import AnyTool, Approval


class _Rejected(Exception):
    """The call is sound, but must not run."""


class Turn:
    def __init__(
        self,
        run: Run,
        tools: Mapping[str, AnyTool],
        *,
        confirm_writes: bool = False,
        check_repeats: bool = True,
    ) -> None:
        self._run, self._tools = run, tools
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
            entry = Entry(id, name, arguments, len(self._run.entries), write=write, key=key)
            self._run.record(entry)
        if error and entry.status == "new":
            finish(self._run, entry, "error", error)
        return entry

    async def advance(self, entries: Sequence[Entry]) -> list[Entry]:
        """Take the calls as far as they can go now, and return those that the turn waits for."""
        for group in _groups(entries):
            halted = any(each.hand_off or each.status == "unknown" for each in entries)
            if len(group) > 1:
                await asyncio.gather(*(self._step(each, halted) for each in group))
            else:
                await self._step(group[0], halted)
            waiting = [entry for entry in group if not entry.finished]
            if any(entry.status == "asking" for entry in waiting):
                # Whoever must decide sees all of the turn's requests at once.
                for later in entries[entries.index(group[-1]) + 1 :]:
                    if later.status == "new":
                        await self._admit(later)
            if waiting:
                return waiting
        return []

    async def call(self, entry: Entry, given: dict[str, Any]) -> Outcome | None:
        """Take a node's call as far as it can go now. Return what its function did, if that ran here."""
        return await self._step(entry, False, given)

    async def run_sent(self, entry: Entry) -> None:
        """Run a slow call, on the worker that took it from the `tools` queue."""
        if not entry.finished and (admitted := await self._admit(entry)):
            await execute(self._run, entry, *admitted)

    async def _step(self, entry: Entry, halted: bool, given: dict[str, Any] | None = None) -> Outcome | None:
        run = self._run
        if entry.finished:
            return None
        if entry.slow:
            if run.stop and await run.withdraw_slow_call(entry):
                finish(run, entry, "rejected", NOT_RUN)
        elif run.stop or halted:
            finish(run, entry, "rejected", NOT_RUN if run.stop else "Not run: a person is taking over.")
        elif admitted := await self._admit(entry, given):
            tool, arguments = admitted
            if not (tool.slow and entry.status == "ready" and run.queue_slow_call(entry, tool)):
                return await execute(run, entry, tool, arguments)
        return None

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
        except ToolError as refusal:
            finish(self._run, entry, "error", str(refusal))
        except _Rejected as rejection:
            finish(self._run, entry, "rejected", str(rejection))
        except HandOff as hand_off:
            entry.hand_off = self._run.vault.hide(str(hand_off) or entry.name)
            finish(self._run, entry, "rejected", "Not run: a person is taking over.")
        else:
            if entry.status not in ("new", "asking"):
                return tool, arguments
        return None

    async def _open(self, entry: Entry, tool: AnyTool, arguments: dict[str, Any]) -> None:
        mark = fingerprint(tool.name, arguments)
        for twin in self._run.entries.values() if self._check_repeats else ():
            if twin is not entry and twin.parent is None and mark in twin.fingerprints:
                if twin.status == "rejected" and twin.approver:
                    raise _Rejected(f"{twin.error} That holds: do not ask again.")
                if not entry.write:
                    continue
                if not twin.finished:
                    return  # It stays new until its twin has ended.
                if twin.status == "ok":
                    raise _Rejected(
                        f"Not run again: this was already done, with the result {dumps(twin.result)}"
                    )
                entry.retry_of, entry.started = twin.retry_of or twin.id, twin.started
        entry.fingerprints = (mark,)
        needed = await approval_for(self._run, entry, tool, arguments)
        if needed is None and entry.write and self._confirm_writes:
            needed = Approval("user", describe(entry))
        entry.status = "asking" if needed else "ready"
        if needed:
            entry.approver, entry.summary = needed.approver, self._run.vault.hide(str(needed.summary))
            entry.opened, entry.omitted = time.time(), tool.signature.omitted(entry.arguments)
            self._run.record(entry)

    async def _follow(
        self, decision: Decision, entry: Entry, tool: AnyTool, arguments: dict[str, Any]
    ) -> dict[str, Any]:
        if decision.verdict == "expired":
            raise HandOff(f"Nobody decided in time on: {entry.summary}")
        if decision.verdict == "rejected":
            who = "Staff rejected it" if entry.approver == "staff" else "The user did not confirm it"
            raise _Rejected(f"Not run. {who}{': ' + decision.reason if decision.reason else '.'}")
        if decision.arguments:
            entry.asked = entry.asked or entry.arguments
            entry.arguments = entry.arguments | decision.arguments
            entry.note = f"The approver changed the arguments to {dumps(entry.arguments)}. That is final."
            arguments = tool.signature.validate(revealed(self._run, entry.arguments))
            entry.fingerprints = (*entry.fingerprints, fingerprint(tool.name, arguments))
        # Checked again, because the records may have changed while the call waited.
        if needed := await approval_for(self._run, entry, tool, arguments):
            if needed.approver == "staff" and entry.approver != "staff":
                raise ToolError("Not run: as it now stands, it needs the approval of staff.")
            if not decision.arguments and self._changed(entry, needed):
                raise ToolError("Not run: the details have changed since it was approved. Ask for it again.")
        entry.status = "ready"
        return arguments

    def _changed(self, entry: Entry, needed: Approval) -> bool:
        return self._run.vault.reveal(str(needed.summary)) != self._run.vault.reveal(entry.summary)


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
