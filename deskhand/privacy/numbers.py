"""Decides from a number's format and context whether it is personal data, and finds where it ends."""

from deskhand.privacy.labels import KEEP, LONGEST_AFTER, SOME_ID, Label, label_after
from deskhand.privacy.lazy import pattern
from deskhand.privacy.shapes import END, digits_of, fits_label, is_identity_number, kind_by_format

GAP = r"(?:[-./\t]| - | {1,2}|[ \t]?\(|\)[ \t.-]?)"  # between two groups of digits
EXTENSION = r"(?: ?(?:[xX]|[eE]xt\.? ?|转|分机)[0-9]{1,6})"

_RUN = pattern(rf"(?:\(\+|\+ ?\(?|\()?[0-9](?:{GAP}?[0-9]){{6,21}}[Xx]?")
_GROUP_END = pattern(r"[0-9](?![0-9])|[Xx]")
_END = pattern(f"{EXTENSION}?{END}")
_PREFIX = pattern(r"(?:[A-Za-z#$€£¥￥]|[A-Z]-|[$€£¥￥] )\Z")
_INSIDE_ID = pattern(r"(?:[A-Za-z0-9]_|[0-9a-fA-F]{4}-)\Z")  # `call_39096608`, or a UUID
_WORD_END = pattern("[a-z]")
_FIGURE_BEFORE = pattern(r"(?:(?<![\w#:/.-])-?[0-9][0-9.,]{0,8}(?<![.,]) |[0-9][:/])\Z")
_FIGURE_AFTER = pattern(r" [0-9]{1,6}+(?:\.[0-9]{1,6}+)?+(?![\w/:-])")
_SHORT_CELL = pattern(r"[\t+](?![0-9](?:[ ()./-]{0,3}[0-9]){6})")


def find_number(text: str, start: int, stop: int, before: str, label: Label) -> tuple[str, int] | None:
    """Return the kind and end of the personal number at `start`, if any. `before` is the text up to it."""
    if text[start] not in "+(" and (
        label.kind == KEEP or (not label.firm and _is_prefixed(text, start, before))
    ):
        return None
    if label.kind == KEEP and text[start] == "+" and _WORD_END.search(before[-1:]):
        return None  # In `q=item+6469567736` the plus is a space.
    if _INSIDE_ID.search(before[-5:]):
        return None
    labelled = []
    for number, end in _candidates(text, start, stop):
        if label.kind == SOME_ID and number[0] not in "+(" and not is_identity_number(number):
            continue
        after = label_after(text[end : min(end + LONGEST_AFTER, stop)])
        if after.kind == KEEP:
            continue
        best_label = label if label.firm or not after.kind else after
        kind = kind_by_format(number)
        if (
            not best_label.firm
            and " " in number
            and _is_in_row_of_figures(text, start, end, stop, before, kind)
        ):
            continue
        if kind:
            return kind, end if kind == "PHONE" else start + len(number)
        labelled.append((number, end, best_label))
    for number, end, best_label in labelled:
        if fits_label(number, best_label.kind, best_label.firm):
            return best_label.kind, end
    return None


def _is_prefixed(text: str, start: int, before: str) -> bool:
    """Whether the number ends an id or is an amount: `TRK…`, `ORD-…`, `inv-13812345678`, `$…`."""
    if _PREFIX.search(before[-7:]):
        return True
    return before.endswith("-") and before[-2:-1].islower() and text[start : start + 7].isdigit()


def _candidates(text: str, start: int, stop: int) -> list[tuple[str, int]]:
    """List the candidates at `start`: each one's text, and its end with any extension.

    The longest comes first, but those with a tab come last, since a tab more often ends a cell.
    """
    run = _RUN.match(text, start, stop)
    if not run:
        return []
    candidates: list[tuple[str, int]] = []
    with_tabs: list[tuple[str, int]] = []
    for group in _GROUP_END.finditer(text, start + 6, run.end()):
        number = text[start : group.end()]
        if number.count("(") == number.count(")") and (end := _END.match(text, group.end(), stop)):
            if "\t" in number:
                with_tabs.append((number.replace("\t", " "), end.end()))
            else:
                candidates.append((number, end.end()))
    return (with_tabs + candidates)[::-1]


def _is_in_row_of_figures(text: str, start: int, end: int, stop: int, before: str, kind: str) -> bool:
    """Whether these groups of digits are only some of the figures in a row."""
    number = text[start:end]
    if not number.replace(" ", "").replace("\t", "").isdigit() or kind == "ID":
        return False
    before, after = before[-12:], text[end : min(end + 16, stop)]
    if "\t" in number:
        before = before.replace("\t", " ")
        after = " " + after[1:] if _SHORT_CELL.match(text, end, stop) else ""
    left, right = _FIGURE_BEFORE.search(before), _FIGURE_AFTER.match(after)
    if right and any(kind_by_format(number) for number, _ in _candidates(text, end + 1, stop)):
        right = None
    # A card is often next to its expiry date or security code, so only a 4-digit neighbour makes a row.
    return any(figure and (kind != "CARD" or len(digits_of(figure[0])) == 4) for figure in (left, right))
