"""Weighs a number's spelling against its surroundings, and finds where it ends."""

import re

from deskhand.masking.labels import KEEP, LONGEST_AFTER, SOME_ID, Label, label_after
from deskhand.masking.shapes import END, digits_of, fits_label, is_identity_number, kind_by_spelling

GAP = r"(?:[-./]| - | {1,2}| ?\(|\)[ .-]?)"  # between two groups of digits
EXTENSION = r"(?: ?(?:[xX]|[eE]xt\.? ?|转|分机)[0-9]{1,6})"
ESCAPE = r"\\(?:[nrt]|u[0-9a-fA-F]{4})"  # in JSON text, these letters and digits are not part of a word

_RUN = re.compile(rf"(?:\(\+|\+ ?\(?|\()?[0-9](?:{GAP}?[0-9]){{6,21}}[Xx]?")
_GROUP_END = re.compile(r"[0-9](?![0-9])|[Xx]")
_END = re.compile(f"{EXTENSION}?{END}")
_PREFIX = re.compile(rf"(?:[A-Za-z_#$€£¥￥]|[A-Za-z]-|[$€£¥￥] )\Z(?<!\\[nrt])(?<!\\u[0-9a-f]{{4}})")
_FIGURE_BEFORE = re.compile(r"(?:(?<![\w#:/.-])-?[0-9][0-9.,]{0,8}(?<![.,]) |[0-9][:/])\Z")
_FIGURE_AFTER = re.compile(r" [0-9]{1,6}+(?:\.[0-9]{1,6}+)?+(?![\w/:-])")


def find_number(text: str, start: int, stop: int, before: str, label: Label) -> tuple[str, int] | None:
    """The kind and end of the personal number at `start`, if there is one. `before` is the text up to it."""
    prefixed = bool(_PREFIX.search(before[-7:]))
    if prefixed and text[start] not in "+(" and (not label.firm or label.kind in (KEEP, SOME_ID)):
        return None
    readings = _readings(text, start, stop)
    if label.kind in (KEEP, SOME_ID):
        readings = [r for r in readings if _overrules(r[0], label)]
    labelled = []
    for number, end in readings:
        after = label_after(text[end : min(end + LONGEST_AFTER, stop)])
        if after.kind == KEEP:
            continue
        said = label if label.firm or not after.kind else after
        kind = kind_by_spelling(number)
        if not said.firm and " " in number and _in_row(text, end, stop, before, number, kind):
            continue
        if kind:
            return kind, end if kind == "PHONE" else start + len(number)
        labelled.append((number, end, said))
    for number, end, said in labelled:
        if fits_label(number, said.kind, said.firm):
            return said.kind, end
    return None


def _overrules(number: str, label: Label) -> bool:
    return number[0] in "+(" or (label.kind == SOME_ID and is_identity_number(number))


def _readings(text: str, start: int, stop: int) -> list[tuple[str, int]]:
    """Each way to end the number at `start`, longest first: its text, and its end with any extension."""
    run = _RUN.match(text, start, stop)
    if not run:
        return []
    readings = []
    for group in _GROUP_END.finditer(text, start + 6, run.end()):
        number = text[start : group.end()]
        if number.count("(") == number.count(")") and (end := _END.match(text, group.end(), stop)):
            readings.append((number, end.end()))
    return readings[::-1]


def _in_row(text: str, end: int, stop: int, before: str, number: str, kind: str) -> bool:
    """Whether these groups of digits are only some of the figures in a row."""
    if not number.replace(" ", "").isdigit() or kind == "ID":
        return False
    left = _FIGURE_BEFORE.search(before[-12:])
    right = _FIGURE_AFTER.match(text, end, stop)
    if right and any(kind_by_spelling(number) for number, _ in _readings(text, end + 1, stop)):
        right = None
    # A card often stands beside its expiry date or security code; its row would be of figures like its own.
    return any(figure and (kind != "CARD" or len(digits_of(figure[0])) == 4) for figure in (left, right))
