"""Files on their way through a desk: to tools, to those who may see the thread, and to the archive."""

import asyncio
import json
from hashlib import sha256

import pytest
from sqlalchemy import func, select

from deskhand import AsyncClient, Busy, Conflict, InvalidInput, NotFound
from deskhand.engine import keys
from deskhand.engine.archive import removing
from deskhand.records import database
from deskhand.records.history import tables
from deskhand.testing.scripted import call, plan, told
from deskhand.uploads import MAX_MESSAGE_BYTES
from tests.api.serving import api_of
from tests.support.archive import archive_now, as_worker_of, is_archived
from tests.support.images import claiming, photo

PHOTO, LARGE = photo(), bytes(range(256)) * 20_000


@pytest.fixture
def api(desk, shared_desks):
    return api_of(desk, shared_desks)


def seen_by_tool(desk, tool="read_files", **place):
    return json.loads(told(desk.run(plan(call(tool)), **place))[0])


def facts(name, media_type, content):
    return [
        name,
        media_type,
        sha256(content).hexdigest().translate(str.maketrans("0123456789", "ghijklmnop")),
    ]


def stored_files(desk, job):
    with as_worker_of(desk), database.reading() as sql:
        in_sql = sql.scalar(select(func.count()).where(tables.files.c.job_id == job.id))
    return desk.redis.db.hlen(keys.files(job.id)), in_sql


@pytest.mark.parametrize("over", ["redis", "http"])
def test_files_reach_tools_and_readers_also_from_the_archive(api, desk, tag, tmp_path, over):
    client = desk.client if over == "redis" else api.client(tag, "customer")
    (path := tmp_path / '坏了 "1".jpg').write_bytes(PHOTO)
    place = {"user": tag, "thread": "t"}
    job = client.submit("Look", agent="lab", files=[path, ("big.bin", LARGE)], **place)
    assert job.wait(60).files == []
    wanted = [facts(path.name, "image/jpeg", PHOTO), facts("big.bin", "application/octet-stream", LARGE)]
    for tool in ("read_files", "read_files_async"):
        assert seen_by_tool(desk, tool, **place) == wanted
        sent = client.messages(**place)[0].files
        assert [(each.name, each.size) for each in sent] == [(path.name, len(PHOTO)), ("big.bin", len(LARGE))]
        assert [client.file("t", each.id, user=tag) for each in sent] == [PHOTO, LARGE]
        archive_now(desk)
        assert is_archived(desk, tag, "t")
    assert seen_by_tool(desk, user=tag, thread="other") == []
    with pytest.raises(NotFound):
        client.file("other", sent[0].id, user=tag)


def test_the_async_client_and_batches_send_files(api, desk, tag):
    async def send():
        async with AsyncClient(api.url, api_key=api.key(tag, "customer")) as client:
            items = ["One", {"text": "Two", "files": iter([("b", LARGE)])}, {"text": "Three", "files": []}]
            await (await client.submit_many(items, thread="t")).wait(60)
            return [each for each in await client.messages("t") if each.role == "user"]

    assert [[file.size for file in each.files] for each in asyncio.run(send())] == [[], [len(LARGE)], []]


def test_a_key_stands_for_the_files_too(desk, tag):
    first = desk.submit("Look", user=tag, key="k", files=[("a.txt", b"one")])
    assert desk.submit("Look", user=tag, key="k", files=[("a.txt", b"one")]).id == first.id
    for files in ([("a.txt", b"two")], []):
        with pytest.raises(Conflict):
            desk.submit("Look", user=tag, key="k", files=files)


def test_a_job_does_not_see_the_files_of_messages_that_wait_behind_it(desk, tag):
    place = {"user": tag, "thread": "t"}
    desk.submit(plan(call("look", tag=tag, gated=True)), **place)
    jobs = [desk.submit(plan(call("read_files")), files=[(name, b"x")], **place) for name in "ab"]
    desk.open_gate(tag)
    assert [[name for name, *_ in job.wait(60).calls[0].result] for job in jobs] == [["a"], ["a", "b"]]


def test_a_file_alone_confirms_nothing_and_one_with_a_yes_is_kept(desk, tag):
    for thread, text, did in (("yes", None, []), ("a.txt", "yes", ["mail"])):
        place = {"user": tag, "thread": thread}
        assert desk.run(plan(call("send_mail", tag=tag)), **place).status == "needs_approval"
        desk.run(text, files=[(thread, b"x")], **place)
        assert desk.did(tag) == did
        archive_now(desk)
        (message,) = (each for each in desk.client.messages(**place) if each.files)
        assert (message.text, desk.client.file(thread, message.files[0].id, user=tag)) == ("yes", b"x")


