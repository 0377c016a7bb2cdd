"""Routes: the store that graphs get. Its items have no roles, so it is for services and developers alone."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from fastapi import Response
from pydantic import Field

from deskhand.api import routing
from deskhand.api.agent_server.access import Access, Accessing
from deskhand.api.agent_server.bodies import Limit, Object, Offset
from deskhand.api.replies import as_json
from deskhand.api.v1.shapes import Body
from deskhand.codec import dumps
from deskhand.engine.checks import MAX_INPUT_BYTES, json_object, json_value
from deskhand.errors import Forbidden, InvalidInput

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

T = TypeVar("T")
router = routing.agent_server_router()

_MAX_PLACE_BYTES = 2000
"""Of a namespace with its key: under what PostgreSQL can index."""
_LONGEST_TTL = 100 * 366 * 24 * 60


class Place(Body):
    namespace: list[str] = Field(default_factory=list)
    key: str


class ItemPut(Place):
    value: Object
    ttl: Annotated[float, Field(gt=0, le=_LONGEST_TTL, description="Minutes.")] | None = None
    index: Literal[False] | list[str] | None = None


class ItemSearch(Body):
    namespace_prefix: list[str] | None = None
    filter: Object | None = None
    query: str | None = None
    limit: Limit = 10
    offset: Offset = 0
    refresh_ttl: bool | None = None


class NamespaceSearch(Body):
    prefix: list[str] | None = None
    suffix: list[str] | None = None
    max_depth: Annotated[int, Field(ge=1, le=1000)] | None = None
    limit: Limit = 100
    offset: Offset = 0


@router.put("/store/items", status_code=204)
async def put_item(body: ItemPut, access: Accessing) -> None:
    def put(store: "BaseStore") -> None:
        if body.index:
            raise _no_meaning("index")
        if len(dumps([body.namespace, body.key]).encode()) > _MAX_PLACE_BYTES:
            raise InvalidInput(f"The namespace and key are over {_MAX_PLACE_BYTES:,} bytes; shorten them.")
        value = json_value("value", body.value, MAX_INPUT_BYTES)
        store.put(tuple(body.namespace), body.key, value, ttl=body.ttl)

    await _with_store(access, [*body.namespace, body.key], put)


@router.get("/store/items")
async def get_item(
    access: Accessing, key: str, namespace: str = "", refresh_ttl: bool | None = None
) -> Response:
    """`namespace` is its labels, with dots between them."""
    labels = tuple(namespace.split("."))
    item = await _with_store(
        access, [*labels, key], lambda store: store.get(labels, key, refresh_ttl=refresh_ttl)
    )
    return as_json(item and item.dict())


@router.delete("/store/items", status_code=204)
async def delete_item(body: Place, access: Accessing) -> None:
    await _with_store(
        access, [*body.namespace, body.key], lambda store: store.delete(tuple(body.namespace), body.key)
    )


@router.post("/store/items/search")
async def search_items(body: ItemSearch, access: Accessing) -> Response:
    def search(store: "BaseStore") -> list[Object]:
        if body.query:
            raise _no_meaning("query")
        options = body.model_dump(include={"limit", "offset", "refresh_ttl"})
        wanted = json_object("filter", body.filter or {})
        return [
            each.dict() for each in store.search(tuple(body.namespace_prefix or ()), filter=wanted, **options)
        ]

    return as_json({"items": await _with_store(access, body.namespace_prefix or [], search)})


@router.post("/store/namespaces")
async def list_namespaces(body: NamespaceSearch, access: Accessing) -> Response:
    options: Object = body.model_dump() | {
        "prefix": tuple(body.prefix or ()),
        "suffix": tuple(body.suffix or ()),
    }
    named = [label for label in (*options["prefix"], *options["suffix"]) if label != "*"]
    found = await _with_store(access, named, lambda store: store.list_namespaces(**options))
    return as_json({"namespaces": found})


async def _with_store(access: Access, labels: list[str], use: Callable[["BaseStore"], T]) -> T:
    """The request names these `labels`. As for `forget`, an item is a user's if one of them is their name."""
    access.require_trust("The store")
    if access.caller.limits:
        raise Forbidden("A row filter limits this key, and the store has none; use a key without that role.")
    if access.is_for_one_user and access.user not in labels:
        raise Forbidden("A request for one user reaches only their items; put their name in the namespace.")

    def in_thread() -> T:
        # Slow to import, and most desks never use these routes.
        from langgraph.store.base import InvalidNamespaceError

        from deskhand.records.store import SqlStore

        try:
            return use(SqlStore())
        except InvalidNamespaceError as error:
            raise InvalidInput(
                f"The `namespace` is wrong ({str(error)[:300].rstrip('.')}); fix it."
            ) from None

    return await asyncio.to_thread(in_thread)


def _no_meaning(option: str) -> InvalidInput:
    return InvalidInput(
        f"`{option}` is not supported: the store searches by `filter`, not by meaning. Leave it out."
    )
