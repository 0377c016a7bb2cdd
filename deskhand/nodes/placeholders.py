"""Placeholders that came from another vault: in a job that is replayed, a saved case or a copy in Studio."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

from stdnum import iban, luhn
from stdnum.cn import ric

from deskhand.codec import dumps
from deskhand.privacy.vault import PLACEHOLDER, Vault, new_key


class KnownVault(Vault):
    """One in memory, which can be told what such a placeholder stands for."""

    def __init__(self, user: str) -> None:
        super().__init__(user, new_key().encode())
        self._names: dict[str, str] = {}

    def learn(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if name not in self.sealed:
                self.sealed[name], self._values[name], self._names[value] = (
                    self.seal(value.encode()),
                    value,
                    name,
                )

    def placeholder(self, kind: str, value: str) -> str:
        return self._names.get(value) or super().placeholder(kind, value)


def invented(masked: Any) -> dict[str, str]:
    """A made-up value for each placeholder, of the right form, so that a tool's schema takes it."""
    found = PLACEHOLDER.finditer(dumps(masked))
    return {each[0]: _made_up(each[1], f"{crc32(each[0].encode()):010}") for each in found}


def _made_up(kind: str, digits: str) -> str:
    match kind:
        case "EMAIL":
            return f"person{digits}@example.com"
        case "CARD":
            return f"40000{digits}{luhn.calc_check_digit(f'40000{digits}')}"
        case "IBAN":
            return f"DE{iban.calc_check_digits(f'DE0000000000{digits}')}00000000{digits}"
        case "ID":
            return f"11010119000101{digits[-3:]}{ric.calc_check_digit(f'11010119000101{digits[-3:]}0')}"
        case "SSN":
            return f"900-{digits[-6:-4]}-{digits[-4:]}"
    return f"+1{200 + int(digits) // 100 % 800}55501{digits[-2:]}"
