"""What the holder of a key may see and do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from deskhand.engine import fleet, jobs, lookup, threads
from deskhand.engine.checks import name, role_names
from deskhand.engine.connection import AsyncConnection, Flow
from deskhand.engine.credentials import Holder
from deskhand.errors import Forbidden
from deskhand.language.sentences import say
from deskhand.results import ApprovalRequest, Result, Thread, json_in
from deskhand.toolcalls.ledger import ANONYMOUS, DESK_GRAPH, EVERY_ROLE, USER
from deskhand.toolcalls.roles import LIMITED_BY, may_read

T = TypeVar("T")

SEE_CALLS = ("staff", "analyst", "developer")
"""The roles that see what went into a call and came out, errors and traces."""


@dataclass(frozen=True)
class Caller:
    holder: Holder
    connection: AsyncConnection
    verify: Callable[[], Flow[Holder | None]]
    """Looks the credential up again."""
    limits: frozenset[str] = frozenset()
    """Those of its roles that have a row filter."""

    async def run(self, flow: Flow[T]) -> T:
        return await self.connection.run(flow)

    def has(self, *roles: str) -> bool:
        """Whether it has any of them."""
        return any(role in self.holder.roles for role in (EVERY_ROLE, *roles))

    def require(self, *roles: str) -> None:
        if not self.has(*roles):
            raise Forbidden(f"This needs a key with the role {' or '.join(map(repr, roles))}.")

    @property
    def acts_for_others(self) -> bool:
        return self.holder.service or self.has("staff")

    @property
    def reaches_every_graph(self) -> bool:
        return self.holder.service or self.has("developer")

    async def open_graphs(self) -> list[str]:
        """Return the desk, and the graphs that list one of the key's roles."""
        described = await self.run(fleet.graphs())
        return [DESK_GRAPH, *(name for name, each in described.items() if self.has(*each["roles"]))]

    async def require_graph(self, graph: str) -> None:
        """One that does not exist is refused in the same words, so that its name tells nothing."""
        if graph != DESK_GRAPH and not self.reaches_every_graph and graph not in await self.open_graphs():
            raise Forbidden(f"No graph {graph!r} is open to this key; it needs a role that the graph lists.")

    async def visible_graphs(self, wanted: Iterable[str] | None) -> list[str] | None:
        """Return those of the wanted graphs whose jobs it may see; None stands for all.

        Staff decide the approvals of every graph, so they see the jobs also of those that they cannot start.
        """
        if self.reaches_every_graph or self.has("staff"):
            return None if wanted is None else list(wanted)
        allowed = await self.open_graphs()
        return allowed if wanted is None else [each for each in wanted if each in allowed]

    async def sees_graph(self, graph: str) -> bool:
        return graph == DESK_GRAPH or bool(await self.visible_graphs([graph]))

    @property
    def reach(self) -> list[str]:
        """The roles whose jobs it may see. Staff serve customers, so they need not be one."""
        return [*self.holder.roles, *(["customer"] if self.has("staff") else [])]

    @property
    def approver_reach(self) -> list[str]:
        """The roles whose approvals it may see and give, where it has the approver's role."""
        return [*self.holder.roles, "customer"]

    def may_decide_for(self, roles: Iterable[str]) -> bool:
        return EVERY_ROLE in self.holder.roles or set(self.approver_reach).issuperset(roles)

    def within(self, roles: object, allowed: Iterable[str]) -> list[str]:
        asked, held = role_names(roles), set(allowed)
        if beyond := [role for role in asked if role not in held and EVERY_ROLE not in held]:
            raise Forbidden(f"This key lacks the role {beyond[0]!r}; leave it out, or use a key that has it.")
        return asked

    def listing(self, roles: list[str] | None) -> list[str]:
        """Return the roles to read with: those asked for, or else its whole reach, and the marks of its limits."""
        reach = self.reach if roles is None else self.within(filter(None, roles), self.reach)
        return [*reach, *(LIMITED_BY + role for role in self.limits)]

    def narrowed(self, roles: object) -> list[str]:
        """Return the roles for a job that asks for only some of the key's. Leaving out a row filter cannot lift it."""
        asked = self.within(roles, self.holder.roles)
        return asked if self.limits.intersection(asked) else sorted({*asked, *self.limits})

    def as_user(self, what: str, given: dict[str, Any]) -> str:
        """The `user` or `by` of a request: the key's own name, unless it is a service's that names another."""
        if what not in given or (what == "by" and given[what] == ""):
            return ANONYMOUS if self.holder.service and what == "user" else self.holder.user
        if name(what, given[what]) != self.holder.user and not self.holder.service:
            raise Forbidden(f"Only a service key may name another `{what}`; leave it out.")
        return str(given[what])

    def listed_user(self, user: str | None) -> str | None:
        """The user to whom a list is limited. None stands for all."""
        return user if self.acts_for_others else self.as_user("user", {} if user is None else {"user": user})

    def sees(self, user: str, roles: Iterable[str]) -> bool:
        mine = user == self.holder.user or self.acts_for_others
        return mine and may_read(self.listing(None), list(roles))

    async def job(self, job_id: str) -> jobs.Handle:
        """Someone else's job looks exactly like one that does not exist."""
        asked = await self.run(jobs.find_asked(job_id))
        if not (self.sees(asked.user, asked.roles) and await self.sees_graph(asked.graph)):
            raise lookup.gone(job_id)
        return asked.job

    def whose(self, user: str | None) -> str:
        """The user whose thread is meant."""
        return self.as_user("user", {}) if user is None else user

    def require_user(self, thread: str, user: str) -> None:
        """Before anything is read, since a read may bring a thread back from the archive."""
        if not self.sees(user, ()):
            raise threads.missing(thread, user)

    async def thread(self, thread: str, user: str) -> Thread | None:
        """None for a thread that has not begun, and that the caller could begin."""
        self.require_user(thread, user)
        found = next(iter(await self.run(threads.described([threads.id_of(thread, user)]))), None)
        if not self.sees(user, found.roles if found else ()) or (
            found and not await self.sees_graph(found.graph)
        ):
            raise threads.missing(thread, user)
        return found

    def shown(self, result: Result) -> Result:
        """Customers see which tools ran, and nothing of what went in or came out."""
        if self.has(*SEE_CALLS):
            return result
        has_written = result.status == "failed" and result.answer
        failure = "failed_for_good" if has_written else "failed"
        # The desk's state is not theirs to see. An agent's validated output only repeats its answer.
        sees_output = result.graph != DESK_GRAPH or result.output == json_in(result.answer)
        return replace(
            result,
            output=result.output if sees_output else None,
            calls=[
                replace(call, arguments={}, result=None, error=None, approved_by=None)
                for call in result.calls
            ],
            approvals=[each if each.approver == USER else _bare(each) for each in result.approvals],
            error=result.error and say(failure, result.language, job=result.job_id),
        )


def limits_of(holder: Holder) -> Flow[frozenset[str]]:
    """Return those of the key's roles that have a row filter. The busiest keys need no look-up."""
    if EVERY_ROLE in holder.roles or holder.roles == ["customer"]:
        return frozenset()
    return frozenset(holder.roles) & (yield from fleet.limiting_roles())


def _bare(approval: ApprovalRequest) -> ApprovalRequest:
    return replace(approval, arguments={}, summary="", notes=[], omitted={}, refusal=None)


async def _of(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Calling = Annotated[Caller, Depends(_of)]
