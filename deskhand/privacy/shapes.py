"""Classifies a number by its format and check digits. The libraries load on first use: they take 70 ms."""

from deskhand.privacy.lazy import pattern

# The end of a number: it must not continue into a longer id, a UUID, a decimal or a time.
END = r"(?![0-9A-Za-z_]|[-.][0-9]|-[0-9a-fA-F]{4}-|(?<![0-9Xx]{3}):[0-9])"

_PROVINCE = "(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])"
_MONTH, _DAY = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"

# Formats that need no label. The first that fits and passes its check gives the kind.
_FORMATS = {
    "id18": rf"{_PROVINCE}\d{{4}}[ -]?(?:19|20)\d\d[ -]?{_MONTH}{_DAY}[ -]?\d{{3}}[\dXx]",
    "card": r"[2-6](?:\d{12,18}|\d{3}(?:[ .-]\d{4}){3}(?:[ .-]\d{3})?|\d{3}[ .-]\d{6}[ .-]\d{4,5}"
    r"|\d{3}(?:[ .-]\d{4}){2}[ .-]\d{3}|\d{5} \d{13})",
    "id15": rf"{_PROVINCE}\d{{6}}{_MONTH}{_DAY}\d{{3}}",
    "ssn": r"(?!000)\d{3}-(?!00)\d\d-(?!0000)\d{4}",
    "chinese": r"(?:(?:00)?86[ -]?|\(86\) ?)?1[3-9]\d(?:[ .-]?\d{4}[ .-]?\d{4}|\d[ -]\d{3}[ -]\d{4})",
    "american": r"(?:(?:00)?1[ .-]?)?\(\d{3}\)[ .-]?\d{3}[ .-]?\d{4}"
    r"|(?:(?:00)?1[ .-])?\d{3}(?:[ .-]\d{3}-|[.-]\d{3}\.)\d{4}",
    "american_spaced": r"(?:1 )?[2-9]\d\d [2-9]\d\d \d{4}",
    "area_code": r"\((?:0\d{1,4}|\d{2,3})\)[ -]?\d{3,8}(?:[ -]\d{2,4}){0,2}",
    "trunk": r"0[1-9](?:\d{0,3}[ .-]|\d{1,3}/)\d{2,8}(?:[ .-]\d{2,8}){0,3}",
    "dialled_abroad": r"00[1-9]\d{0,2}[ -]\d{1,11}(?:[ -]\d{2,8}){0,4}",
}
KNOWN_FORMAT = "|".join(_FORMATS.values())
_ANY_FORMAT = pattern(KNOWN_FORMAT)
_FORMAT_PATTERNS = {name: pattern(regex) for name, regex in _FORMATS.items()}

# Issuers' prefixes, with the lengths that each issues.
_ISSUED = pattern(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[0-8]|2[2-7]|35|6\d)\d{14}|3[47]\d{13}|3[0689]\d{12}|6\d{16,18}"
)
_DATE = r"(?:19|20)\d\d[-./][01]?\d[-./][0-3]?\d|[0-3]?\d[-./][0-3]?\d[-./](?:19|20)\d\d"
_NEVER_A_PHONE = pattern(
    rf"(?<!\d)(?:{_DATE})(?!\d)|^(?:[12]?\d?\d\.){{3}}[12]?\d?\d$|(?:^| )\+?\d+\.\d\d?(?:$|[ -])"
)
_FIGURE = pattern(
    r"\d+\.\d+|\d{1,3}(?:\.\d{3})+|\d{5}-\d{4}"  # a decimal, thousands, a zip code
    # Ranges: of amounts, of times, of years.
    r"|\d+(?:00|50) ?- ?\d+(?:00|50)|[0-2]\d[03]0 ?- ?[0-2]\d[03]0|(?:19|20)\d\d ?[-/ ] ?(?:19|20)\d\d"
    r"|\d{1,3}(?: \d{3})* 000|\d\d?(?: \d\d?)* \d(?: \d\d?)*|[01]?\d[./][0-3]?\d ?- ?[01]?\d[./][0-3]?\d"
)
_TIMESTAMP = pattern(r"1[5-9]\d{8}(?:\d{3}){0,3}")
_IBAN_DIGITS = str.maketrans({**dict.fromkeys(" \t+-", ""), **{chr(55 + n): str(n) for n in range(10, 36)}})
_NOT_DIGITS = str.maketrans("", "", " .-/()+")


