"""Sends webhooks, signed as standardwebhooks.com describes, and retries until they are accepted."""

import asyncio
import fnmatch
import hmac
import logging
import re
import time
from base64 import b64decode, b64encode
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from deskhand.codec import to_wire
from deskhand.engine import outbox
from deskhand.engine.connection import AsyncConnection
from deskhand.errors import ConfigError, DeskhandError, suggest
from deskhand.records import drivers, ticket_outbox
from deskhand.settings import settings
from deskhand.worker import ticket_hooks

log = logging.getLogger("deskhand.webhooks")

_TIMEOUT = 10
_BATCH_SIZE = 64
_MAX_BACKOFF_SECONDS = 600
_GIVE_UP_AFTER = 3 * 86400


class Webhooks:
    """The addresses come from the settings alone: no request, model or tool can name one."""

    def __init__(self, connection: AsyncConnection, urls: str) -> None:
        config, self._connection = settings(), connection
        self._urls = {outbox.target_of(url): _valid_url(url) for url in _split_list(urls)}
        patterns = _split_list(config.webhook_events) or outbox.DEFAULT_TYPES
        types = {type for pattern in patterns for type in _types_matching(pattern)}
        self.targets = {type: list(self._urls) if type in types else [] for type in outbox.TYPES}
        self._key = _key() if self._urls else b""
        self._tells_of_tickets = any(self.targets[type] for type in outbox.TICKET_TYPES)

    def listen(self) -> None:
        """Call it before the worker takes any job, so that no ticket is missed."""
        if self._tells_of_tickets:
            ticket_outbox.listen()

    async def keep_sending(self) -> None:
        if self._urls:
            import aiohttp

            async with aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0),
                timeout=aiohttp.ClientTimeout(_TIMEOUT),
                trust_env=True,
            ) as session:
                tickets = [ticket_hooks.keep_queueing(self._connection)] if self._tells_of_tickets else []
                await asyncio.gather(*tickets, *(self._serve(session, target) for target in self._urls))

    async def _serve(self, session: Any, target: str) -> None:
        while True:
            deliveries: list[outbox.WebhookDelivery] = []
            try:
                deliveries = await self._connection.run(outbox.take(target, _BATCH_SIZE, _TIMEOUT + 5))
                await asyncio.gather(*(self._send(session, target, delivery) for delivery in deliveries))
            except DeskhandError as error:
                log.error("Could not process the webhook outbox: %s", error)
            except Exception:
                log.exception("Could not process the webhook outbox")
                deliveries = []
            if not deliveries:
                await asyncio.sleep(0.25)

    async def _send(self, session: Any, target: str, delivery: outbox.WebhookDelivery) -> None:
        if delivery.type in outbox.TICKET_TYPES:
            try:
                data = await ticket_hooks.data_of(self._connection, delivery.subject, delivery.detail)
            except Exception as fault:  # It is taken again later, and holds up no other.
                return log.error("Could not read %s: %s", delivery.name, drivers.reason(fault))
            delivery = replace(delivery, data=data)
        error = await self._post(session, self._urls[target], delivery) if delivery.data else None
        if error:
            # Only the host: the path of a chat service's address is its secret.
            host, expired = urlsplit(self._urls[target]).hostname, delivery.age > _GIVE_UP_AFTER
            next_step = "giving up" if expired else "it will be retried"
            log.log(
                logging.ERROR if expired else logging.WARNING,
                "%s did not accept %s (%s); %s",
                host,
                delivery.name,
                error,
                next_step,
            )
            if not expired:  # Waiting for the delivery's age doubles the delay each time.
                return await self._connection.run(
                    outbox.postpone(target, delivery, min(max(delivery.age, 1), _MAX_BACKOFF_SECONDS))
                )
        await self._connection.run(outbox.done(target, delivery))

    async def _post(self, session: Any, url: str, delivery: outbox.WebhookDelivery) -> str | None:
        body, now = to_wire(delivery.body), str(int(time.time()))
        signature = hmac.digest(self._key, f"{delivery.id}.{now}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery.id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        try:
            async with session.post(url, data=body, headers=headers, allow_redirects=False) as response:
                return None if response.status < 300 else f"status {response.status}"
        except Exception as error:
            return type(error).__name__


def _split_list(text: str) -> list[str]:
    return re.findall(r"[^\s,]+", text)


def _types_matching(pattern: str) -> list[str]:
    if types := fnmatch.filter(outbox.TYPES, pattern):
        return types
    raise ConfigError(f"DESKHAND_WEBHOOK_EVENTS has no event {pattern!r}. {suggest(pattern, outbox.TYPES)}")


def _valid_url(url: str) -> str:
    if not re.match(r"https?://[^/?#]+", url):
        raise ConfigError("DESKHAND_WEBHOOK_URLS must list addresses that start with https:// or http://.")
    return url


def _key() -> bytes:
    secret = settings().webhook_secret
    try:
        key = b64decode(secret.get_secret_value().removeprefix("whsec_"), validate=True) if secret else b""
    except ValueError:
        key = b""
    if len(key) < 24:
        raise ConfigError(
            "Webhooks are signed; set DESKHAND_WEBHOOK_SECRET to what `openssl rand -base64 32` prints."
        )
    return key
