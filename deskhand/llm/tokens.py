"""A model's words on their way to `token` events."""

import asyncio
from collections import Counter
from collections.abc import Callable
from secrets import token_hex

from deskhand.llm.listener import Listener
from deskhand.privacy import MaskedStream
from deskhand.privacy.vault import Vault

_GATHER_SECONDS = 0.03


class TokenEmitter(Listener):
    """Masks across the pieces, and gathers them: each event costs a sync to disk."""

    def __init__(self, emit: Callable[..., None], vault: Vault, *, live: bool) -> None:
        """Unless it is `live`, nothing is shown: the reply has yet to be checked."""
        self._emit, self._vault, self._live = emit, vault, live
        self.usage: Counter[str] = Counter()
        self._timer: asyncio.TimerHandle | None = None
        self.begin()

    def begin(self) -> None:
        self._reply = ""
        self._stream = MaskedStream(self._vault.placeholder)
        self._heard: list[str] = []
        self.said = ""
        """What the events have shown of this reply."""

    def hear(self, text: str) -> None:
        if self._live:
            self._heard.append(text)
        if self._heard and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._send)

    def count(self, input_tokens: int, output_tokens: int) -> None:
        self.usage.update(requests=1, input_tokens=input_tokens, output_tokens=output_tokens)

    def close(self, *, whole: bool) -> None:
        """What is held back of a reply that broke off may be half a phone number, so it is dropped."""
        if self._timer:
            self._timer.cancel()
        self._send(last=whole)

    def _send(self, *, last: bool = False) -> None:
        heard, self._heard, self._timer = "".join(self._heard), [], None
        if text := self._stream.flush(heard) if last else self._stream.feed(heard):
            self._reply = self._reply or token_hex(3)
            self._emit("token", text=text, reply=self._reply)
            self.said += text
