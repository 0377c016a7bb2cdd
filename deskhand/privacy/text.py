"""Masks running text."""

import re
from collections.abc import Callable, Iterator

from deskhand.privacy.addresses import find_addresses
from deskhand.privacy.characters import pluses_as_gaps
from deskhand.privacy.contacts import SLACK, public_contacts
from deskhand.privacy.decoding import Decoded, is_plain
from deskhand.privacy.labels import KEEP, NO_LABEL, SOME_ID, WINDOW, Label, label_before
from deskhand.privacy.lazy import pattern
from deskhand.privacy.numbers import GAP, find_number
from deskhand.privacy.shapes import END, KNOWN_FORMAT, is_iban

Replace = Callable[[str, str], str]
"""Given the kind (PHONE, EMAIL, CARD, IBAN, ID or SSN) and the exact text found, returns its replacement."""

_WORTH_READING = pattern("[0-9@０-９＠&]")  # An entity may be written with no digit.

# It begins with a set of characters, which lets the engine skip prose at full speed.
_START = pattern(
    r"[0-9+(\[](?:"
    r"(?<=\[)(?P<placeholder>PHONE|EMAIL|CARD|IBAN|ID|SSN)(?:_[a-z0-9]{8})?\]"
    r"|(?<=[A-Za-z]{2}\d)(?<![A-Za-z0-9].{3})(?P<iban>)(?=\d(?:[ \t+-]?[A-Za-z0-9]){11})"
    rf"|(?:(?<=\+)|(?<=\()(?=\+|\d{{1,5}}\)))(?=[+ ]?\(?\d(?:{GAP}?\d){{6}})"
    rf"|(?<=\d)(?<!\d.)(?<!\d[-.].)(?=(?:{GAP}?\d){{6}})"
    # In a row of figures, only a number in a known format is a candidate.
    rf"(?<!\d{{4}} \d{{4}} (?=\d{{4}} \d{{4}} ).)(?:(?<!\d[ /:].)|(?<=(?=(?:{KNOWN_FORMAT})(?:[xX]|{END})).))"
    # After a figure and a tab, so is one with no tab in it.
    r"(?:(?<!\d\t.)|(?=(?:[ ()./-]{0,3}\d){6})|(?<!\d\t\d{4}\t.)(?=\d\d(?:\t\d{3,4}|\d\t\d{4}\t\d{4})\t\d{4}))"
    r")",
    re.ASCII,
)
_MAX_LOOKBEHIND = 10  # the longest lookbehind in _START
_IBAN = pattern(r"[A-Za-z]{2}[0-9]{2}(?:[ \t+-]?[A-Za-z0-9]){11,31}")
_IBAN_GROUP = pattern(r"[A-Za-z0-9]+")
_IBAN_AS_PRINTED = pattern(
    r"[A-Z]{2}[0-9]{2}(?:[ \t+]?[A-Z0-9]{4}){2,7}(?:[ \t+]?[0-9]{1,3})?(?![A-Za-z0-9])"
)
_IBAN_LABEL = pattern(r"(?i:iban)(?:\W| is| number|[号是为]){1,5}\Z")
_DIGITS = pattern(r"[0-9]{7,40}")
_IN_LIST = pattern(r"""(?:[\s,;/、"'\\+]|or|and|或者?|和)*+""")


def redact(kind: str, found: str) -> str:
    """Return `[PHONE]`, `[EMAIL]` and so on."""
    return f"[{kind}]"


def mask(text: str, replace: Replace = redact) -> str:
    """Replace the text's phone numbers, e-mail addresses, cards, IBANs, Chinese ID numbers and SSNs."""
    return mask_labelled(text, replace, NO_LABEL)


def mask_labelled(text: str, replace: Replace, label: Label) -> str:
    """Like `mask`, for text that has a label, such as the name of its field."""
    if not _WORTH_READING.search(text):
        return text
    if is_plain(text) and "@" not in text and not _START.search(pluses_as_gaps(text)):
        return text
    decoded = Decoded(text)
    if not text.isascii() and "@" not in decoded.plain and not _START.search(pluses_as_gaps(decoded.plain)):
        return text
    return Scanner(replace, label).advance(text, decoded, len(decoded.plain))[0]


