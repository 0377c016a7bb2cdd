"""The differences that are meant. Each is keyed by the words that start its row in docs/agent-server.md."""

import re

from tests.agent_server.comparing import ABSENT


def _at(path, scenario=".*", **values):
    """Matches at this path, in these scenarios, and where `theirs` or `ours` has the value given."""
    return lambda name, difference: (
        re.fullmatch(scenario, name)
        and re.fullmatch(path, re.sub(r"\[\d+\]", "[]", difference.path))
        and all(getattr(difference, side) == value for side, value in values.items())
    )


_ITS_OWN = (
    r"langgraph_(version|api_version|api_url|plan|host|request_id|auth_user|auth_user_id|auth_permissions)"
    r"|user_id|run_attempt|__request_start_time_ms__|__after_seconds__|__pregel_node_finished"
)
_ITS_PLACE = r"checkpoint_(id|ns|map)|langgraph_(step|node|triggers|path|checkpoint_ns)"

TOLERATED = {
    "A thread belongs to the graph of its first run": [_at(r"runs\.wait\..*", "runs.another_graph")],
    "`join_stream` with no `Last-Event-ID`": [
        _at(r"runs\.join_stream\[\]", "streams.join_after_the_end", theirs=ABSENT)
    ],
    "Every event has an id": [_at(r"runs\.stream\[\]\.id", theirs=None)],
    '`durability="exit"`': [
        _at(r"runs\.wait\..*", "runs.durability_exit"),
        _at(r".*\.kwargs\.durability", ours="sync"),
    ],
    "A run's `webhook`": [_at(r".*\.kwargs\.webhook", ours=ABSENT)],
    "A failed task's `error`": [_at(r".*\.tasks\[\]\.error", ours="ValueError")],
    "A cancelled run leaves no `error`": [
        _at(r"threads\.get\.error", r"runs\.(cancel|disconnect_cancels).*", ours=None)
    ],
    "An error's body": [
        _at(r"threads\.update_state\.refused", "threads.missing", theirs=400, ours=422),
        _at(r"runs\.create\.refused", "runs.refusals", theirs=422, ours=404),
    ],
    "A default assistant cannot be deleted": [
        _at(r"assistants\..*\.(created|updated)_at", ours="1970-01-01T00:00:00+00:00")
    ],
    "`set_latest` also brings back": [_at(r".*\.tone", "assistants.versions", theirs="dry", ours="warm")],
    "A cron's `user_id`": [_at(r"crons\..*\.user_id", theirs="")],
    "`metadata` and `configurable` lack": [
        _at(rf".*\.({_ITS_OWN})", ours=ABSENT),
        _at(rf"threads\.get_(state|history).*\.metadata\.({_ITS_PLACE})", ours=ABSENT),
    ],
    "The interrupts that `runs.wait` returns": [
        _at(r"runs\.wait\.__interrupt__\[\]\.response_schema", theirs=None, ours=ABSENT)
    ],
    "Some replies have more": [
        _at(path, theirs=ABSENT)
        for path in (
            r"runs\.stream.*\.job_id",
            r".*\.metadata\.(graph_id|assistant_id|run_id)",
            r"threads\.\w+(\[\])?\.(values|interrupts|error|config\.configurable(\.colour)?)",
            r"threads\.get_state\.checkpoint\.checkpoint_ns",
            r"events\[\]\.data\.value",
        )
    ],
}


def reason_for(scenario, difference):
    return next(
        (words for words, rules in TOLERATED.items() if any(rule(scenario, difference) for rule in rules)),
        None,
    )
