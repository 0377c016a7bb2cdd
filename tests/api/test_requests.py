"""Bad requests, and the spec."""

import subprocess
import sys
from pathlib import Path

import pytest

JSON = {"content-type": "application/json"}


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "why"),
    [
        ("POST", "/v1/jobs", {"json": {"text": "hi", "webhook": "x"}}, 422, "no option 'webhook'"),
        ("POST", "/v1/jobs?durability=exit", {"json": {"text": "hi"}}, 422, "no option 'durability'"),
        ("POST", "/v1/jobs/x/cancel", {"json": {"force": True}}, 422, "takes no options"),
        ("GET", "/v1/jobs?limit=0", {}, 422, "`limit` is wrong"),
        ("GET", "/v1/jobs?since=2026-03-01T00:00", {}, 422, "with a time zone"),
        ("POST", "/v1/jobs", {"json": {}}, 422, "text must be a string"),
        ("POST", "/v1/jobs", {"json": {"text": 5}}, 422, "must be a string"),
        ("POST", "/v1/jobs", {"content": b'{"text": "\\ud83d"}', "headers": JSON}, 422, "not valid Unicode"),
        ("POST", "/v1/jobs", {"content": b'{"text":"a","\\ud83d":1}', "headers": JSON}, 422, ""),
        ("POST", "/v1/jobs", {"content": b"{", "headers": JSON}, 422, "must be a JSON object"),
        ("POST", "/v1/jobs", {"data": {"text": "hi"}}, 422, "application/json"),
        ("POST", "/v1/jobs", {"content": b"[" * 100_000, "headers": JSON}, 400, "nested 64"),
        ("POST", "/v1/jobs", {"json": {"text": "x" * 5_000_000}}, 413, "over 4 MB"),
        ("POST", "/v1/jobs", {"content": [b" " * 2**20] * 5, "headers": JSON}, 413, "Too Large"),
        ("GET", "/v1/nowhere", {}, 404, "no such route"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_why(api, method, path, options, status, why):
    reply = api.send(api.key("ada"), method, path, **options)
    assert (reply.status_code, set(reply.json())) == (status, {"code", "message"})
    assert why in reply.json()["message"]


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(serve, own_desk):
    own_desk.start_worker()
    api = serve()
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json"]
    command += [
        "-H",
        f"Authorization: Bearer {api.key('fuzzer', service=True)}",
        "--checks",
        "not_a_server_error",
    ]
    command += ["--max-examples", "15", "--seed", "1", "--phases", "coverage,fuzzing", "--no-color"]
    # A thread's stream never ends, and is tried in its own tests. For two routes whose only input is any string,
    # schemathesis gives up looking for an invalid one, so they get only strings.
    apart = r"^/v1/(calls/\{call_id\}|schedules/\{schedule_id\})$"
    for paths in (
        ["--exclude-path-regex", f"{apart}|^/v1/thread/events$"],
        ["--include-path-regex", apart, "--mode", "positive"],
    ):
        run = subprocess.run([*command, *paths], capture_output=True, text=True)
        assert run.returncode == 0, run.stdout[-5000:] + api.log()
    assert "Traceback" not in api.log()
