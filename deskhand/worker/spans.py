"""OpenTelemetry spans, made from a job's trace when it ends: whole, however many workers it has passed through."""

from typing import Any

from deskhand.engine.record import JobRecord
from deskhand.engine.trace import steps_of
from deskhand.errors import ConfigError
from deskhand.results import Step

# Never text, arguments or results: a collector is no place for customers' data.
_ATTRIBUTES = {
    "agent": "gen_ai.agent.name",
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "id": "gen_ai.tool.call.id",
    "status": "deskhand.status",
    "verdict": "deskhand.verdict",
}


class Spans:
    """The exporter reads OpenTelemetry's own OTEL_* variables."""

    def __init__(self) -> None:
        try:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import OTELResourceDetector, Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
        except ImportError:
            raise ConfigError("DESKHAND_OTEL needs the extra `otel`; install Deskhand with it.") from None
        named = Resource.create({"service.name": "deskhand"}).merge(OTELResourceDetector().detect())
        provider = TracerProvider(resource=named)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer, self.flush = provider.get_tracer("deskhand"), provider.force_flush

    def export(self, job: JobRecord) -> None:
        *steps, answer = steps_of(job)
        outcome = {"status": answer.name, "error": answer.data["error"]}
        whole = Step("input", job.request.job_id, 0, answer.at, outcome, steps[1:])
        self._span(
            "job",
            whole,
            int(job.row["created"]),
            None,
            {"deskhand.job_id": job.request.job_id, "deskhand.graph": job.request.graph},
        )

    def _span(self, name: str, step: Step, start: int, parent: Any, extra: dict[str, str]) -> None:
        from opentelemetry.trace import StatusCode, set_span_in_context

        began = start * 10**6 + int((step.at or 0) * 10**6)
        known = _ATTRIBUTES.keys() - ({"id"} if step.kind == "interrupt" else set())
        attributes = {_ATTRIBUTES[key]: step.data[key] for key in known if step.data.get(key)}
        span = self._tracer.start_span(name, parent, attributes=attributes | extra, start_time=began)
        if step.data.get("error"):
            span.set_status(StatusCode.ERROR)
        for each in step.steps:
            name = each.kind if each.kind == "hand_off" else f"{each.kind} {each.name}"
            self._span(name, each, start, set_span_in_context(span), {})
        span.end(began + int((step.ms or 0) * 10**6))
