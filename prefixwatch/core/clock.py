"""Time inside Prefixwatch: whole microseconds since the Unix epoch, in UTC."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

Clock = Callable[[], int]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_DURATION = re.compile(r"(\d{1,5})([smhdw])")


def wall_clock() -> int:
    return time.time_ns() // 1000


def to_micros(moment: datetime) -> int:
    """Convert a datetime. One without a zone is taken as UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return (moment - _EPOCH) // _TICK


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


def parse_duration(text: str) -> int:
    """Read a length of time such as `90s`, `30m`, `12h`, `7d` or `2w`."""
    match = _DURATION.fullmatch(text.strip())
    if match is None:
        raise ValueError(f"{text!r} is not a length of time such as 30m, 12h or 7d")
    return int(match[1]) * _UNITS[match[2]]


def parse_time(text: str, now: int, zone: tzinfo = UTC) -> int:
    """Read an ISO date or time (in `zone` unless it names one), or an age such as `7d`."""
    if _DURATION.fullmatch(text.strip()):
        return now - parse_duration(text)
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(
            f"{text!r} is not a time: use 2026-09-07, 2026-09-07T09:00:00Z or an age such as 7d"
        ) from None
    return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def zone_offsets(zone: tzinfo, first: int, last: int) -> tuple[tuple[int, int], ...]:
    """A zone's distance from UTC around a range, each with the time from which it holds."""

    def offset(time: int) -> int:
        distance = to_datetime(time).astimezone(zone).utcoffset()
        return int(distance.total_seconds()) * SECOND if distance else 0

    first -= first % DAY
    offsets = [(first, offset(first))]
    for day in range(first, last, DAY):
        if (new := offset(day + DAY)) != offsets[-1][1]:
            quarters = range(day, day + DAY + 1, 15 * MINUTE)
            offsets.append((next(time for time in quarters if offset(time) == new), new))
    return tuple(offsets)
