"""Who is asking, and which threads and runs they reach. It all comes from the key."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote
from uuid import UUID

from fastapi import Depends, Request

from deskhand.api.caller import Caller
from deskhand.api.v1.schedules import seen_by
from deskhand.engine import assistants, keys, lookup, thread_info
from deskhand.engine.assistants import Assistant
from deskhand.engine.checks import name
from deskhand.engine.record import JobRecord
from deskhand.engine.run_options import job_in, options_in
from deskhand.engine.schedules.stored import Stored
from deskhand.engine.thread_info import ThreadInfo
from deskhand.errors import Forbidden, InvalidInput, NotFound
from deskhand.toolcalls.ledger import DESK_GRAPH

USER_HEADER, ROLES_HEADER = "x-deskhand-user", "x-deskhand-roles"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FITS_A_PATH = re.compile(r"[\w-]+", re.ASCII)


@dataclass(frozen=True)
class Access:
    caller: Caller
    user: str
    """Whose threads are its own. Only a service may name another."""
    named_roles: list[str] | None = None
    is_for_one_user: bool = False
    """Whether a service has named its user, and so reaches no other."""
    studio: str = ""
    """Under `deskhand studio --live`: `live` where it only reads, or `sandbox`. Neither opens a vault."""

    @property
    def is_trusted(self) -> bool:
        """Whether it gets the whole API. Any other key sends and sees what it could under `/v1`."""
        return self.caller.reaches_every_graph

    def require_trust(self, what: str) -> None:
        if not self.is_trusted:
            raise Forbidden(f"{what} needs a service key, or one with the role 'developer'.")

    def require_owner(self, user: str) -> None:
        """Staff may read another's thread. Only a service may act on it."""
        if user != self.user and not self.caller.holder.service:
            raise Forbidden("This is another user's thread, which only a service key may change.")

    def require_rewritable(self, graph: str | None) -> None:
        """For a fork, an edit, a copy or a rollback."""
        if graph == DESK_GRAPH and self.studio != "sandbox":
            raise Forbidden(
                "A conversation with the desk is never forked, edited or rolled back; try that on a copy, "
                "with `deskhand studio --live`."
            )

    def roles(self, thread: ThreadInfo | None = None) -> list[str]:
        """Return those of a new job. Unless it names them, a service acts as a customer, or as the thread has."""
        holder = self.caller.holder
        if self.named_roles is not None:
            return self.caller.narrowed(self.named_roles)
        if not holder.service:
            return holder.roles
        if thread and thread.roles:
            return thread.roles
        return self.caller.narrowed(["customer"]) if self.caller.has("customer") else holder.roles

    def shown_id(self, thread_id: str, user: str, thread: str) -> str:
        """A thread's name is unique only for its user, so others know it by a UUID that is derived from both."""
        return thread if user == self.user and _FITS_A_PATH.fullmatch(thread) else str(UUID(thread_id))

    def id_of(self, thread: ThreadInfo) -> str:
        return self.shown_id(thread.id, thread.user, thread.name)

    async def find_thread(self, given: str) -> ThreadInfo | None:
        """Return its own thread of this name, or else the one in reach that has this derived id."""
        own = await self.caller.run(thread_info.describe(keys.thread_id(self.user, name("thread id", given))))
        if own and not await self.sees(own):
            raise no_thread(given)
        if own or not is_uuid(given):
            return own
        derived = await self.caller.run(thread_info.describe(UUID(given).hex))
        return derived if derived and await self.sees(derived) else None

    async def thread(self, given: str, *, may_be_temporary: bool = False) -> ThreadInfo:
        """One that is out of reach looks exactly like one that does not exist."""
        found = await self.find_thread(given)
        if found is None or (found.is_temporary and not may_be_temporary):
            require_uuid("thread id", given)
            raise no_thread(given)
        return found

    async def sees(self, thread: ThreadInfo) -> bool:
        return await self._reaches(thread.user, thread.roles, thread.graph)

    async def run(self, thread: str, given: str) -> JobRecord:
        for job in await self.caller.run(lookup.records([job_in(name("run id", given))])):
            request = job.request
            is_on_thread = thread in (str(UUID(job.thread_id)), request.user == self.user and request.thread)
            if is_run(job) and is_on_thread and await self.sees_job(job):
                return job
        require_uuid("run id", given)
        raise NotFound(f"This thread has no run {given!r}; check both ids.")

    async def sees_job(self, job: JobRecord) -> bool:
        return await self._reaches(job.request.user, sorted(job.request.roles), job.request.graph)

    async def assistant(self, id_or_graph: str) -> Assistant:
        """One whose graph is closed to the key looks exactly like one that does not exist."""
        found = await self.caller.run(assistants.find(id_or_graph))
        if (
            self.is_trusted
            or found.graph_id == DESK_GRAPH
            or found.graph_id in await self.caller.open_graphs()
        ):
            return found
        raise assistants.missing(id_or_graph)

    async def sees_schedule(self) -> Callable[[Stored], bool]:
        sees = await seen_by(self.caller)
        return lambda each: (
            sees(each) and (not self.is_for_one_user or each.definition.request["user"] == self.user)
        )

    async def _reaches(self, user: str, roles: list[str], graph: str | None) -> bool:
        if graph == "" or (self.is_for_one_user and user != self.user):
            return False
        return self.caller.sees(user, roles) and await self.caller.sees_graph(graph or DESK_GRAPH)


def is_run(job: JobRecord) -> bool:
    """A state update is a job too, but no run."""
    return "status" in job.row and "deleted" not in job.row and not options_in(job.request.options).supersteps


def is_uuid(text: str) -> bool:
    return bool(_UUID.fullmatch(text))


def require_uuid(what: str, text: str) -> str:
    if not is_uuid(text):
        raise InvalidInput(f"The {what} {text[:60]!r} is not a UUID in lower case; check it.")
    return text


def no_thread(given: str) -> NotFound:
    return NotFound(f"Thread {given!r} was not found; check the id, or create the thread first.")


async def access_of(request: Request) -> Access:
    caller: Caller = request.state.caller
    user, roles = request.headers.get(USER_HEADER), request.headers.get(ROLES_HEADER)
    return Access(
        caller,
        caller.as_user("user", {} if user is None else {"user": unquote(user)}),
        None if roles is None else [unquote(each.strip()) for each in roles.split(",")],
        user is not None,
    )


Accessing = Annotated[Access, Depends(access_of)]
