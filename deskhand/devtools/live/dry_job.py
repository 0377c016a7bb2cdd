"""A job in the sandbox: it is stored as on any worker, and runs as a dry run."""

import json
from collections.abc import Mapping
from dataclasses import replace

from deskhand.engine.lease import Claim
from deskhand.engine.leased_job import LeasedJob
from deskhand.nodes.dry_run import DryRun, DryRunOptions, Models, from_record
from deskhand.toolcalls.ledger import Decision, Entry
from deskhand.toolcalls.tool import AnyTool

STUDIO_USER = "(studio)"
"""Whose the threads are that Studio makes."""
RECORDED = "recorded calls"
"""In a copy's memory: the calls of the live thread, which answer the same calls here."""

_models = Models()


class DryJob(LeasedJob, DryRun):
    scratch = True

    def __init__(self, claim: Claim, roles: frozenset[str], queued_tools: Mapping[str, AnyTool]) -> None:
        # With no tools for the queue, a slow one runs inline, where it is stubbed like any other.
        super().__init__(claim, roles, {})
        given = self.request.context or {}
        if self.request.user == STUDIO_USER:
            roles = frozenset(given.get("roles") or ["customer", "analyst"])
            self.request = replace(self.request, user=given.get("user") or "ada", roles=roles)
        recorded = (Entry(**each) for each in json.loads(self.memory.get(RECORDED, "[]")))
        self.options = DryRunOptions(from_record(recorded), given.get("model") or None, models=_models)

    def record(self, entry: Entry) -> None:
        super().record(entry)
        if entry.status == "asking":  # Nothing would come of it, and nobody is there to ask.
            self.decisions[entry.id] = Decision("approved", "studio")

    def note_write(self) -> None:
        """None is made, so a fork may go back to any step."""
