"""A job's steps as a tree of lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from deskhand.codec import dumps
from deskhand.privacy import mask, mask_json
from deskhand.results import Step

T = TypeVar("T")
_CLIP = 300
_FAILED = {"error", "unknown", "failed"}


@dataclass(frozen=True)
class Line:
    """A step's heading and what it held, with the steps inside it."""

    kind: str
    name: str
    facts: str
    details: list[tuple[str, str]]
    faulty: bool
    inner: list["Line"]


def masked(value: T) -> T:
    """For what leaves the desk: a user's id may be an address, and a tool's `unmasked` fields are as it gave them."""
    whole = mask_json(value, drop_secrets=False)
    return cast(T, _with_values(whole, mask_json(whole)))


def _with_values(whole: Any, strict: Any) -> Any:
    """Only the strict masking finds a phone that is a number, but it also drops a field such as `page_token`."""
    if isinstance(strict, dict):
        return {key: _with_values(each, strict.get(key, each)) for key, each in whole.items()}
    return list(map(_with_values, whole, strict)) if isinstance(strict, list) else strict


def masked_steps(steps: Sequence[Step]) -> list[Step]:
    return [
        replace(each, name=mask(each.name), data=masked(each.data), steps=masked_steps(each.steps))
        for each in steps
    ]


def lines(steps: Sequence[Step], *, full: bool) -> list[Line]:
    return [
        Line(
            step.kind.replace("_", "-"),
            step.name,
            ", ".join(filter(None, _facts(step))),
            [(label, shown(value, full=full)) for label, value in _details(step) if value not in (None, "")],
            bool(step.data.get("error")) or step.data.get("status", step.name) in _FAILED,
            lines(step.steps, full=full),
        )
        for step in steps
    ]


def flattened(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield the steps with those inside nodes, but not those inside calls."""
    for step in steps:
        yield step
        if step.kind == "node":
            yield from flattened(step.steps)


def totals(steps: Sequence[Step]) -> str:
    def total(name: str) -> int:
        return sum(step.data.get(name, 0) for step in flattened(steps))

    facts = [
        duration(steps[-1].at) if steps[-1].kind == "answer" else "not ended",
        _counted(total("requests"), "model call"),
        _counted(sum(step.kind == "call" for step in flattened(steps)), "tool call"),
        _tokens(total("input_tokens"), total("output_tokens")),
    ]
    return ", ".join(filter(None, facts))


def duration(ms: float | None) -> str:
    if ms is None:
        return ""
    if ms < 120_000:
        return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"
    return f"{ms / 60_000:.0f} min" if ms < 7_200_000 else f"{ms / 3_600_000:.1f} h"


def shown(value: Any, *, full: bool = False) -> str:
    """On one line, so that nothing a user wrote can pass for another step."""
    text = (
        " ".join(value.encode(errors="replace").decode().split()) if isinstance(value, str) else dumps(value)
    )
    return text if full or len(text) <= _CLIP else f"{text[:_CLIP]}… ({len(text) - _CLIP:,} more)"


def _facts(step: Step) -> Iterator[str]:
    data = step.data
    if step.kind == "input":
        yield f"as {'the owner' if data['roles'] == ['*'] else ' and '.join(data['roles']) or 'no role'}"
    elif step.kind == "route":
        yield "named by the caller" if data["named"] else f"from {' or '.join(data['among'])}"
    elif step.kind == "call":
        yield "cut off" if data.get("fault") == "cut_off" else data["status"]
        yield from (flag for flag in ("write", "slow") if data.get(flag))
        yield f"tried {data['retries'] + 1} times" if data.get("retries") else ""
    elif step.kind == "approval":
        yield (data["verdict"] or "waiting") + (f" by {data['by']}" if data.get("by") else "")
    elif step.kind == "node":
        yield data.get("status", "running").replace("_", " ")
    elif step.kind == "interrupt":
        yield "answered" if "answer" in data else "unanswered"
    elif "agent" in data:
        yield f"for {data['agent']}"
    yield duration(step.ms)
    yield _tokens(data.get("input_tokens", 0), data.get("output_tokens", 0))


def _details(step: Step) -> Iterator[tuple[str, Any]]:
    data = step.data
    yield "asks for", ", ".join(data.get("calls", ()))
    yield "unsupported", ", ".join(data.get("unsupported", ()))
    for key in (
        "graph",
        "input",
        "text",
        "value",
        "answer",
        "said",
        "summary",
        "reason",
        "asked",
        "arguments",
        "result",
        "error",
    ):
        yield key, data.get(key)


def _tokens(read: int, written: int) -> str:
    return f"{read:,} tokens in, {written:,} out" if read or written else ""


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
