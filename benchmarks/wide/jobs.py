"""Cases that run jobs."""

from uuid import uuid4

from benchmarks.wide.desk import timed
from deskhand.testing.scripted import call, events, plan

SENTENCE = "Your order ORD-1001 left on 3 March and costs 59.90. 您的包裹已经发出，请耐心等待。\n"


def submit(client, text, role="wide", **options):
    return client.submit(text, **{"roles": [role], "user": "ada"} | options)


def ask(desk, text, *options, role="wide"):
    return desk.json("ask", text, "--user", "ada", "--role", role, *options)


def prose(length):
    return (SENTENCE * (length // len(SENTENCE) + 1))[: length - 1] + "."


def answered(desk, *calls, role="wide", thread=None, runs=5):
    """Of a job that makes these calls one after another."""
    text, wanted = plan(*calls, "Done."), ("Done.", ["ok"] * len(calls))

    def through(client):
        result = submit(client, text, role, thread=thread).wait(60)
        return (result.answer, [each.status for each in result.calls]) == wanted

    def command():
        result = ask(desk, text, *(["--thread", thread] if thread else []), role=role)
        return (result["answer"], [each["status"] for each in result["calls"]]) == wanted

    return desk.times(through, command, runs)


def answer(desk):
    """from submit to answer"""
    for count in (1, 10):
        calls = [call("fetch_rows", size=100 + n) for n in range(count)]
        yield f"tool calls: {count}", answered(desk, *calls, runs=15)
    for length in (10_000, 100_000):
        text = prose(length)
        yield (
            f"a message of {length:,} characters",
            desk.times(
                lambda client, text=text: submit(client, text).wait(60).answer == f"You said: {text}", runs=3
            ),
        )


def stream(desk):
    """an answer in tokens of four characters, read as events"""
    for length in (10_000, 100_000):
        text = prose(length)
        body = events(*({"content": text[at : at + 4]} for at in range(0, length, 4)))
        raw = {"raw": {"status": 200, "headers": {"content-type": "text/event-stream"}, "body": body}}
        desk.model.next_turn = lambda _, raw=raw: raw

        def read(client, text=text):
            return text == "".join(
                each.data["text"] for each in submit(client, "Go").events() if each.type == "token"
            )

        yield (
            f"{length:,} characters",
            desk.times(read, lambda text=text: ask(desk, "Go")["answer"] == text, runs=3),
        )


def batch(desk):
    """jobs submitted one after another, until all are answered"""
    for count in (100, 1000):

        def run(client, count=count):
            sent = [submit(client, f"Message {n}") for n in range(count)]
            return all(job.wait(120).answer == f"You said: Message {n}" for n, job in enumerate(sent))

        yield f"{count:,} jobs", desk.times(run, runs=1)


def slow(desk):
    """a job whose calls go to the queue of slow tools and back"""
    for count in (1, 10):
        yield f"slow calls: {count}", answered(desk, *(call("slow_echo", text=str(n)) for n in range(count)))


def approval(desk):
    """submit, wait, approve, and wait for the answer"""
    for count in (1, 10):
        text = plan(*(call("approved_echo", text=str(n)) for n in range(count)), "Done.")

        def run(client, text=text, count=count):
            job = submit(client, text)
            while (result := job.wait(60)).approvals:
                client.approve(result.approvals[0].id, by="sam")
            return [each.status for each in result.calls] == ["ok"] * count

        def commands(text=text):
            return desk.json("approve", ask(desk, text)["approvals"][0]["id"])["answer"] == "Done."

        yield f"approvals: {count}", desk.times(run, commands if count == 1 else None)


def pending(desk):
    """a conversation that goes on while approvals wait"""
    for count in (5, 49):
        name = uuid4().hex
        for number in range(count):
            assert (
                submit(desk.client, plan(call("approved_echo", text=str(number))), thread=name)
                .wait(60)
                .approvals
            )
        yield f"{count} pending: another message", answered(desk, thread=name)

        def withdraw(client, name=name):
            job = submit(client, plan(call("approved_echo", text=uuid4().hex)), thread=name)
            (approval,) = job.wait(60).approvals
            submit(client, plan(call("withdraw_request", request_id=approval.id), "Done."), thread=name).wait(
                60
            )
            return job.wait(60).calls[0].status == "withdrawn"

        yield f"{count} pending: ask for one more, and withdraw it", desk.times(withdraw)
    for count in (30, 300):

        def in_a_row(client, count=count):
            name = uuid4().hex
            sent = [
                submit(client, plan(call("echo", text=str(n)), "Done."), thread=name) for n in range(count)
            ]
            return all(job.wait(120).status == "done" for job in sent)

        yield f"{count} writes, sent in a row on one thread", desk.times(in_a_row, runs=1)


def thread(desk):
    """a long thread, with a tool call in each turn"""
    name, look, turns = uuid4().hex, call("fetch_rows", size=100), 0
    for length in (100, 1000):
        for _ in range(length - turns):
            submit(desk.client, plan(look, "Done."), thread=name).wait(60)
            desk.model.reset()

        def read(client, length=length):
            return len(client.messages(name, user="ada")) == 2 * length

        yield f"{length:,} turns: its messages", desk.times(read)
        yield f"{length:,} turns: the next turn", answered(desk, look, thread=name)
        turns = len(desk.client.messages(name, user="ada")) // 2


def result(desk):
    """a large tool result, with an e-mail address to mask in every 100 bytes"""
    for size in (10**5, 10**6):
        yield f"{size / 1e6:g} MB", answered(desk, call("fetch_rows", size=size), runs=3)


def tools(desk):
    """one call by an agent with many tools"""
    for count in (20, 200):
        yield f"{count} tools", answered(desk, call(f"look_up_{count}_7", text="a"), role=f"many_{count}")


def file(desk):
    """a job that attaches a file, and downloading it again"""
    for size in (5 * 10**6, 50 * 10**6):
        jobs = []

        def make(size=size, jobs=jobs):
            jobs.append(submit(desk.client, plan(call("make_file", size=size), "Done.")))
            return jobs[0].wait(60).files

        def download(client, size=size, jobs=jobs):
            return len(client.job(jobs[0].id).result().files[0].content) == size

        yield f"{size / 1e6:g} MB: the job", {"Redis": timed(make, runs=1)}
        yield f"{size / 1e6:g} MB: the download", desk.times(download, runs=3)


CASES = (answer, stream, batch, slow, approval, pending, thread, result, tools, file)
