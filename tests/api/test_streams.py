"""Server-sent events, read as a browser reads them."""

import asyncio
import json
import resource
import signal
from contextlib import suppress

import aiohttp
import pytest

from deskhand.engine import credentials
from deskhand.testing.scripted import call, plan


async def follow(session, url, opened):
    """The ids of a job's events, reconnecting with Last-Event-ID until the server says 204."""
    seen, last = [], {}
    while True:
        with suppress(aiohttp.ClientError):
            async with session.get(url, headers=last) as response:
                if response.status == 204:
                    return seen
                assert response.status == 200
                opened.add(url)
                while frame := await response.content.readuntil(b"\n\n"):
                    fields = dict(line.split(": ", 1) for line in frame.decode().strip().split("\n"))
                    last = {"Last-Event-ID": fields["id"]} if "id" in fields else last
                    seen += [json.loads(fields["data"])["id"]] if "data" in fields else []
                continue
        await asyncio.sleep(0.5)


@pytest.mark.slow
def test_a_thousand_streams_lose_and_repeat_nothing_when_the_api_restarts(serve, own_desk, tag):
    desk, api, opened = own_desk, serve(), set()
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    desk.start_worker()
    jobs = [desk.submit(plan(call("pay_big", tag=tag, amount=100), "Paid in full.")) for _ in range(1000)]
    approvals = [job.wait(timeout=120).approvals[0] for job in jobs]

    def approve(some):
        for each in some:
            desk.client.approve(each.id, by="sam")

    def restart_while_events_flow():
        for start, number in ((0, signal.SIGKILL), (500, signal.SIGTERM)):
            approve(approvals[start : start + 250])
            api.stop(number)
            approve(approvals[start + 250 : start + 500])
            api.start()

    async def follow_all():
        headers = {"Authorization": f"Bearer {api.key('sam', 'staff')}"}
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers) as session:
            seen = asyncio.gather(
                *(follow(session, f"{api.url}/v1/jobs/{job.id}/events", opened) for job in jobs)
            )
            while len(opened) < len(jobs) and not seen.done():
                await asyncio.wait([seen], timeout=0.1)
            await asyncio.to_thread(restart_while_events_flow)
            return await seen

    assert asyncio.run(follow_all()) == [[event.id for event in job.events()] for job in jobs]


@pytest.mark.slow
def test_the_client_rides_out_a_restart(serve, own_desk, tag):
    own_desk.start_worker()
    api = serve()
    job = api.client("ada").submit(plan(call("look", tag=tag, gated=True), "Seen."), agent="lab")
    events = job.events()
    first = next(events)
    api.stop()
    own_desk.open_gate(tag)
    api.start()
    assert [first, *events] == list(own_desk.client.job(job.id).events())


def test_revoking_a_key_ends_its_stream(api, tag):
    headers = {"Authorization": f"Bearer {api.key(tag)}"}
    with api.http.stream("GET", "/v1/thread/events?thread=t", headers=headers) as stream:
        api.store(credentials.revoke(tag))
        api.desk.run("A secret", user=tag, thread="t")
        assert b"secret" not in stream.read()


def test_a_stream_ends_when_its_thread_takes_a_role_that_the_reader_lacks(api, tag):
    headers = {"Authorization": f"Bearer {api.key('sam', 'staff')}"}
    with api.http.stream("GET", f"/v1/thread/events?thread=t&user={tag}", headers=headers) as stream:
        api.desk.run("A secret", user=tag, thread="t", roles=["analyst"])
        assert b"secret" not in stream.read()
