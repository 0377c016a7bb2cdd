"""Whether a run of a case passed, and if not, in which layer it first went wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from deskhand.codec import dumps
from deskhand.devtools.dry_run import Played
from deskhand.devtools.evals.cases import Case, Expected, fits, folded
from deskhand.devtools.replaying import Layer
from deskhand.devtools.tracing import shown
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.ledger import Entry

NO_TOOL = "(no tool)"
_MARKDOWN = re.compile(r"[\\*`]")


@dataclass
class Verdict:
    passed: list[Layer] = field(default_factory=list)
    """The layers that the case checks, up to the first fault."""
    failed: Layer | None = None
    why: str = ""
    confused: list[tuple[str, str]] = field(default_factory=list)
    """The tool that was wanted, and the one that was called."""


def judge(case: Case, played: Played) -> Verdict:
    verdict = Verdict()
    for layer, fault in _checks(case, played, verdict):
        if fault:
            verdict.failed, verdict.why = layer, played.run.vault.hide(fault)
            break
        verdict.passed.append(layer)
    return verdict


def is_meant(expected: Expected, call: Entry, vault: Vault) -> bool:
    asked = vault.reveal(call.asked or call.arguments)
    return expected.name == call.name and fits(vault.reveal(expected.arguments), asked)


def _checks(case: Case, played: Played, verdict: Verdict) -> Iterator[tuple[Layer, str | None]]:
    yield "model", played.said if played.status == "failed" else None
    if case.agent:
        yield "route", None if played.agent == case.agent else f"wanted {case.agent}, got {played.agent}"
    if case.tools is not None or case.never:
        verdict.confused = _confusions(case, played.calls)
        yield "tool", "; ".join(_mixed_up(*pair) for pair in verdict.confused)
    if case.tools:
        met = _pair(case.tools, played)
        yield "arguments", "; ".join(_bad_arguments(case.tools, met, played.calls))
        yield "function", "; ".join(_bad_outcomes(case.tools, met))
    if case.answer:
        reveal = played.run.vault.reveal
        said = _bare(reveal(played.said))
        lacking = [words for words in case.answer if _bare(reveal(words)) not in said]
        yield "answer", f"lacks {dumps(lacking)}: {shown(played.said)}" if lacking else None


def _confusions(case: Case, calls: Sequence[Entry]) -> list[tuple[str, str]]:
    """A look-up beside the wanted calls is no fault, and nor is another try at one that was refused."""
    missing, extra = [each.name for each in case.tools or ()], []
    wanted = set(missing)
    for call in sorted(calls, key=lambda call: call.status != "ok"):
        if call.name in missing:
            missing.remove(call.name)
        elif call.name not in wanted or (call.write and call.status == "ok"):
            extra.append(call)
    strict = bool(missing) or case.tools == []
    wrong = [
        call.name
        for call in extra
        if strict or call.name in case.never or (call.write and case.tools is not None)
    ]
    return list(zip_longest(missing, dict.fromkeys(wrong), fillvalue=NO_TOOL))


def _mixed_up(wanted: str, got: str) -> str:
    return f"{got} was not wanted" if wanted == NO_TOOL else f"wanted {wanted}, got {got}"


def _pair(expected: Sequence[Expected], played: Played) -> dict[int, Entry]:
    """A call of its own for as many of the expected ones as can have one, in any order."""
    taken: dict[str, int] = {}
    calls = {call.id: call for call in played.calls if call.began or call.fingerprints}

    def place(number: int, tried: set[str]) -> bool:
        want = expected[number]
        for call in sorted(calls.values(), key=lambda call: (call.status == "ok") == _should_fail(want)):
            if call.id not in tried and is_meant(want, call, played.run.vault):
                tried.add(call.id)
                if call.id not in taken or place(taken[call.id], tried):
                    taken[call.id] = number
                    return True
        return False

    for number in range(len(expected)):
        place(number, set())
    return {number: calls[id] for id, number in taken.items()}


def _bad_arguments(
    expected: Sequence[Expected], met: Mapping[int, Entry], calls: Sequence[Entry]
) -> Iterator[str]:
    used = {call.id for call in met.values()}
    for number, want in enumerate(expected):
        if number not in met:
            call = next(each for each in calls if each.name == want.name and each.id not in used)
            if call.fingerprints:
                yield f"{want.name} wanted {shown(want.arguments)}, got {shown(call.arguments)}"
            else:
                yield f"{want.name} got {shown(call.arguments)}. {shown(call.error)}"


def _bad_outcomes(expected: Sequence[Expected], met: Mapping[int, Entry]) -> Iterator[str]:
    for number, call in sorted(met.items()):
        if (call.status == "ok") == _should_fail(expected[number]):
            yield f"{call.name} {shown(call.arguments)}: {shown(call.error or 'it should have been refused')}"


def _should_fail(expected: Expected) -> bool:
    return expected.fails or expected.error is not None


def _bare(text: str) -> str:
    return folded(_MARKDOWN.sub("", text))
