"""Recognises given e-mail addresses and phone numbers, however they are written."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from deskhand.privacy.characters import LETTER, MAILBOX, pluses_as_gaps
from deskhand.privacy.decoding import decode
from deskhand.privacy.lazy import pattern
from deskhand.privacy.shapes import kind_by_format

SLACK = 16  # how far a number may reach past the part of it that masking found
_LONGEST_ADDRESS = 320
_ADDRESS = pattern(rf"[{LETTER}0-9_][{MAILBOX}]{{0,63}}@(?:[{LETTER}0-9-]+\.)+[{LETTER}]+")
_NUMBER = pattern(
    r"(?P<number>\(? ?\+?(?:[ \t()./·-]*+[0-9]){5,18}+)\)?(?: ?(?:x|ext\.?|转|分机) ?[0-9]{1,6})?",
    re.IGNORECASE,
)
# A stream holds back digits with gaps of this size until they end.
_RUN = pattern(r"(?:\+ ?\(?)?[0-9](?:[ \t()./-]{0,3}[0-9])*+")
_GROUP = pattern(r"(?:\+\D*)?[0-9]+")
_NOT_DIGITS = pattern(r"[^0-9]")
# In "call 4008208820 24 hours a day", masking takes the hours for the number's last group.
_OPENING_HOURS = pattern(r" (?:24/7|24|7(?:x24)?)\Z")
# 1-312-555-0199 is American, and 131 2555 0199 is Chinese.
_AMERICAN = pattern(r"1[^0-9]")
_CHINESE_MOBILE = pattern(r"1[3-9][0-9]{1,2}[^0-9]")


class _Written(NamedTuple):
    digits: str
    international: bool
    """It began with + or 00, which `digits` leaves out."""


class _Parsed(NamedTuple):
    country: str
    national: str
    """Without the trunk prefix."""
    trunk: str
    """Empty in America, where it is the same as the country code."""
    dialled: str
    """Its digits as people in its country write them, or "" if that country has no such number."""


class Contacts:
    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._addresses: set[str] = set()
        self._international: set[str] = set()  # the digits that may follow a +
        self._national: set[str] = set()
        self._of_no_country: set[str] = set()
        for entry in entries:
            self.add(entry)

    def __bool__(self) -> bool:
        return bool(self._addresses or self._international or self._national)

    def add(self, entry: str) -> None:
        plain = _plain(entry)
        if "@" in plain:
            self._addresses.add(plain.lower())
        elif written := _read(plain):
            self._add_number(plain, written)

    def __contains__(self, found: str) -> bool:
        """Whether this text is one of the contacts, and nothing more."""
        if not self:
            return False
        plain = _plain(found)
        if "@" in plain:
            return plain.lower() in self._addresses
        hours = _OPENING_HOURS.search(plain, 10)
        return self._has_number(plain) or bool(hours and self._has_number(plain[: hours.start()]))

    def covers(self, text: str, start: int, end: int) -> bool:
        """Whether this part of a decoded text is a contact, or lies within one."""
        if not self:
            return False
        if text[start:end] in self:
            return True
        left = max(0, start - _LONGEST_ADDRESS)
        plain, start, end = text[left : end + _LONGEST_ADDRESS], start - left, end - left
        if "@" in plain:
            for address in _ADDRESS.finditer(plain):
                if address.start() <= start and end <= address.end():
                    return address[0] in self
        return self.end_of_number(pluses_as_gaps(plain), start, end) is not None

    def end_of_number(self, plain: str, start: int, end: int) -> int | None:
        """Return the end of the listed number that this part of a decoded text is, or lies within.

        Masking may take only some of a number's groups, as in "030 / 1234 5678".
        """
        if plain[start:end] in self:
            return end
        for run in _RUN.finditer(plain):
            if run.start() <= start and end <= run.end():
                groups = list(_GROUP.finditer(plain, *run.span()))
                starts = [each.start() for each in groups if start - SLACK < each.start() <= start]
                ends = [each.end() for each in groups if end <= each.end() < end + SLACK]
                for first, last in product(starts, ends):
                    if self._has_number(plain[first:last]):
                        return last
        return None

    def _add_number(self, plain: str, written: _Written) -> None:
        digits = written.digits
        may_have_country = digits[0] != "0" and (len(digits) >= 12 or _AMERICAN.match(plain))
        parsed = _parse(digits) if written.international or may_have_country else None
        if parsed and (written.international or parsed.dialled):
            national = {parsed.national, parsed.trunk + parsed.national}
            self._national |= national
            self._international |= {digits, *(parsed.country + each for each in national)}
        elif written.international:
            self._international.add(digits)
        else:
            self._national |= {digits.removeprefix("0"), "0" + digits.removeprefix("0")}
            self._of_no_country.add(digits)

    def _has_number(self, plain: str) -> bool:
        if not (written := _read(plain)):
            return False
        digits = written.digits
        if not written.international:
            if digits in self._national:
                return True
            if _CHINESE_MOBILE.match(plain):
                return False
            digits = digits.removeprefix("011")  # America's 00
        if digits in self._international:
            return True
        # Parsing is slow, so it is only for a country code in front of a listed number.
        if not any(digits[length:] in self._national for length in (1, 2, 3)) or not self._of_no_country:
            return False
        parsed = _parse(digits)
        return parsed is not None and parsed.dialled in self._of_no_country


def public_contacts() -> Contacts:
    """Those of DESKHAND_PUBLIC_CONTACTS. Ask only once there is something to mask."""
    from deskhand.settings import settings  # Slow to import, and most messages hold nothing personal.

    return _listed(settings().public_contacts)


def is_contact(kind: str, found: str) -> bool:
    """Whether a finding is an address or a phone number. A field named `contact` may also hold a card."""
    if kind != "PHONE":
        return kind == "EMAIL"
    plain = _plain(found)
    written = _read(plain)
    return written is not None and len(written.digits) <= 15 and kind_by_format(plain) in ("", "PHONE")


@lru_cache(maxsize=1)
def _listed(entries: str) -> Contacts:
    return Contacts(entries.split(","))


def _plain(contact: str) -> str:
    plain = decode(contact).strip()
    return plain if "@" in plain else pluses_as_gaps(plain).replace("\t", " ")


def _read(plain: str) -> _Written | None:
    if not (match := _NUMBER.fullmatch(plain)):
        return None
    digits = _NOT_DIGITS.sub("", match["number"])
    if "+" in plain or digits.startswith("00"):
        return _Written(digits.removeprefix("00"), True)
    return _Written(digits, False)


def _parse(digits: str) -> _Parsed | None:
    """Read digits that begin with a country code."""
    import phonenumbers

    try:
        number = phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return None
    region = phonenumbers.region_code_for_country_code(number.country_code or 0)
    dialled = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
    return _Parsed(
        str(number.country_code),
        phonenumbers.national_significant_number(number),
        "" if number.country_code == 1 else phonenumbers.ndd_prefix_for_region(region, True) or "",
        _NOT_DIGITS.sub("", dialled) if phonenumbers.is_valid_number(number) else "",
    )
