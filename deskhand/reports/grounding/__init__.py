"""Finds the figures in a model's answer that no tool result holds, on the row that their sentence names.

Nothing here adds, divides or compares two figures: the database does that, and its results carry the outcome.
"""

from collections.abc import Iterable
from typing import Any

from deskhand.reports.grounding.claims import read_claims
from deskhand.reports.grounding.evidence import Evidence
from deskhand.reports.grounding.figures import find_figures
from deskhand.reports.grounding.support import is_supported


def unsupported(answer: str, results: Iterable[Any], asked: str | Iterable[str]) -> list[str]:
    """Return the figures in `answer` that neither `results` nor the user's words support.

    A result is a tool message's text, or the value that the tool returned.
    """
    if not any(find_figures(answer)):
        return []
    evidence = Evidence(results, [asked] if isinstance(asked, str) else asked)
    claims = read_claims(answer, evidence.labels)
    return list(dict.fromkeys(claim.figure.text for claim in claims if not is_supported(claim, evidence)))
