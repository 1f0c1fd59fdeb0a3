"""The stretch of time that a page is about."""

from dataclasses import dataclass
from datetime import tzinfo

from prefixwatch.core.clock import DAY, HOUR, MINUTE, parse_duration, parse_time, to_datetime

ALL = "all"
PRESETS = {"1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days", ALL: "All"}
_USUAL = ("1h", "24h", "7d")
_STEPS = ("1m", "5m", "1h", "3h", "12h", "1d", "7d", "28d", "364d")
_MOST_POINTS = 95
_LONGEST = 90 * 365 * DAY


@dataclass(frozen=True)
class Period:
    since: int
    until: int
    preset: str | None
    is_open: bool
    """It runs up to the present, so the API is given no end."""

    @property
    def length(self) -> int:
        return self.until - self.since

    def step(self, most: int = _MOST_POINTS) -> str:
        return next((s for s in _STEPS if self.length <= most * parse_duration(s)), _STEPS[-1])

    def before(self) -> "Period":
        return Period(max(self.since - self.length, 0), self.since, None, is_open=False)

    def query(self) -> dict[str, str]:
        ends = {"since": self.since} | ({} if self.is_open else {"until": self.until})
        return {name: to_datetime(time).isoformat() for name, time in ends.items()}


def period_of(
    since: str | None, until: str | None, zone: tzinfo, now: int, stored: tuple[int, int]
) -> Period:
    """Reads a link's `since` and `until`. Without them it is up to a week, or all old data."""
    first, last = stored
    # On whole minutes, so that the answers of a moment ago can be used again.
    minute = now - now % MINUTE
    if not since:
        fitting = (name for name in _USUAL if first >= now - parse_duration(name))
        is_recent = not until and last > now - parse_duration(_USUAL[-1])
        since = next(fitting, _USUAL[-1]) if is_recent else ALL
    end = parse_time(until, minute, zone) if until else now
    if since == ALL:
        end = end if until else min(last, now)
        start = min(first, end - HOUR)
    else:
        start = parse_time(since, minute, zone)
    start, end = max(start, now - _LONGEST, 0), min(end, now + 366 * DAY)
    if start >= end:
        raise ValueError("the period must begin before it ends")
    end = end if until or end < now else max(minute, start + MINUTE)
    preset = since if since in PRESETS and not until else None
    return Period(start, end, preset, is_open=not until and (since != ALL or last >= now))
