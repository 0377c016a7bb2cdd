"""Plain graphs through the death of their worker. Many jobs share each kill."""

import pytest

from deskhand.engine import keys
from tests.support.graphs import run, start
from tests.support.needs import wait_for


def replace_worker(desk, worker, *gates):
    worker.kill()
    worker.wait()
    for tag in gates:
        desk.open_gate(tag)
    return desk.start_worker()


def test_what_had_finished_does_not_run_again(own_graphs):
    desk = own_graphs
    worker = desk.start_worker()
    cases = {
        "steps": ("steps", "gate"),
        "subgraph": ("subgraph", "gate"),
        "parallel": ("parallel", "mark:a", "mark:b", "mark:c+gate"),
        "functional": ("functional", "mark:a", "mark:b", "look:true"),
        "calls": ("doer", "pay", "look", "mark:node", "gate"),
        "unsaved": ("nested_unsaved", "pay", "mark:node", "gate"),
        "lazy": ("nested_lazy", "pay", "mark:node", "gate"),
        "keyed": ("doer", "pay_once_gated"),
        "unkeyed": ("doer", "pay_gated~"),
        "changed": ("doer", "pay_by_count", "mark:node", "gate"),
        "answered": ("nested", "ask:One?", "mark:in", "gate", "ask:Two?"),
        "outlasting": ("outlasting", "mark:inner"),
        "beside": ("beside_a_retry", "mark:branch"),
    }
    jobs = {tag: start(desk, graph, tag, *steps) for tag, (graph, *steps) in cases.items()}
    jobs["answered"].wait(timeout=30)
    jobs["answered"].resume(1)
    place = {"graph": "typed", "input": {}, "user": "ada", "thread": "t"}
    assert desk.client.submit(**place).wait(timeout=30).output["seen"] == "None"
    reached = {"parallel": 3, "functional": 3, "calls": 3, "keyed": 1, "unkeyed": 1, "answered": 1}
    reached |= {"outlasting": 1, "beside": 1}
    wait_for(lambda: all(len(desk.did(tag)) == reached.get(tag, 2) for tag in cases))

    def stored(tag, part):
        return keys.thread(keys.thread_id(jobs[tag].result().user, jobs[tag].thread), part)

    db = desk.redis.db
    wait_for(lambda: (db.hlen(stored("parallel", "writes")), db.hlen(stored("beside", "writes"))) == (2, 1))
    wait_for(
        lambda: db.llen(stored("outlasting", "checkpoints")) == 5
    )  # Two of the graph, three of its subgraph.

    replace_worker(desk, worker, *cases)
    results = {tag: job.wait(timeout=60) for tag, job in jobs.items()}
    assert {tag: sorted(desk.did(tag)) for tag in cases} == {
        "steps": ["first", "second", "second", "third"],
        "subgraph": ["first", "second", "second", "third"],
        "parallel": ["a", "b", "c", "c"],
        "functional": ["a", "b", "look", "look"],
        "calls": ["look", "node", "node", "pay:1"],
        "unsaved": ["after", "node", "node", "pay:1"],
        "lazy": ["after", "node", "node", "pay:1"],
        "keyed": ["pay_once", "pay_once"],
        "unkeyed": ["pay:1"],
        "changed": ["node", "pay:1"],
        "answered": ["in", "in"],
        "outlasting": ["inner"],
        "beside": ["branch"],
    }
    not_done = {tag: each.status for tag, each in results.items() if each.status != "done"}
    assert not_done == {"unkeyed": "failed", "changed": "failed", "answered": "needs_input"}
    assert [each.value for each in results["answered"].interrupts] == ["Two?"]
    assert len({key for _, key, _ in desk.effects("keyed")}) == 1
    assert results["steps"].output["log"] == ["first", "None", "third"]
    nodes = [(each.name, each.data["status"]) for each in jobs["steps"].trace() if each.kind == "node"]
    assert (nodes[0], nodes[-2:]) == (("first", "ok"), [("second", "ok"), ("third", "ok")])

    assert desk.client.submit(**place).wait(timeout=30).output["seen"] == (
        "Basket(items=[Item(price=Decimal('1.10'), size=<Size.SMALL: 's'>, sold={datetime.date(2026, 1, 2): (1, 2)})])"
    )


@pytest.mark.parametrize("graph", ["stops_before", "stops_inside"])
def test_a_crash_just_as_a_job_pauses_does_not_pass_its_breakpoint(graphs, tag, graph):
    """As if the worker had stored its last batch, and died before the script that lets go."""
    job = start(graphs, graph, tag, user=tag)
    job.wait(timeout=30)
    unit, db = f"jobs:{keys.thread_id(tag, job.thread)}", graphs.redis.db
    db.hset(keys.job(job.id), "status", "running")
    db.hset(f"dh:v2:work:{unit}", "crashes", 0)
    db.zadd("dh:v2:leases", {unit: 0})
    assert (job.wait(timeout=30).status, graphs.did(tag)) == ("needs_input", ["first", "second"])


def test_a_deploy_that_removes_a_node_or_a_graph_fails_the_jobs_that_need_it(own_graphs):
    desk = own_graphs
    worker = desk.start_worker()
    renamed, removed = start(desk, "stops_before", "a"), start(desk, "doer", "b", "pay_big:50")
    (approval,) = removed.wait(timeout=30).approvals
    renamed.wait(timeout=30)
    plain, manifest = desk.project / "graphs" / "plain.py", desk.project / "langgraph.json"
    plain.write_text(plain.read_text().replace("third", "last"))
    manifest.write_text(manifest.read_text().replace('"doer"', '"maker"'))
    replace_worker(desk, worker)

    renamed.resume()
    desk.client.approve(approval.id, by="sam")
    assert "the node 'third', which its graph no longer has" in renamed.wait(timeout=30).error
    result = removed.wait(timeout=30)
    assert ("has no graph 'doer'" in result.error, result.calls[0].status) == (True, "rejected")
    assert run(desk, "maker", "c").status == "done"