class Scanner:
    """Masks a text from left to right, in one step or several.

    It never looks back past something masked, and treats a placeholder like the data it replaced. So masking
    is idempotent: a second pass sees what the first saw. A public contact counts as masked, but stays as it is.
    """

    def __init__(self, replace: Replace, label: Label = NO_LABEL) -> None:
        self._replace = replace
        self._seen = ""  # the end of the text already returned
        self._masked_until = -WINDOW  # where the last masked thing ended
        # The numbers of a list share a label. This holds the last one's label, end, and length if that counts.
        self._list_state = (label, 0, 0)

    def advance(self, text: str, decoded: Decoded, limit: int) -> tuple[str, int]:
        """Mask what starts before `limit` in `decoded.plain`. Return the output and the length of text used."""
        offset = len(self._seen)
        plain = self._seen + decoded.plain
        parts: list[str] = []
        written = 0
        used = limit
        for kind, start, end in self._find(plain, offset, offset + limit):
            used = max(limit, end - offset)
            if kind:
                first, last = decoded.start(start - offset), decoded.end(end - offset)
                parts += text[written:first], self._replace(kind, text[first:last])
                written = last
        length_used = decoded.start(used)
        parts.append(text[written:length_used])
        dropped = max(0, offset + used - WINDOW)
        self._seen = plain[dropped : offset + used]
        self._masked_until -= dropped
        label, end, length = self._list_state
        self._list_state = (label, end - dropped, length)
        return "".join(parts), length_used

    def _find(self, plain: str, position: int, limit: int) -> Iterator[tuple[str, int, int]]:
        """Yield each finding's kind, start and end. The kind is empty for one that stays as it is."""
        text = pluses_as_gaps(plain)
        # Addresses come first, since 13812345678@qq.com is not a phone.
        for start, end in find_addresses(plain, position) if "@" in plain else ():
            yield from self._find_between(text, position, start, limit)
            if start >= limit:
                return
            self._record_masked("EMAIL", end, NO_LABEL)
            yield "" if plain[start:end] in public_contacts() else "EMAIL", start, end
            position = end
        yield from self._find_between(text, position, len(text), limit)

    def _find_between(
        self, text: str, position: int, stop: int, limit: int
    ) -> Iterator[tuple[str, int, int]]:
        while position < stop and (candidate := self._next(text, position, stop)):
            match, shift = candidate
            start = match.start() + shift
            if match.lastgroup == "iban":
                start -= 2  # The match starts after the country code.
            if start >= limit:
                return
            before = text[max(self._masked_until, start - WINDOW, 0) : start]
            label = NO_LABEL if match.lastgroup == "iban" else self._label(text, start, stop, before)
            if match["placeholder"]:
                found: tuple[str, int] | None = match["placeholder"], match.end() + shift
            elif match.lastgroup == "iban":
                found = _iban(text, start, stop, before) if start >= position else None
            else:
                found = find_number(text, start, stop, before, label)
            if (
                found
                and not match["placeholder"]
                and (end := _public_end(text, start, found[1], stop, before))
            ):
                self._record_masked("PHONE", end, label)
                yield "", start, end
                position = end
                continue
            position = found[1] if found else match.end() + shift
            if found:
                self._record_masked(*found, label)
                yield "" if match["placeholder"] else found[0], start, position

    def _next(self, text: str, position: int, stop: int) -> tuple[re.Match[str], int] | None:
        """Return the next candidate, and the offset to add to its positions."""
        masked_until = self._masked_until
        if position < masked_until + _MAX_LOOKBEHIND:
            # Searched in a copy, so that what was just masked cannot affect the match.
            match = _START.search(text[masked_until : min(masked_until + 120, stop)], position - masked_until)
            if match and match.start() < _MAX_LOOKBEHIND:
                return match, masked_until
            position = masked_until + _MAX_LOOKBEHIND
        match = _START.search(text, position, stop)
        return (match, 0) if match else None

    def _record_masked(self, kind: str, end: int, label: Label) -> None:
        self._masked_until = end
        self._list_state = (label if label == Label(kind, firm=True) else NO_LABEL, end, 0)

    def _label(self, text: str, start: int, stop: int, before: str) -> Label:
        digits = _DIGITS.match(text, start, stop)
        length = len(digits[0]) if digits else -1
        label, end, list_length = self._list_state
        # "Order 6469567736, 13812345678" is not a list of orders: those would be of one length.
        if not (
            label.kind
            and 0 <= start - end <= 16
            and list_length in (0, length)
            and _IN_LIST.fullmatch(text, end, start)
        ):
            label = label_before(before)
        if digits and label.kind in (KEEP, SOME_ID):
            self._list_state = (label, digits.end(), length)
        return label


def _public_end(text: str, start: int, end: int, stop: int, before: str) -> int | None:
    """Return the end of the public number that this finding is, or is part of."""
    if not (public := public_contacts()):
        return None
    shift = start - len(before)
    last = public.end_of_number(text[shift : min(end + SLACK, stop)], len(before), end - shift)
    return None if last is None else last + shift


def _iban(text: str, start: int, stop: int, before: str) -> tuple[str, int] | None:
    if run := _IBAN.match(text, start, stop):
        for group in _IBAN_GROUP.finditer(text, start + 14, run.end()):
            if is_iban(text[start : group.end()]):
                return "IBAN", group.end()
    if not _IBAN_LABEL.search(before):
        return None
    mistyped = _IBAN_AS_PRINTED.match(text, start, stop)
    return ("IBAN", mistyped.end()) if mistyped else None
