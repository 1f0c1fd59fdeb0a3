"""The weekday and the time at which reports are sent."""

import re
from datetime import time
from typing import NamedTuple

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Schedule(NamedTuple):
    weekday: int
    clock: time


def parse_schedule(text: str) -> Schedule | None:
    text = text.strip().lower()
    if text == "off":
        return None
    if match := re.fullmatch(r"([a-z]{3,}) +([01]?\d|2[0-3]):([0-5]\d)", text):
        for weekday, name in enumerate(_DAYS):
            if name.startswith(match[1]):
                return Schedule(weekday, time(int(match[2]), int(match[3])))
    raise ValueError('must be a day and a time such as "Monday 09:00", or "off"')
