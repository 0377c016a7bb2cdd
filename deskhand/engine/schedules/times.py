"""When a cron expression is next due, in a time zone."""

from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from deskhand.engine.checks import name
from deskhand.errors import InvalidInput, suggest

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * SUN",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FORM = "write minute, hour, day of the month, month and day of the week, as in '0 8 * * MON'"


def next_time(cron: str, timezone: str, after_ms: int) -> int | None:
    """Return the first time after this one, in ms, or None if there is none. Raises InvalidInput."""
    from cronsim import CronSim, CronSimError

    expression = _ALIASES.get(name("cron expression", cron).strip().lower(), cron)
    # Libraries disagree on whether a sixth field, the seconds, comes first or last.
    if len(expression.split()) != 5:
        raise InvalidInput(f"The cron expression {cron!r} does not have five fields; {_FORM}.")
    try:
        times = CronSim(expression, datetime.fromtimestamp(after_ms // 1000, _zone(timezone)))
    except CronSimError as error:
        raise InvalidInput(
            f"The cron expression {cron!r} is wrong ({str(error).lower()}); {_FORM}."
        ) from None
    # From within an hour that is being repeated, the library also gives the times of its first pass.
    return next((ms for each in times if (ms := 1000 * int(each.timestamp())) > after_ms), None)


def _zone(timezone: str) -> ZoneInfo:
    name("time zone", timezone)
    try:
        return ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        hint = suggest(timezone, available_timezones())
        if not hint.startswith("Did you mean"):  # All of them are too many to list.
            hint = "Give its IANA name, such as 'Asia/Shanghai'."
        raise InvalidInput(f"There is no time zone {timezone!r}. {hint}") from None
