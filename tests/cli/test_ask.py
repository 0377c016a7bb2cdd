"""The main job, with nothing configured."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from deskhand.settings import settings
from deskhand.testing.scripted import KEY, ScriptedModel, call, plan
from tests.support.commands import ask, deskhand, refusal
from tests.support.needs import free_port, shared_data
from tests.support.tau import load_tau_shop


@pytest.mark.usefixtures("only_valkey")
def test_where_is_my_order_on_a_machine_with_only_python():
    said = deskhand("ask", "Where is my order ORD-1001?").stdout
    assert all(words in said for words in ("ORD-1001", "delivered", "offline model", "DESKHAND_MODEL"))


def test_chinese_reaches_the_front_desk():
    result = ask("我的订单ORD-1001到哪儿了？")
    assert (result["status"], result["agent"], result["model"]) == ("done", "front_desk", "offline")
    assert result["calls"][0]["result"]["status"] == "delivered"
    assert "离线模型" in result["answer"]


def test_last_months_revenue_in_both_languages():
    total, by_region = (ask(text) for text in ("查一下上个月的销售数据", "revenue by region last month"))

    end = datetime.now(UTC).date().replace(day=1) - timedelta(days=1)
    with closing(sqlite3.connect(settings().home / "records.sqlite")) as records:
        expected = records.execute(
            "SELECT region, sum(total_cents) FROM deskhand_orders"
            " JOIN deskhand_customers c ON c.id = customer_id"
            " WHERE status != 'cancelled' AND placed_at LIKE ? GROUP BY region",
            [f"{end:%Y-%m}%"],
        ).fetchall()
    for result in (total, by_region):
        found = result["calls"][0]["result"]
        assert (result["agent"], found["start"], found["end"]) == ("analytics", f"{end:%Y-%m}-01", str(end))
    rows = by_region["calls"][0]["result"]["rows"]
    assert {row["region"]: Decimal(row["revenue"]) * 100 for row in rows} == dict(expected)
    assert Decimal(total["calls"][0]["result"]["rows"][0]["revenue"]) * 100 == sum(dict(expected).values())


def test_a_customer_sees_neither_anothers_order_nor_the_figures():
    result = ask("Where is ORD-1002?", "--user", "ada")
    assert {(each["status"], each["result"]) for each in result["calls"]} == {("error", None)}
    calls = ask("revenue by region last month", "--user", "ada")["calls"]
    assert [(call["name"], call["result"]) for call in calls] == [("search_help", {"passages": []})]


def test_a_refund_from_request_to_approval():
    asked = ask("I want my money back for ORD-1001, it arrived broken", "--user", "ada")
    (approval,) = asked["approvals"]
    assert approval["summary"] in deskhand("approvals").stdout
    assert asked["job_id"] in deskhand("jobs").stdout

    done = json.loads(
        deskhand("approve", approval["id"], "--arguments", '{"amount": 19.99}', "--json").stdout
    )
    assert (done["status"], done["calls"][0]["result"]["amount"]) == ("done", "19.99")
    assert "first decision stands" in refusal("reject", approval["id"])


def test_a_thread_goes_on_between_runs_and_an_offline_write_is_confirmed():
    as_ada = ("--user", "ada", "--thread", "t")
    asked = ask("I want to complain, the courier was rude to me", *as_ada)
    assert (asked["status"], asked["calls"]) == ("needs_approval", [])
    assert "offline model" in asked["answer"]
    assert [(each["name"], each["status"]) for each in ask("yes", *as_ada)["calls"]] == [
        ("create_support_ticket", "ok")
    ]


def test_a_report_is_saved_and_overwrites_nothing():
    first, second = (Path(ask("export revenue by month as a csv file")["files"][0]["path"]) for _ in range(2))
    assert first != second
    assert first.read_text(encoding="utf-8-sig").startswith("month,revenue")


def test_the_status_of_fifty_real_orders():
    shared_data("tau")
    orders = list(load_tau_shop().values())
    chosen = [*orders[::20][:49], next(each for each in orders if each["order_id"] == "#W2378156")]
    typed = "".join(f"Where is my order {each['order_id']}?\n" for each in chosen)
    deskhand("chat", typed=typed)

    jobs = {job["text"]: job for job in json.loads(deskhand("jobs", "--limit", "50", "--json").stdout)}
    for order in chosen:
        assert f"status: {order['status']}" in jobs[f"Where is my order {order['order_id']}?"]["answer"]
    own = ask("Where is my order #W2378156?", "--user", chosen[-1]["user_id"])
    assert own["calls"][0]["result"]["status"] == chosen[-1]["status"]


def test_a_new_tool_takes_one_function_and_one_name(project):
    (project / "tools" / "weather.py").write_text(
        "from deskhand import tool\n\n@tool(read_only=True)\ndef get_weather(city: str) -> str:\n"
        '    """Get the weather forecast for a city."""\n    return f"Sunny in {city}"\n'
    )
    agent = project / "agents" / "front_desk.md"
    agent.write_text(agent.read_text().replace("check_order_status", "get_weather, check_order_status", 1))
    assert "Sunny in Paris" in ask("What's the weather in Paris?")["answer"]


def test_a_real_models_figures_come_with_their_table_and_cannot_steer_the_terminal():
    model = ScriptedModel()
    text = plan(call("query_metrics", metrics=["orders"], by=["region"]), "[red]Done\x1b[2J")
    configured = {"DESKHAND_MODEL": "m", "OPENAI_BASE_URL": model.url}
    said = deskhand("ask", text, "--role", "analyst", OPENAI_API_KEY=KEY, **configured).stdout
    no_key = refusal("ask", "hello", **configured)
    model.stop()
    assert all(words in said for words in ("region", "North", "[red]Done[2J"))
    assert "offline" not in said
    assert "OPENAI_API_KEY" in no_key


@pytest.mark.parametrize(
    ("environment", "advice"),
    [
        ({"DESKHAND_MODEL": "some-model"}, "set OPENAI_API_KEY"),
        ({"OPENAI_BASE_URL": "http://127.0.0.1:{port}/v1"}, "DESKHAND_MODEL is not"),
        ({"DESKHAND_REDIS_URL": "redis://127.0.0.1:{port}"}, "Cannot reach Redis"),
        ({"DESKHAND_REDIS_URL": "127.0.0.1:{port}"}, "write it as redis://"),
        ({"DESKHAND_DATABASE_URL": "postgresql://a:hunter2@127.0.0.1:{port}/b"}, "DESKHAND_DATABASE_URL"),
        ({"DESKHAND_TIMEZONE": "Mars/Olympus"}, "DESKHAND_TIMEZONE is wrong"),
    ],
)
def test_a_wrong_setting_is_one_sentence(environment, advice):
    line = refusal(
        "ask", "hello", **{name: value.format(port=free_port()) for name, value in environment.items()}
    )
    assert advice in line
    assert "hunter2" not in line


def test_a_misspelt_tool_is_one_sentence_and_leaves_no_job(project):
    agent = project / "agents" / "front_desk.md"
    agent.write_text(agent.read_text().replace("request_refund", "request_refnud", 1))
    assert refusal("ask", "hello") == (
        "agents/front_desk.md: There is no tool 'request_refnud' in tools/. Did you mean 'request_refund'?"
    )
    assert deskhand("jobs", "--json").stdout.strip() == "[]"


def test_a_broken_tool_names_its_file_and_line(project):
    (project / "tools" / "mine.py").write_text('from deskhand import tool\n@tool\ndef f(x):\n    "Do."\n')
    assert refusal("ask", "hello").startswith("tools/mine.py, line 2: Tool 'f' has no type for 'x'.")