def test_a_browser_never_runs_a_file(api, tag):
    key, script = api.key(tag, "customer"), b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>"
    files = [("files", (name, script, "image/png")) for name in ("a.html", "a.svg", "a.png")]
    files.append(("files", ("b.html", PHOTO, "text/html")))
    sent = api.send(key, "POST", "/v1/jobs/with-files", data={"job": '{"thread": "t"}'}, files=files)
    assert sent.status_code == 202
    listed = api.send(key, "GET", "/v1/thread/messages?thread=t").json()[0]["files"]
    replies = [api.send(key, "GET", f"/v1/thread/files/{each['id']}?thread=t").headers for each in listed]
    assert [each["content-type"] for each in replies] == ["application/octet-stream"] * 3 + ["image/jpeg"]
    for headers in replies:
        assert headers["content-disposition"].startswith("attachment;")
        assert headers["x-content-type-options"] == "nosniff"
        assert "sandbox" in headers["content-security-policy"]


@pytest.mark.parametrize(
    ("form", "status", "says"),
    [
        ({"files": [("files", ("a", b"x"))] * 11}, 422, "10 files at most"),
        ({"files": [("files", ("a", b"x"))] * 50}, 422, "up to 10"),
        ({"files": {"files": ("a", claiming(30_000, 30_000))}}, 413, "million pixels"),
        ({"files": {"files": ("a", bytes(MAX_MESSAGE_BYTES + 5 * 2**20))}}, 413, "25 MB"),
        ({"files": {"photo": ("a", b"x")}}, 422, "no option 'photo'"),
        ({"data": {"files": "pyproject.toml"}}, 422, "multipart"),
        ({"data": {"job": '{"files": ["a"]}'}, "files": {"files": ("a", b"x")}}, 422, "no option 'files'"),
        ({"data": {"job": "["}, "files": {"files": ("a", b"x")}}, 422, "multipart"),
        (
            {"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=b"}},
            422,
            "multipart",
        ),
        ({"json": {"text": "hi"}}, 422, "multipart"),
    ],
)
def test_a_bad_form_is_refused_and_nothing_is_stored(api, desk, tag, form, status, says):
    reply = api.send(api.key(tag, "customer"), "POST", "/v1/jobs/with-files", **form)
    assert (reply.status_code, says in reply.json()["message"]) == (status, True), reply.text
    assert not desk.redis.db.exists(keys.threads_of(tag))


@pytest.mark.slow
def test_the_limit_itself_is_taken_and_a_body_of_no_stated_length_is_held_to_it(api, tag):
    client, largest = api.client(tag, "customer"), bytes(MAX_MESSAGE_BYTES)
    client.submit("Look", thread="t", files=[("a", largest)]).wait(60)
    assert client.file("t", client.messages("t")[0].files[0].id) == largest
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    form = {
        "content": iter([start, largest, LARGE]),
        "headers": {"content-type": "multipart/form-data; boundary=b"},
    }
    assert api.send(api.key(tag, "customer"), "POST", "/v1/jobs/with-files", **form).status_code == 413


def test_files_go_with_a_text_and_not_with_input(desk):
    with pytest.raises(InvalidInput, match="leave `input` out"):
        desk.client.submit(input={}, files=[("a", b"x")])


def test_files_count_against_the_quota_also_with_a_confirmation(api, desk, tag):
    client = api.client(tag, "customer")
    client.submit(plan(call("send_mail", tag=tag)), thread="t", agent="lab").wait(60)
    desk.redis.db.hincrby(f"dh:v2:quota:{keys.user_id(tag)}:today", "bytes", 30_000_000)
    for text in ("Look", "yes"):
        with pytest.raises(Busy, match="stored bytes"):
            client.submit(text, thread="t", files=[("a", LARGE)])
    assert client.submit("yes", thread="t").wait(60).status == "done"


def test_forgetting_deletes_them(desk, tag):
    old = desk.submit("Look", user=tag, files=[("a.jpg", PHOTO), ("b", LARGE)])
    old.wait(60)
    archive_now(desk)
    new = desk.submit("Look", user=tag, files=[("a.jpg", PHOTO)])
    assert (stored_files(desk, old), stored_files(desk, new)[0]) == ((0, 2), 1)
    desk.client.forget(tag)
    assert stored_files(desk, old) == stored_files(desk, new) == (0, 0)


@pytest.mark.slow
def test_retention_deletes_them(own_desk):
    own_desk.start_worker()
    job = own_desk.submit("Look", files=[("a.jpg", PHOTO)])
    job.wait(60)
    archive_now(own_desk)
    assert stored_files(own_desk, job) == (0, 1)
    with as_worker_of(own_desk) as redis:
        list(removing.expire(redis, 0))
    assert stored_files(own_desk, job) == (0, 0)
