"""OpenTelemetry spans, made from a job's trace when it ends: whole, however many workers it has passed through.

They follow the GenAI conventions, and never hold text, arguments, results, users or threads: a collector is no place
for customers' data.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from deskhand.engine.record import JobRecord
from deskhand.engine.trace import steps_of
from deskhand.errors import ConfigError
from deskhand.results import Step

_OPERATION = "gen_ai.operation.name"
_AGENT = "gen_ai.agent.name"
_PROVIDERS = {
    "amazon_bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "azure_openai": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "bedrock_converse": "aws.bedrock",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "ibm": "ibm.watsonx.ai",
    "mistral": "mistral_ai",
    "mistralai": "mistral_ai",
    "xai": "x_ai",
}
"""The conventions' names, where LangChain's differ."""


@dataclass
class Span:
    """Its times are in ms since the job was submitted."""

    name: str
    began: float
    ended: float
    attributes: dict[str, Any]
    children: list["Span"] = field(default_factory=list)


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

    def export(self, job: JobRecord, tools: Collection[str]) -> None:
        self._send(span_of_job(job, tools), int(job.row["created"]) * 10**6, None)

    def _send(self, span: Span, start: int, parent: Any) -> None:
        from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context

        attributes = {name: value for name, value in span.attributes.items() if value is not None}
        kind = SpanKind.CLIENT if attributes.get(_OPERATION) == "chat" else SpanKind.INTERNAL
        sent = self._tracer.start_span(
            span.name, parent, kind, attributes, start_time=start + int(span.began * 10**6)
        )
        if "error.type" in attributes:
            sent.set_status(StatusCode.ERROR)
        for each in span.children:
            self._send(each, start, set_span_in_context(sent))
        sent.end(start + int(span.ended * 10**6))


def span_of_job(job: JobRecord, tools: Collection[str]) -> Span:
    """`tools` are the project's. Any other name in a model's call is the model's own text."""
    _, *steps, answer = steps_of(job)
    known = {*tools, *(each.name for each in job.entries.values() if each.began or not each.is_models)}
    attributes = {
        _OPERATION: "invoke_workflow",
        "gen_ai.workflow.name": job.request.graph,
        "deskhand.job_id": job.request.job_id,
        "deskhand.status": answer.name,
        "error.type": answer.name if answer.data["error"] else None,
    }
    children = list(_by_agent(steps, known))
    return Span(f"invoke_workflow {job.request.graph}", 0, answer.at or 0, attributes, children)


def _by_agent(steps: list[Step], tools: Collection[str]) -> Iterator[Span]:
    """Put an agent's turns, and the calls that follow them, in one span until another agent takes over."""
    agent: Span | None = None
    for step in steps:
        span, name = _span_of(step, tools), step.data.get("agent")
        if name and (agent is None or agent.attributes[_AGENT] != name):
            attributes = {_OPERATION: "invoke_agent", _AGENT: name}
            agent = Span(f"invoke_agent {name}", span.began, span.ended, attributes)
            yield agent
        if agent and step.kind in ("model", "retry", "call"):
            agent.children.append(span)
            agent.ended = max(agent.ended, span.ended)
        else:
            yield span


def _span_of(step: Step, tools: Collection[str]) -> Span:
    data = step.data
    name = step.kind if step.kind == "hand_off" else f"{step.kind} {step.name}"
    attributes = {"deskhand.status": data.get("status"), "deskhand.verdict": data.get("verdict")}
    error = "_OTHER"
    if step.kind == "call":
        tool = step.name if step.name in tools else "unknown"
        name, error = f"execute_tool {tool}", data["status"]
        attributes |= {
            _OPERATION: "execute_tool",
            "gen_ai.tool.name": tool,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": data["id"],
        }
    elif step.kind == "model" or "agent" in data:  # Also a request that is to be tried again.
        name, provider = f"chat {step.name}", data.get("provider", "unknown")
        attributes |= {
            _OPERATION: "chat",
            _AGENT: data.get("agent"),
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": step.name,
            "gen_ai.usage.input_tokens": data.get("input_tokens"),
            "gen_ai.usage.output_tokens": data.get("output_tokens"),
        }
    if data.get("error"):
        attributes["error.type"] = error
    began = step.at or 0
    return Span(
        name, began, began + (step.ms or 0), attributes, [_span_of(each, tools) for each in step.steps]
    )
