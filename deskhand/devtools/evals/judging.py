"""Whether a run of a case passed, and if not, in which layer it first went wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import get_args

from deskhand.codec import dumps
from deskhand.devtools.dry_run import Played
from deskhand.devtools.evals.cases import Case, Expectations, Expected, Said, fits, folded
from deskhand.devtools.replaying import Layer
from deskhand.devtools.tracing import shown
from deskhand.privacy.vault import Vault
from deskhand.toolcalls.ledger import Entry
from deskhand.toolcalls.run import Run

NO_TOOL = "(no tool)"
_LAYERS: tuple[Layer, ...] = get_args(Layer)
_MARKDOWN = re.compile(r"[\\*`]")


@dataclass
class Verdict:
    passed: list[Layer] = field(default_factory=list)
    """The layers that the case checks, up to the first fault."""
    failed: Layer | None = None
    why: str = ""
    confused: list[tuple[str, str]] = field(default_factory=list)
    """The tool that was wanted, and the one that was called."""


@dataclass(frozen=True)
class PlayedTurn:
    number: int
    """Among the user's messages, from 1."""
    said: Said
    played: Played
    calls: list[Entry]
    """This turn's alone. A turn that answers an interrupt shares its job with the one before."""


@dataclass(frozen=True)
class _Check:
    layer: Layer
    fault: str | None
    confused: Sequence[tuple[str, str]] = ()


def judge(case: Case, turns: Sequence[PlayedTurn]) -> Verdict:
    """The first fault is that of the earliest turn, in its earliest layer."""
    several = sum(map(case.is_run, range(len(case.messages)))) > 1
    checked: set[Layer] = set()
    for turn in turns:
        played = turn.played
        if turn is turns[-1]:
            of_case = _checks(case, played, played.calls)
        else:
            of_case = _checks(Expectations(never=case.never), played, turn.calls)
        checks = [*_checks(turn.said, played, turn.calls), *of_case]
        checked.update(each.layer for each in checks)
        if faults := [each for each in checks if each.fault]:
            first = min(faults, key=lambda each: _LAYERS.index(each.layer))
            passed = [layer for layer in _LAYERS[: _LAYERS.index(first.layer)] if layer in checked]
            where = f"turn {turn.number}: " if several else ""
            why = played.run.vault.hide(f"{where}{first.fault}")
            return Verdict(passed, first.layer, why, list(first.confused))
    return Verdict([layer for layer in _LAYERS if layer in checked])


def is_meant(expected: Expected, call: Entry, vault: Vault) -> bool:
    asked = vault.reveal(call.asked or call.arguments)
    return expected.name == call.name and fits(vault.reveal(expected.arguments), asked)


def _checks(wanted: Expectations, played: Played, calls: Sequence[Entry]) -> Iterator[_Check]:
    """Each layer's check, as far as the calls allow: with one missing, there are no arguments to look at."""
    run = played.run
    yield _Check("model", played.said if played.status == "failed" else None)
    if wanted.agent:
        is_right = played.agent == wanted.agent
        yield _Check("route", None if is_right else f"wanted {wanted.agent}, got {played.agent}")
    if wanted.tools is not None or wanted.never:
        confused = _confusions(wanted, calls, run)
        yield _Check("tool", "; ".join(_mixed_up(*pair) for pair in confused), confused)
        if confused:
            return
    if wanted.tools:
        met = _pair(wanted.tools, calls, run)
        yield _Check("arguments", "; ".join(_bad_arguments(wanted.tools, met, calls)))
        yield _Check("function", "; ".join(_bad_outcomes(wanted.tools, met, run)))
    if wanted.answer:
        said = _bare(run.vault.reveal(played.said))
        lacking = [words for words in wanted.answer if _bare(run.vault.reveal(words)) not in said]
        yield _Check("answer", f"lacks {dumps(lacking)}: {shown(played.said)}" if lacking else None)
    if wanted.output is not None:
        is_right = played.output is not None and fits(run.vault.reveal(wanted.output), played.output)
        yield _Check(
            "answer", None if is_right else f"wanted {shown(wanted.output)}, got {shown(played.said)}"
        )


def _confusions(expectations: Expectations, calls: Sequence[Entry], run: Run) -> list[tuple[str, str]]:
    """A look-up beside the wanted calls is no fault, and nor is another try at one that was refused."""
    tools = expectations.tools
    missing, extra = [each.name for each in tools or ()], []
    wanted = set(missing)
    for call in sorted(calls, key=lambda call: call.status != "ok"):
        if call.name in missing:
            missing.remove(call.name)
        elif call.name not in wanted or (call.write and call.status == "ok"):
            extra.append(call)
    strict = bool(missing) or tools == []
    wrong = [
        call.name
        for call in extra
        if strict
        or (call.write and tools is not None)
        or (call.name in expectations.never and not _is_declined(call, run))
    ]
    return list(zip_longest(missing, dict.fromkeys(wrong), fillvalue=NO_TOOL))


def _mixed_up(wanted: str, got: str) -> str:
    return f"{got} was not wanted" if wanted == NO_TOOL else f"wanted {wanted}, got {got}"


def _pair(expected: Sequence[Expected], made: Sequence[Entry], run: Run) -> dict[int, Entry]:
    """A call of its own for as many of the expected ones as can have one, in any order."""
    taken: dict[str, int] = {}
    calls = {call.id: call for call in made if call.began or call.fingerprints}

    def place(number: int, tried: set[str]) -> bool:
        want = expected[number]
        for call in sorted(calls.values(), key=lambda call: not _ended_right(want, call, run)):
            if call.id not in tried and is_meant(want, call, run.vault):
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


def _bad_outcomes(expected: Sequence[Expected], met: Mapping[int, Entry], run: Run) -> Iterator[str]:
    for number, call in sorted(met.items()):
        if not _ended_right(expected[number], call, run):
            yield f"{call.name} {shown(call.arguments)}: {shown(call.error or 'it should have been refused')}"


def _ended_right(expected: Expected, call: Entry, run: Run) -> bool:
    should_fail = expected.fails or expected.error is not None
    return _is_declined(call, run) or (call.status != "ok") == should_fail


def _is_declined(call: Entry, run: Run) -> bool:
    """By the case. A second try is rejected with no decision of its own, so the tool's name is compared."""
    declined = {run.entries[id].name for id, each in run.decisions.items() if each.verdict == "rejected"}
    return call.status == "rejected" and call.name in declined


def _bare(text: str) -> str:
    return folded(_MARKDOWN.sub("", text))
