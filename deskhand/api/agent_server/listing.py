"""Sorting, paging and cutting down a list that is held whole, as those of assistants and crons are."""

from collections.abc import Collection
from typing import Any, Literal

from fastapi import Response

from deskhand.api.agent_server.bodies import Limit, Object, Offset
from deskhand.api.agent_server.selecting import check_fields, selected
from deskhand.api.replies import as_json
from deskhand.api.v1.shapes import Body


class Page(Body):
    limit: Limit = 10
    offset: Offset = 0
    sort_order: Literal["asc", "desc"] | None = None
    select: list[str] | None = None


def page_of(found: list[Object], page: Page, sort_by: str | None, fields: Collection[str]) -> Response:
    """By default the newest come first."""
    check_fields(page.select, fields)

    def rank(each: Object) -> tuple[Any, ...]:
        value = each[sort_by or "created_at"]
        return value is None, value.casefold() if isinstance(value, str) else value, each["created_at"]

    end = page.offset + page.limit
    ordered = sorted(found, key=rank, reverse=page.sort_order != "asc")
    headers = {"X-Pagination-Total": str(len(found))}
    if end < len(found):
        headers["X-Pagination-Next"] = str(end)
    return as_json([selected(each, page.select) for each in ordered[page.offset : end]], headers=headers)
