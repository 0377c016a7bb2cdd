"""The shipped metrics of the desk itself, on its history."""

import pytest
from langchain_core.messages import HumanMessage

from deskhand import ConfigError, ToolError, acting_as
from deskhand.llm.offline import OfflineModel
from deskhand.metrics.draft import draft
from deskhand.project import load_project
from deskhand.records.history import tables as t
from tests.metrics.support import asking, configure, run
from tests.support.history import at, audited, call, job, store, thread
from tests.support.needs import ROOT
from tools.analytics import query_metrics


@pytest.fixture(autouse=True)
def analyst():
    with acting_as("sam", ["analyst"], now=at(days=3)):
        yield


@pytest.fixture(scope="module")
def analytics():
    project = load_project(ROOT)
    return project.router, OfflineModel(tools=list(project.agents["analytics"].tools.values()))


def ask(metrics, by="", **where):
    return [tuple(row.values()) for row in query_metrics(metrics.split(), by.split(), where)["rows"]]


def load():
    statuses = {"done": 3, "failed": 1, "cancelled": 1, "running": 1, "needs_approval": 1}
    threads = [
        thread(f"{status}{n}", status=status) for status, count in statuses.items() for n in range(count)
    ]
    threads += [thread(f"helped-{s}", "bo", status=s, needed_person=True) for s in ("done", "needs_approval")]
    store(t.threads, [*threads, thread("own", graph=""), thread("review", graph="review")])
    jobs = [job("a", "done0"), job("b", "helped-done", "bo", agent="analytics", status="failed")]
    jobs += [
        job("reply", "done0", status=None),
        job("own", "own", graph=""),
        job("c", "review", graph="review"),
    ]
    store(t.jobs, jobs)
    calls = [call("1", "a"), call("2", "a", status="error"), call("3", "b", "refund", status="unknown")]
    store(t.calls, [*calls, call("4", "a", status="error", seconds=None), call("5", "own", status="error")])
    used = [
        ("a", "router", "small", 1),
        ("a", "support", "big", 10),
        ("b", "analytics", "big", 100),
        ("own", "", "", 7),
    ]
    store(
        t.usage,
        [
            {"job_id": id, "agent": agent, "model": model, "revision": 1, "requests": 1}
            | {"input_tokens": 2 * count, "output_tokens": count}
            for id, agent, model, count in used
        ],
    )
    waits = [
        ("staff", "approved", 1),
        ("manager", "rejected", 2),
        ("staff", "withdrawn", 9),
        ("staff", None, 0),
    ]
    waits += [("user", "approved", 50), (None, None, 0)]
    store(
        t.audit,
        [
            audited(str(n), approver=approver, verdict=verdict, decided_at=verdict and at(hours=hours))
            for n, (approver, verdict, hours) in enumerate(waits)
        ],
    )


def test_the_figures_with_and_without_rows(database, monkeypatch):
    expected = {"conversations": 9, "concluded_conversations": 7, "self_served_conversations": 3}
    expected |= {"jobs": 3, "approvals": 4, "tool_calls": 3, "tool_failures": 2}
    expected |= {"tokens": 333, "input_tokens": 222, "output_tokens": 111}
    means = {"self_service_rate": "0.4286", "hours_to_approval": "1.50", "tool_failure_rate": "0.6667"}
    assert ask(" ".join(expected | means)) == [(0,) * len(expected) + (None,) * len(means)]
    load()
    # The times are UTC, so here they fall on the day before.
    configure(monkeypatch, timezone="America/New_York")
    result = query_metrics([*expected, *means], where={"period": "2026-02-28"})
    (row,) = result["rows"]
    assert row | {name: str(row[name]) for name in means} == expected | means
    assert "notes" not in result
    assert ask("tokens", "agent") == [("analytics", 300), ("support", 30), ("router", 3)]
    assert ask("tokens", "model user") == [("big", "bo", 300), ("big", "ada", 30), ("small", "ada", 3)]
    assert ask("tool_calls tool_failures", "tool") == [("find_order", 2, 1), ("refund", 1, 1)]
    assert ask("jobs", "workflow", status="done") == [("desk", 1), ("review", 1)]
    assert ask("approvals", "tool user", verdict="rejected") == [("refund", "ada", 1)]
    assert ask("conversations", user="bo") == [(2,)]


