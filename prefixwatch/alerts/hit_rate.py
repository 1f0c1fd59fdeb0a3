"""Announces when a template's hit rate drops below 80%, and when it recovers."""

import html
import logging
from typing import NamedTuple

import httpx
import msgspec

from prefixwatch.analytics.selection import Selection
from prefixwatch.analytics.stats import stats
from prefixwatch.core.clock import HOUR, to_datetime
from prefixwatch.core.display import percent
from prefixwatch.core.usage import Json
from prefixwatch.store import Store
from prefixwatch.store.cursors import read_cursors, write_cursors

FIRES_BELOW = 0.80
CLEARS_AT = 0.85
MIN_REQUESTS = 20

log = logging.getLogger(__name__)


class Channels(NamedTuple):
    slack: str | None
    webhook: str | None


def announce_changes(store: Store, channels: Channels, now: int) -> None:
    """Judge the past hour. Each channel is told of a change until it has taken the message."""
    rows = stats(store.records, Selection(since=now - HOUR), now)["rows"]
    judged = [
        row for row in rows if row["requests"] >= MIN_REQUESTS and row["hit_rate"] is not None
    ]
    for channel, url in channels._asdict().items():
        cursor = f"firing/{channel}"
        stored = read_cursors(store.state, [cursor]).get(cursor, "[]")
        firing = msgspec.json.decode(stored, type=set[str])
        for row in judged if url else ():
            was_firing = row["key"] in firing
            is_firing = row["hit_rate"] < (CLEARS_AT if was_firing else FIRES_BELOW)
            if is_firing != was_firing and _post(
                channel, url, _message(channel, row, is_firing, now)
            ):
                firing ^= {row["key"]}
                write_cursors(store.state, {cursor: msgspec.json.encode(firing).decode()})


def _message(channel: str, row: Json, is_firing: bool, now: int) -> Json:
    if channel == "slack":
        change = "dropped to" if is_firing else "recovered to"
        name = html.escape(row["key"], quote=False)
        return {"text": f"Cache hit rate of {name} {change} {percent(row['hit_rate'])}"}
    return {
        "template": row["key"],
        "rule": "hit_rate",
        "state": "firing" if is_firing else "resolved",
        "time": to_datetime(now).isoformat(),
        "hit_rate": row["hit_rate"],
    }


def _post(channel: str, url: str, message: Json) -> bool:
    try:
        httpx.post(url, json=message, timeout=10).raise_for_status()
    except httpx.HTTPError as error:
        log.warning("%s did not take an alert: %s", channel, type(error).__name__)
        return False
    return True
