"""Routes: what waits for staff."""

import unicodedata
from typing import Annotated, Literal

from fastapi import Query, Response

from deskhand.api import routing
from deskhand.api.caller import Calling
from deskhand.api.replies import as_json
from deskhand.api.v1.shapes import Limit
from deskhand.engine import inbox, standing
from deskhand.engine.checks import sentence
from deskhand.engine.lists import MAX_QUERY
from deskhand.toolcalls.ledger import job_of

router = routing.router("Decisions")


@router.get("/inbox", response_model=inbox.Inbox)
async def list_inbox(
    caller: Calling,
    kind: inbox.Kind | None = None,
    holder: Literal["me", "others", "nobody"] | None = None,
    query: Annotated[str, Query(description="Words that are all in its title, id or names.")] = "",
    limit: Limit = 100,
) -> Response:
    """For staff: up to `limit` of each kind, oldest first. Pending requests are listed only if they are asked for."""
    caller.require("staff")
    words = _folded(sentence("query", query, MAX_QUERY)).split()

    def fits(item: inbox.Item) -> bool:
        whose = "nobody" if not item.holder else "me" if item.holder == caller.holder.user else "others"
        text = words and _folded(f"{item.title} {item.id or ''} {item.name} {item.user} {item.holder or ''}")
        return holder in (None, whose) and all(word.removeprefix("#") in text for word in words)

    kinds = [
        each
        for each in ([kind] if kind else inbox.FOR_STAFF)
        if each == "hand_off" or holder in (None, "nobody")
    ]
    reader = inbox.Reader(caller.holder.roles, caller.listing(None), caller.approver_reach)
    return as_json(await caller.run(inbox.listed(reader, kinds, fits, limit)))


@router.get("/calls/{call_id}", response_model=standing.Standing)
async def get_call(call_id: str, caller: Calling) -> Response:
    """For staff: how a call stands, who decided what, and its arguments with their real values."""
    await caller.job(job_of(call_id))
    caller.require("staff")
    return as_json(await caller.run(standing.of_call(call_id)))


def _folded(text: str) -> str:
    """Without case, accents or full-width forms."""
    return "".join(
        each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each)
    )
