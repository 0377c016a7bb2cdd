"""What the user is shown while a job waits for a decision."""

from collections.abc import Sequence

from deskhand.language.sentences import say
from deskhand.toolcalls.ledger import USER, Entry
from deskhand.toolcalls.run import Run


def question_for(asking: Sequence[Entry], language: str) -> str:
    summaries = "\n".join(_quoted(each.summary or "") for each in asking if each.approver == USER)
    return say("confirm" if summaries else "staff", language, summary=summaries)


def with_reason(run: Run, question: str) -> str:
    """If the user has been asked this before, say why they are asked again."""
    why = _why_again(run)
    return f"{say(why, run.language)} {question}" if why else question


def _why_again(run: Run) -> str | None:
    asking = [each for each in run.undecided() if each.approver == USER]
    if asking and "asks_again" in run.fields:
        return "again_interrupted"
    unconfirmed = [each for each in run.entries.values() if each.status in ("put_off", "error")]
    before = [each for each in (*run.declined, *unconfirmed) if each.approver == USER and each.opened]
    alike = [(old, new) for old in before for new in asking if old.name == new.name]
    if any(old.status != "error" and old.summary == new.summary for old, new in alike):
        return "again_unclear"
    if any(old.summary != new.summary for old, new in alike) or any(each.edits for each in asking):
        return "again_changed"
    return None


def _quoted(summary: str) -> str:
    """As an indented block, where Markdown leaves the user's words as text."""
    return "\n".join(f"    {line}" for line in summary.splitlines() or ["?"])