def digits_of(number: str) -> str:
    return number.translate(_NOT_DIGITS)


def kind_by_format(number: str) -> str:
    """Return the kind of a number whose format needs no label, or ""."""
    if "+" in number:
        return "PHONE" if _is_international(number) else ""
    if not _ANY_FORMAT.fullmatch(number):
        return ""
    digits = digits_of(number)
    for name, regex in _FORMAT_PATTERNS.items():
        if regex.fullmatch(number) and (kind := _validated_kind(name, number, digits)):
            return kind
    return ""


def _validated_kind(format_name: str, number: str, digits: str) -> str:
    match format_name:
        case "id18" | "id15":
            return "ID"
        case "ssn":
            return "SSN"
        case "card":
            return "CARD" if _ISSUED.fullmatch(digits) and _passes_luhn(digits) else ""
        case "american_spaced":
            phone = _is_dialable(f"+1{digits[-10:]}", assigned=True)
        case "dialled_abroad":
            phone = _is_dialable(f"+{digits[2:]}", assigned=True)
        case "area_code":
            phone = 9 <= len(digits) <= 12
        case "trunk":
            phone = 10 <= len(digits) <= 12 and not _NEVER_A_PHONE.search(number)
        case _:
            phone = True
    return "PHONE" if phone else ""


def fits_label(number: str, kind: str, firm: bool) -> bool:
    """Whether a number in any format can be what its label says. A firm label tolerates a typo."""
    digits = digits_of(number)
    match kind:
        case "PHONE" if 7 <= len(digits) <= 15 and digits.isdigit() and not _NEVER_A_PHONE.search(number):
            if number == digits:
                return firm and not _TIMESTAMP.fullmatch(digits)
            return firm or not _FIGURE.fullmatch(number)
        case "CARD" if 12 <= len(digits) <= 19 and digits.isdigit() and not _NEVER_A_PHONE.search(number):
            if firm:
                return len(digits) >= 15 or _passes_luhn(digits)
            return _passes_luhn(digits) and not _TIMESTAMP.fullmatch(digits)
        case "ID":
            return firm and len(digits) in (15, 17, 18)
        case "SSN":
            return len(digits) == 9 and (firm or (number[3] == " " and number[6] == " "))
    return False


def is_identity_number(number: str) -> bool:
    """Whether it is an 18-digit Chinese ID number with the right check digit."""
    if not _FORMAT_PATTERNS["id18"].fullmatch(number):
        return False
    from stdnum.iso7064 import mod_11_2

    return mod_11_2.is_valid(digits_of(number).upper())


def is_iban(text: str) -> bool:
    # The library checks the remainder too, but ten times as slowly, and nearly every candidate fails on it.
    if int((text[4:] + text[:4]).upper().translate(_IBAN_DIGITS)) % 97 != 1:
        return False
    from stdnum import iban

    return iban.is_valid("".join(filter(str.isalnum, text)), check_country=False)


def _passes_luhn(digits: str) -> bool:
    from stdnum import luhn

    return luhn.is_valid(digits)


def _is_international(number: str) -> bool:
    digits = digits_of(number.replace("(0)", ""))
    if not 8 <= len(digits) <= 15 or _NEVER_A_PHONE.search(number):
        return False
    if _FIGURE.fullmatch(number[1:]) and len(digits) < 11:
        return False
    # A short one is as likely a gain, "+25000000", so its range must be in use.
    return _is_dialable(f"+{digits}", assigned=len(digits) < 10)


def _is_dialable(number: str, *, assigned: bool) -> bool:
    import phonenumbers

    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return False
    if assigned:
        return phonenumbers.is_valid_number(parsed)
    return phonenumbers.is_possible_number_with_reason(parsed) == phonenumbers.ValidationResult.IS_POSSIBLE
