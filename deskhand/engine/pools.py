"""What a Redis URL means, and redis-py's pools for it. Celery's connections and the upgrade's start here too."""

import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from deskhand.engine.address import split
from deskhand.errors import ConfigError

_SENTINEL_PORT = 26379
_SENTINEL_TIMEOUT = 1
"""Seconds until the next Sentinel is asked."""
_RAW_REPLIES = {"protocol": 2, "decode_responses": False}
_MALFORMED = (
    "The Redis URL is malformed; write it as redis://HOST:PORT/DB, "
    "or as redis+sentinel://HOST:PORT,HOST:PORT/SERVICE/DB."
)


@dataclass(frozen=True)
class Server:
    options: dict[str, Any] = field(repr=False)
    """For each connection to the primary, with its `connection_class`."""
    sentinels: list[tuple[str, int]] = field(default_factory=list)
    service: str = ""
    sentinel_options: dict[str, Any] = field(default_factory=dict, repr=False)


def server_at(url: str, library: Any) -> Server:
    """`library` is `redis` or `redis.asyncio`."""
    try:
        if url.lower().startswith(("redis+sentinel://", "rediss+sentinel://")):
            return _behind_sentinels(url, library)
        return Server(_options(url, library))
    except ValueError:
        raise ConfigError(_MALFORMED) from None


def open_pool(url: str, library: Any, **defaults: Any) -> Any:
    """The URL's own options win over `defaults`. Nothing connects yet."""
    server = server_at(url, library)
    options = defaults | server.options
    try:
        if server.sentinels:
            sentinel = library.Sentinel(server.sentinels, sentinel_kwargs=server.sentinel_options)
            pool = library.SentinelConnectionPool(server.service, sentinel, **options)
        else:
            pool = library.ConnectionPool(**options)
        pool.connection_class(**pool.connection_kwargs)
    except TypeError as error:
        raise ConfigError(
            f"The Redis URL has an option that redis-py does not take ({error}); remove it."
        ) from None
    return pool


def _options(url: str, library: Any) -> dict[str, Any]:
    options = {"connection_class": library.Connection, **library.connection.parse_url(url), **_RAW_REPLIES}
    if options["connection_class"] is library.SSLConnection:
        _check_tls(options)
    elif any(name.startswith("ssl_") for name in options):
        raise ConfigError("The Redis URL has options for TLS, but no TLS; start it with rediss.")
    return options


def _behind_sentinels(url: str, library: Any) -> Server:
    scheme, credentials, hosts, path, query = split(url)
    service, _, db = path.strip("/").partition("/")
    places = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not (service and all(place.hostname for place in places)):
        raise ValueError
    options = _options(f"{scheme.removesuffix('+sentinel')}://{credentials}@/{int(db or 0)}?{query}", library)

    is_tls = options["connection_class"] is library.SSLConnection
    options["connection_class"] = (
        library.SentinelManagedSSLConnection if is_tls else library.SentinelManagedConnection
    )
    sentinel_options = {
        "protocol": 2,
        "socket_timeout": _SENTINEL_TIMEOUT,
        "socket_connect_timeout": _SENTINEL_TIMEOUT,
        "username": options.pop("sentinel_username", None),
        "password": options.pop("sentinel_password", None),
        "ssl": is_tls,
        **{name: value for name, value in options.items() if name.startswith("ssl_")},
    }
    sentinels = [(str(place.hostname), place.port or _SENTINEL_PORT) for place in places]
    return Server(options, sentinels, unquote(service), sentinel_options)


def _check_tls(options: dict[str, Any]) -> None:
    if options.get("ssl_cert_reqs", "required") != "required" or not options.get("ssl_check_hostname", True):
        raise ConfigError(
            "Deskhand always verifies Redis's certificate and name; take ssl_cert_reqs and ssl_check_hostname "
            "out of the Redis URL, and name a private CA with ?ssl_ca_certs=FILE."
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if "ssl_ca_certs" in options:
            context.load_verify_locations(options["ssl_ca_certs"])
        if "ssl_certfile" in options:
            context.load_cert_chain(
                options["ssl_certfile"], options.get("ssl_keyfile"), options.get("ssl_password", "")
            )
    except OSError as error:
        raise ConfigError(
            f"A certificate or key in the Redis URL cannot be read ({error.strerror}); "
            "check ssl_ca_certs, ssl_certfile and ssl_keyfile."
        ) from None
