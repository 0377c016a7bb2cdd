"""Settings, from the environment or from `.env` in the current folder."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from tzlocal import get_localzone

from deskhand import layout
from deskhand.errors import ConfigError

_ADDRESS = r"[\w.%+'-]+@(?:[\w-]+\.)+[^\W\d_]{2,}"
_PHONE = (
    r"\(? ?\+?(?:00)?(?:[ ()./·\u2010-\u2014\u2212-]*[0-9]){5,15}\)?(?: ?(?:x|ext\.?|转|分机) ?[0-9]{1,6})?"
)
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


def _position(word: object, names: str) -> int:
    for position, name in enumerate(names.split()):
        if str(word).strip().lower() in (name, name[:3]):
            return position
    raise ValueError(f"choose from {', '.join(names.split())}")


def _default_home() -> Path:
    """Each project has its own, so that a waiting job can never go on with another project's tools."""
    project = layout.own()
    return project / ".deskhand" if project else user_data_path("deskhand")


def _origin(entry: str) -> str:
    with suppress(ValueError):
        url = HttpUrl(entry)
        port = "" if (url.scheme, url.port) in (("http", 80), ("https", 443)) else f":{url.port}"
        if str(url) == f"{url.scheme}://{url.host}{port}/" and re.fullmatch(r"[\w.:\[\]-]+", str(url.host)):
            return str(url).removesuffix("/")
    raise ValueError(
        f"{entry!r} is not one site's origin; name each with no path, as in https://shop.example.com"
    )


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DESKHAND_", env_file=".env", env_ignore_empty=True, extra="ignore", frozen=True
    )

    home: Path = Field(default_factory=_default_home)
    redis_url: str | None = Field(default=None, repr=False)
    database_url: str | None = Field(default=None, repr=False)
    analytics_url: str | None = Field(default=None, repr=False)
    timezone: ZoneInfo = Field(default_factory=get_localzone)
    fiscal_year_start: int | None = Field(default=None, ge=1, le=12)
    week_start: int = 0
    retention_days: float = Field(default=30, gt=0)
    archive_seconds: float = Field(default=600, ge=0)
    approval_hours: float = Field(default=72, gt=0)
    job_timeout: float = Field(default=3600, gt=0)
    outage_seconds: float = Field(default=900, gt=0)
    max_queue: int = Field(default=100_000, gt=0)
    concurrency: int = Field(default=256, ge=2)
    slow_tools: int = Field(default=32, ge=1)
    model: str | None = None
    model_provider: str = "openai"
    model_api: Literal["chat", "responses"] | None = None
    model_timeout: float = Field(default=120, gt=0)
    context_tokens: int = Field(default=100_000, ge=256)
    fallback_model: str | None = None
    fallback_provider: str | None = None
    fallback_base_url: str | None = Field(default=None, repr=False)
    fallback_api_key: SecretStr | None = None
    embedding_model: str | None = None
    embedding_base_url: str | None = Field(default=None, repr=False)
    embedding_api_key: SecretStr | None = None
    secret_key: SecretStr | None = Field(default=None, min_length=16)
    public_contacts: str = ""
    rate_limit: int = Field(default=6000, gt=0)
    quotas: Literal["people", "all", "off"] = "people"
    user_open_jobs: int = Field(default=1000, ge=0)
    user_bytes: int = Field(default=32_000_000, ge=0)
    user_tokens: int = Field(default=20_000_000, ge=0)
    user_schedules: int = Field(default=100, ge=0)
    guests: bool = False
    guests_per_hour: int = Field(default=200, gt=0)
    guest_open_jobs: int = Field(default=5, gt=0)
    guest_bytes: int = Field(default=10_000_000, gt=0)
    guest_tokens: int = Field(default=200_000, gt=0)
    allowed_origins: str = ""
    public_url: str | None = Field(default=None, pattern=r"^https?://[^\s?#]+$")
    webhook_urls: str = Field(default="", repr=False)
    webhook_events: str = ""
    webhook_secret: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"
    otel: bool = False
    openai_base_url: str | None = Field(default=None, validation_alias="OPENAI_BASE_URL", repr=False)
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("fiscal_year_start", mode="before")
    @classmethod
    def _month_number(cls, month: object) -> object:
        is_name = isinstance(month, str) and not month.strip().isdecimal()
        return _position(month, _MONTHS) + 1 if is_name else month

    @field_validator("week_start", mode="before")
    @classmethod
    def _weekday_number(cls, day: object) -> object:
        """Only a name is taken, since people number the days in two ways. Monday is 0, as in `date.weekday`."""
        return _position(day, _WEEKDAYS) if isinstance(day, str) else day

    @field_validator("model_provider", "fallback_provider")
    @classmethod
    def _provider_name(cls, name: str | None) -> str | None:
        return name and name.strip().lower().replace("-", "_")

    @field_validator("public_contacts")
    @classmethod
    def _contacts(cls, listed: str) -> str:
        """Return the entries tidied, with plain commas between them."""
        typed = re.split(r"[,;、\n]", unicodedata.normalize("NFKC", listed))
        entries = [re.sub(" ?@ ?", "@", " ".join(each.split())) for each in typed if each.strip()]
        for entry in entries:
            if not re.fullmatch(f"{_ADDRESS}|{_PHONE}", entry, re.IGNORECASE):
                raise ValueError(
                    f"{entry!r} is neither an e-mail address nor a phone number; "
                    "list them with commas, as in help@shop.com, +1 415 555 0100"
                )
        return ",".join(entries)

    @field_validator("allowed_origins")
    @classmethod
    def _origins(cls, listed: str) -> str:
        """Return the entries as browsers send them, with spaces between."""
        return " ".join(map(_origin, re.findall(r"[^\s,;，]+", listed)))

    def make_home(self) -> Path:
        """The folder for embedded data, which only this user may enter if it has to be made."""
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"Cannot use {self.home} ({error.strerror}); set DESKHAND_HOME to a folder you can write to."
            ) from None
        return self.home


@cache
def settings() -> Settings:
    try:
        return Settings()
    except UnicodeDecodeError:
        raise ConfigError("The file .env is not UTF-8; save it as UTF-8.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"DESKHAND_{str(fault['loc'][0]).upper()}"
        raise ConfigError(f"{name} is wrong ({fault['msg']}); fix it in the environment or .env.") from None
