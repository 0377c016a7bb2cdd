import gzip
import json

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from deskhand.testing.scripted import call, plan
from tests.api.receiver import Receiver
from tests.support.graphs import add_own_nodes
from tests.support.needs import wait_for


def health(api):
    reply = api.http.get("/healthz")
    return reply.status_code, " ".join(reply.json()["faults"])


@pytest.mark.slow
def test_health_notices_no_worker_a_stalled_one_and_no_redis(serve, own_desk):
    desk, api = own_desk, serve()
    assert health(api)[0] == 503
    assert "No worker takes the jobs queue" in health(api)[1]
    desk.start_worker()
    assert health(api) == (200, "")

    # Alive, and beating, but deaf to its queue.
    desk.start_worker(
        "-A", "workers", "control", "cancel_consumer", "jobs", command=("celery",), wait=False
    ).wait()
    job = desk.submit("Anyone?")
    wait_for(lambda: "stopped taking work" in health(api)[1], timeout=60)
    desk.start_worker(
        "-A", "workers", "control", "add_consumer", "jobs", command=("celery",), wait=False
    ).wait()
    assert job.wait(timeout=30).status == "done"
    desk.redis.kill()
    assert health(api) == (503, "Redis cannot be used; `deskhand doctor` says why.")


def test_metrics_logs_and_spans_tell_of_a_job(serve, own_desk, tag):
    desk, api = own_desk, serve()
    with Receiver() as collector:
        otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
        add_own_nodes(desk.project)
        desk.start_worker(DESKHAND_LOG_FORMAT="json", DESKHAND_OTEL="1", **otel)
        result = desk.run(
            plan(call("combine", tag=tag, steps=["pay"]), call("fail_loudly", how="raise"), "Done.")
        )

        def spans():
            bodies = [
                gzip.decompress(body) if body[:1] == b"\x1f" else body for _, body in collector.received
            ]
            sent = (
                each for body in bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans
            )
            return {span.name: span for each in sent for scope in each.scope_spans for span in scope.spans}

        wait_for(lambda: "invoke_workflow desk" in spans())
    for child, parent in (
        ("execute_tool pay", "execute_tool combine"),
        ("execute_tool combine", "invoke_agent lab"),
        ("chat scripted", "invoke_agent lab"),
        ("invoke_agent lab", "invoke_workflow desk"),
        ("node guard", "invoke_workflow desk"),
    ):
        assert spans()[child].parent_span_id == spans()[parent].span_id
    chat, failed = spans()["chat scripted"], spans()["execute_tool fail_loudly"]
    assert (chat.kind, failed.kind) == (chat.SPAN_KIND_CLIENT, chat.SPAN_KIND_INTERNAL)
    assert failed.status.code == failed.status.STATUS_CODE_ERROR
    assert tag not in str(spans())

    lines = [json.loads(line) for line in desk.log().splitlines() if line.startswith("{")]
    assert [(each["level"], each["job_id"]) for each in lines if each["logger"].startswith("deskhand")] == [
        ("ERROR", result.job_id),
        ("INFO", result.job_id),
    ]

    text = api.send(api.key("prometheus", "monitor"), "GET", "/metrics").text
    values = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }
    assert values["deskhand_job_seconds_count", "done"] == 1
    assert values["deskhand_tool_seconds_count", "error", "fail_loudly"] == 1
    assert values["deskhand_tool_seconds_count", "ok", "pay"] == 1
    assert values["deskhand_model_seconds_count", "scripted", "ok"] == 3
    assert values["deskhand_tokens_total", "input", "scripted"] == result.usage.input_tokens == 30
    assert values["deskhand_queue_depth", "jobs"] == 0
