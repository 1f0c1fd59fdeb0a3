"""Reads the `Retry-After` header."""

import time
from email.utils import mktime_tz, parsedate_tz


def seconds_to_wait(header: str) -> float:
    """The header holds either seconds or a date."""
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return mktime_tz(date) - time.time() if date and date[0] < 9999 else 0
