"""The few bytes that Redis keeps of an archived thread, with which `submit` can accept a job on it.

A mark is the thread's last event, the id of its graph and roles, its count of missed messages, and the end of its
revision. Marks share 4,096 hashes, which Redis stores compactly up to about two million of them.
"""

import json
from dataclasses import dataclass

from deskhand.codec import digest, dumps
from deskhand.engine import keys
from deskhand.engine.scripts import Command


@dataclass(frozen=True)
class Summary:
    """What SQL keeps beside a thread's state, so that its mark can be made again."""

    last_event: str
    missed: int
    graph: str
    roles: list[str]

    @classmethod
    def read(cls, stored: str) -> "Summary":
        return cls(**json.loads(stored))

    @property
    def profile(self) -> str:
        return dumps({"graph": self.graph, "roles": self.roles})

    def mark(self, revision: int) -> str:
        return f"{self.last_event} {digest(self.profile)[:10]} {self.missed} {revision % 10**5}"


def place(thread_id: str) -> tuple[str, str]:
    """Return the mark's hash and field, as `lua/_archive.lua` does."""
    return f"{keys.PREFIX}archived:{thread_id[:3]}", thread_id[3:19]


def read(thread_id: str) -> Command:
    return ("HGET", *place(thread_id))


def last_event(mark: bytes | None) -> str:
    return mark.split()[0].decode() if mark else "0-0"
