"""A thread's vault in Redis, for clients: hide what they send, and reveal what they read."""

from typing import Any, TypeVar

from deskhand.engine import keys
from deskhand.engine.archive.requests import read_thread
from deskhand.engine.connection import Flow
from deskhand.engine.record import pairs, prefixed
from deskhand.privacy import mask_json
from deskhand.privacy.vault import Vault, new_key, placeholders_in

T = TypeVar("T")

FIELD = "vault:"


def hidden(user: str, value: T) -> Flow[tuple[T, list[str]]]:
    """For a client: the value with placeholders, and the fields and values to add to its thread."""
    if mask_json(value, drop_secrets=False) == value:
        return value, []
    vault = yield from new_vault(user)
    return vault.hide(value), [
        part for name, sealed in vault.sealed.items() for part in (FIELD + name, sealed)
    ]


def revealed(user: str, value: T, sealed: list[str]) -> Flow[T]:
    """The reverse of `hidden`."""
    vault = yield from new_vault(user)
    vault.sealed = {
        name.removeprefix(FIELD): box for name, box in zip(sealed[::2], sealed[1::2], strict=True)
    }
    return vault.reveal(value)


def new_vault(user: str) -> Flow[Vault]:
    _, shared_key = yield [("SET", keys.SECRET, new_key(), "NX"), ("GET", keys.SECRET)]
    return Vault(user, shared_key)


def vault_for(thread_id: str, value: Any) -> Flow[Vault]:
    """For a client: a vault that can reveal what is in this value."""
    names = placeholders_in(value)
    if not names:
        return Vault("", b"")
    reads = (("HGET", keys.thread(thread_id), FIELD + name) for name in names)
    shared_key, *found = yield from read_thread(thread_id, [("GET", keys.SECRET), *reads])
    return Vault(
        "",
        shared_key or b"",
        {name: sealed.decode() for name, sealed in zip(names, found, strict=True) if sealed},
    )


def whole_vault(thread_id: str) -> Flow[Vault]:
    """A vault that knows every value of the thread's."""
    shared_key, fields = yield from read_thread(
        thread_id, [("GET", keys.SECRET), ("HGETALL", keys.thread(thread_id))]
    )
    return Vault("", shared_key or b"", prefixed(pairs(fields), FIELD))
