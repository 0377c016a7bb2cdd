"""Placeholders for personal data that must come back: the one place where the values themselves are kept.

A value is stored with its thread, encrypted. The key is DESKHAND_SECRET_KEY, or else one that is kept in Redis.
Earlier keys may follow that one, with spaces between: they only open.
"""

import hmac
import os
import re
from base64 import b32encode, b64decode, b64encode
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from secrets import token_hex
from typing import Any, TypeVar, cast

from deskhand.codec import dumps
from deskhand.privacy.contacts import Contacts, is_contact, public_contacts
from deskhand.privacy.decoding import Decoded, decode, is_plain
from deskhand.privacy.json_masking import found_in_fields, mask_json
from deskhand.privacy.text import Replace, redact

T = TypeVar("T")

MAX_UNMASKED = 200
KINDS = "PHONE|EMAIL|CARD|IBAN|ID|SSN"
PLACEHOLDER = re.compile(rf"\[({KINDS})_[a-z0-9]{{8}}\]")
# Models drop the brackets, write Chinese ones, and change the case.
_AS_WRITTEN = re.compile(
    rf"[\[【［]?({KINDS})_([a-z0-9]{{8}})(?![a-z0-9])[\]】］]?", re.IGNORECASE | re.ASCII
)


class Vault:
    def __init__(
        self,
        user: str,
        shared_key: bytes,
        sealed: Mapping[str, str] | None = None,
        on_new: Callable[[str, str], None] | None = None,
    ) -> None:
        self._user, self._shared_key, self._on_new = user, shared_key, on_new
        self.sealed = dict(sealed or {})
        self.unmasked: set[str] = set()
        """Addresses and phone numbers that get no placeholder, as a tool wrote them."""
        self._indexed = (frozenset[str](), Contacts())

    def placeholder(self, kind: str, value: str) -> str:
        """The same for the same value and user, so a model can tell that two mentions are one.

        A public contact, or one in `unmasked`, is returned as it is.
        """
        if value in public_contacts() or value in self._unmasked_contacts():
            return value
        mark = hmac.digest(self._keys[0], dumps([self._user, value]).encode(), "sha256")
        name = f"[{kind}_{b32encode(mark[:5]).decode().lower()}]"
        if name not in self.sealed:
            self.sealed[name], self._values[name] = self.seal(value.encode()), value
            if self._on_new:
                self._on_new(name, self.sealed[name])
        return name

    def hide(self, value: T) -> T:
        """With placeholders, which `reveal` turns back."""
        masked = mask_json(value, self.placeholder, drop_secrets=False)
        return cast(T, self._known_too(masked, self.placeholder, (), self._unmasked_contacts()))

    def redact(self, value: Any, unmasked: Collection[str] = ()) -> Any:
        """Masked for good."""
        return self._known_too(mask_json(value, unmasked=unmasked), redact, unmasked, Contacts())

    def leave_unmasked(self, result: Any, fields: Collection[str]) -> set[str]:
        """Add the contacts in these fields of a tool's result to `unmasked`, and return the new ones.

        What the vault holds is the user's own, and stays masked however the tool writes it.
        """
        added: set[str] = set()
        if not fields or len(self.unmasked) >= MAX_UNMASKED:
            return added
        own, listed = self.known_values().values(), Contacts(self.unmasked)
        own_contacts = Contacts(own)
        for kind, found in dict.fromkeys(found_in_fields(result, fields)):
            if len(self.unmasked) + len(added) >= MAX_UNMASKED:
                break
            if not is_contact(kind, found) or found in listed or found in own_contacts:
                continue
            # Both ways, since only one of the two may have a country code.
            alone = Contacts([found])
            if not any(each in alone for each in own):
                listed.add(found)
                added.add(found)
        self.unmasked |= added
        return added

    def reveal(self, value: T) -> T:
        """A placeholder that this vault cannot open stays as it is."""
        if not self.sealed:
            return value
        restore = partial(_AS_WRITTEN.sub, lambda found: self._values.get(_name(found), found[0]))
        return cast(T, _each_string(value, restore))

    def known_values(self) -> dict[str, str]:
        """Return what each placeholder stands for. These must not leave the process."""
        return self._values.copy()

    def seal(self, data: bytes) -> str:
        nonce = os.urandom(12)
        return b64encode(nonce + _cipher(self._keys[0]).encrypt(nonce, data, None)).decode()

    def sign(self, text: str) -> str:
        return _signature(self._keys[0], text)

    def has_signed(self, text: str, signature: str) -> bool:
        given = signature.encode(errors="replace")
        return any(hmac.compare_digest(_signature(key, text).encode(), given) for key in self._keys)

    def open(self, sealed: str) -> bytes | None:
        from cryptography.exceptions import InvalidTag

        box = b64decode(sealed)
        for key in self._keys:
            with suppress(InvalidTag):
                return bytes(_cipher(key).decrypt(box[:12], box[12:], None))
        return None

    @cached_property
    def _keys(self) -> list[bytes]:
        from deskhand.settings import settings  # Slow to import, and most messages hold nothing personal.

        secret = settings().secret_key
        own = [secret.get_secret_value().encode()] if secret else []
        return [sha256(key).digest() for key in (*own, *self._shared_key.split(b" "))]

    @cached_property
    def _values(self) -> dict[str, str]:
        opened = {name: self.open(sealed) for name, sealed in self.sealed.copy().items()}
        return {name: value.decode() for name, value in opened.items() if value}

    def _unmasked_contacts(self) -> Contacts:
        if self._indexed[0] != self.unmasked:
            values = frozenset(self.unmasked)
            self._indexed = (values, Contacts(values))
        return self._indexed[1]

    def _known_too(self, value: Any, replace: Replace, unmasked: Collection[str], spared: Contacts) -> Any:
        """A tool may echo a number without the words that showed it to be a phone's."""
        if not self.sealed or not self._values:
            return value
        # A copy, because a tool's thread comes here when it logs.
        kinds = {
            _spaced(decode(known).strip()): name[1:].partition("_")[0]
            for name, known in self._values.copy().items()
        }
        choices = "|".join(map(re.escape, sorted(kinds, key=len, reverse=True))).replace(r"\ ", r"[ \t+]")
        pattern = re.compile(f"(?<![0-9A-Za-z])(?:{choices})(?![0-9A-Za-z])")

        def masked(text: str) -> str:
            if is_plain(text) and not pattern.search(text):
                return text
            decoded, parts, written = Decoded(text), [], 0
            for hit in pattern.finditer(decoded.plain):
                if not any(each.covers(decoded.plain, *hit.span()) for each in (public_contacts(), spared)):
                    start, end = decoded.start(hit.start()), decoded.end(hit.end())
                    parts += [text[written:start], replace(kinds[_spaced(hit[0])], text[start:end])]
                    written = end
            return "".join(parts) + text[written:]

        return _each_string(value, masked, unmasked)


def placeholders_in(value: Any) -> list[str]:
    text = dumps(value)
    return list(set(map(_name, _AS_WRITTEN.finditer(text)))) if "_" in text else []


def new_key() -> str:
    return token_hex(32)


def _spaced(value: str) -> str:
    """Write the gaps of a value as spaces. A plus at its start is no gap."""
    return value[:1] + value[1:].replace("\t", " ").replace("+", " ")


def _name(found: re.Match[str]) -> str:
    return f"[{found[1].upper()}_{found[2].lower()}]"


def _signature(key: bytes, text: str) -> str:
    return hmac.digest(key, dumps({"signed": text}).encode(), "sha256").hex()[:32]


def _cipher(key: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(key)


def _each_string(value: Any, change: Callable[[str], str], but: Collection[str] = ()) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_each_string(each, change, but) for each in value]
    if isinstance(value, dict):
        return {
            _each_string(key, change): each if key in but else _each_string(each, change, but)
            for key, each in value.items()
        }
    return value
