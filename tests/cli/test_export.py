import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from deskhand import InvalidInput
from deskhand.cli import app, export_lines
from deskhand.records import database as records
from deskhand.records.history import tables as t
from tests.metrics.support import configure
from tests.support.history import at, audited, job, packed, store, thread

CALL = {
    "id": "j1-1",
    "name": "find_order",
    "arguments": {"id": "ORD-1"},
    "order": 1,
    "status": "ok",
    "result": 7,
}


def record(text, **more):
    request = json.dumps({"user": "ada", "roles": ["customer"], "data": {"card": "4111111111111111"}})
    fields = {"text": text, "thread": "main", "thread_id": "main", "status": "done", "created": "0"}
    return packed(fields | {"request": request} | more)


def export(*options):
    done = CliRunner().invoke(app, ["export", *options], catch_exceptions=False)
    assert "4111" not in done.stdout
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_every_kind_of_line_across_pages_and_periods(database, monkeypatch):
    assert export() == []
    monkeypatch.setattr(export_lines, "PAGE_SIZE", 2)
    configure(monkeypatch, timezone="Asia/Shanghai")
    text, last_moment = "退款\u2028\x9b [PHONE_k3x9a2bq]\n", at(hours=16, milliseconds=-1)
    store(t.threads, [thread("main"), thread("later", "bo"), thread("own", graph="")])
    store(
        t.jobs,
        [
            job("j1", "main", record=record(text, answer="Done.", **{"call:j1-1": json.dumps(CALL)})),
            job(
                "j2",
                "main",
                status=None,
                record=packed({"text": "yes", "follows": "j1", "question": "Sure?"}),
            ),
            job("j3", "main", status=None, record=packed({"text": "Hello", "by": "sam"})),
            job("j4", "main", status=None, record=packed({"answer": "It went through."})),
            job("j0", "main", status="running", record=None, ended_at=None, created_at=last_moment),
            job("j5", "later", "bo", record=record("Hi"), created_at=at(hours=16)),
            job("j6", "own", graph="", record=record("")),
        ],
    )
    decided = audited("gone-1", thread=None, approver="staff", verdict="approved", decided_by="sam")
    store(t.audit, [decided, audited("gone-2", details='{"arguments": {"n": 1}}', created_at=at(days=9))])

    conversation, first, call, *messages, still_open, decision = export("--period", "2026-03-01")
    assert (conversation["type"], conversation["user"], conversation["thread"]) == (
        "conversation",
        "ada",
        "main",
    )
    assert (first["type"], first["text"], first["answer"]) == ("job", text, "Done.")
    assert first["created"] == "2026-03-01T00:00:00+00:00"
    assert (call["type"], call["job_id"], call["tool"], call["result"]) == ("call", "j1", "find_order", 7)
    assert [(each["type"], each["role"], each["text"], each["by"]) for each in messages] == [
        ("message", "user", "yes", None),
        ("message", "staff", "Hello", "sam"),
        ("message", "assistant", "It went through.", None),
    ]
    assert (still_open["status"], still_open["text"], still_open.keys()) == ("running", None, first.keys())
    assert (decision["type"], decision["thread"], decision["decided_by"]) == ("decision", None, "sam")

    everything = export()
    assert everything == export("--period", "all time")
    assert (len(everything), everything[-1]["type"], everything[-1]["arguments"]) == (11, "write", {"n": 1})
    with pytest.raises(InvalidInput, match="whenever"):
        export("--period", "whenever")


def test_no_connection_is_held_while_the_reader_waits(database):
    store(t.audit, [audited("a"), audited("b")])
    lines = export_lines.lines(None)
    next(lines)
    assert database.pool.checkedout() == 0


def test_a_closed_pipe_is_no_error():
    records.migrate()
    store(t.audit, [audited(str(number)) for number in range(2000)])
    command = [sys.executable, "-m", "deskhand", "export"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["type"] == "write"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