def test_names_are_given_only_beside_figures(tmp_path):
    load()
    path = tmp_path / "metrics.yaml"
    path.write_text(
        "metrics: {failed: {table: deskhand_jobs, count: id, where: status = 'failed'}}\n"
        "dimensions: {user: {table: deskhand_threads, column: user_id, personal: true}}"
    )
    assert asking(path)("failed", "user", sort="asc") == [("bo", 1)]
    for metrics, by, where in (
        ("", "user", {}),
        ("jobs", "", {"user": "adam"}),
        ("jobs", "", {"user": {"contains": "z"}}),
    ):
        with pytest.raises(ToolError, match=r"not listed|Check the spelling") as refusal:
            ask(metrics, by, **where)
        assert "'ada'" not in str(refusal.value)


def test_what_was_said_cannot_be_read_or_drafted(database, tmp_path):
    load()
    private = {"jobs": "record", "threads": "title", "audit": "details", "thread_states": "state"}
    private |= {"files": "content", "thread_terms": "terms", "thread_fts": "terms"}
    lines = (f"  {name}: {{table: deskhand_{name}, column: {column}}}\n" for name, column in private.items())
    path = tmp_path / "metrics.yaml"
    path.write_text(f"metrics: {{n: {{table: deskhand_jobs, count: id}}}}\ndimensions:\n{''.join(lines)}")
    ask_own = asking(path)
    for name in private:
        with pytest.raises(ToolError, match=r"has no (table|column)"):
            ask_own("", name)
    assert draft(tmp_path / "drafted.yaml").entries == []


def test_another_database_answers_for_its_own_tables(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/copy.sqlite"
    run(url, "CREATE TABLE deskhand_orders (id text PRIMARY KEY, status text, placed_at datetime)")
    run(url, "INSERT INTO deskhand_orders VALUES ('1', 'shipped', NULL)")
    configure(monkeypatch, analytics_url=url)
    with pytest.raises(ConfigError, match="unset DESKHAND_ANALYTICS_URL"):
        ask("conversations")
    run(
        url,
        "CREATE TABLE deskhand_customers (id text PRIMARY KEY); CREATE TABLE deskhand_tickets (customer_id text)",
    )
    assert ask("orders", "status") == [("shipped", 1)]


@pytest.mark.parametrize(
    ("question", "metrics", "by"),
    [
        ("How many conversations did we have this week?", "conversations", ""),
        ("What share of conversations were resolved with no person last month?", "self_service_rate", ""),
        ("What is the self-service rate by week?", "self_service_rate", "week"),
        ("How many jobs ran yesterday, by status?", "jobs", "status"),
        ("How many approvals were there last week?", "approvals", ""),
        ("How long did approvals wait last month?", "hours_to_approval", ""),
        ("Tool failures by tool this week", "tool_failures", "tool"),
        ("How many tokens did we use by agent and model?", "tokens", "agent model"),
        ("Tokens by user last month", "tokens", "user"),
        ("这周有多少对话？", "conversations", ""),
        ("上个月的自助解决率是多少", "self_service_rate", ""),
        ("上周平均审批等待时间", "hours_to_approval", ""),
        ("各工具的工具失败次数", "tool_failures", "tool"),
        ("上个月每个用户用了多少token", "tokens", "user"),
        ("按模型统计token用量", "tokens", "model"),
    ],
)
def test_the_offline_model_asks_for_them(analytics, question, metrics, by):
    router, model = analytics
    assert router.choose(question, ["front_desk", "analytics"], None) == "analytics"
    (asked,) = model.invoke([HumanMessage(question)]).tool_calls
    arguments = asked["args"]
    assert (asked["name"], arguments["metrics"], arguments.get("by", [])) == (
        "query_metrics",
        metrics.split(),
        by.split(),
    )
    assert arguments.get("where", {}).keys() <= {"period"}
