"""A replayed job as a case, which expects what the replay did and needs none of the job's records."""

from datetime import datetime
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage

from deskhand.devtools.dry_run import Played
from deskhand.devtools.evals.cases import Case
from deskhand.devtools.recorded import Recorded
from deskhand.devtools.tracing import masked
from deskhand.llm.model import OFFLINE
from deskhand.llm.offline.gateway import without_footer
from deskhand.privacy import mask_json
from deskhand.settings import settings
from deskhand.toolcalls.ledger import Entry


def case_of(recorded: Recorded, played: Played) -> Case:
    request = recorded.job.request
    # The offline model follows its own notes and not the words of its replies, so it has to give them again.
    replies = recorded.job.row.get("model") != OFFLINE
    before = [
        {
            "role": "user" if isinstance(each, HumanMessage) else "assistant",
            "content": without_footer(str(each.text)),
        }
        for each in recorded.before
        if isinstance(each, HumanMessage)
        or (replies and isinstance(each, AIMessage) and not each.tool_calls and each.text.strip())
    ]
    said = (
        {"conversation": [*before, {"role": "user", "content": request.text}]}
        if before
        else {"input": request.text}
    )
    given = {"to": request.agent, "data": mask_json(request.data), "agent": played.agent}
    case = {
        "name": f"job {request.job_id}",
        **said,
        "today": datetime.fromtimestamp(recorded.sent, settings().timezone).date().isoformat(),
        "user": request.user,
        "roles": sorted(request.roles),
        **{key: value for key, value in given.items() if value},
        "tools": [_expected(call) for call in played.calls if _counts(call, played.calls)],
    }
    return Case.model_validate(masked(case))


def _counts(call: Entry, calls: list[Entry]) -> bool:
    """A false start, which the model then corrected, is not something to expect."""
    corrected = call.status != "ok" and any(each.name == call.name and each.status == "ok" for each in calls)
    return bool(call.fingerprints) and not corrected


def _expected(call: Entry) -> dict[str, Any]:
    outcome = {"result": call.result} if call.status == "ok" else {"error": call.error}
    return {"name": call.name, "arguments": call.asked or call.arguments, **outcome}
