"""Keeps each message until its channel has taken it.

Delivery is at least once, and in order within a channel, so a recovery never overtakes its alert.
"""

import logging
import random
import time
import uuid
from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, Row, func, select

from prefixwatch.alerts.channels.channel import Channel, Message, Undelivered
from prefixwatch.core.clock import DAY, HOUR, MINUTE, SECOND, Clock, to_datetime
from prefixwatch.core.display import printable
from prefixwatch.core.usage import Json
from prefixwatch.store.tables.alerts import deliveries

CLAIM = 30 * SECOND
"""After this long, an attempt with no result is taken to have died with its process."""

GIVE_UP = 7 * DAY
_FIRST_WAIT = 2 * SECOND
_LONGEST_WAIT = 10 * MINUTE
_LONGEST_RETRY_AFTER = 6 * HOUR

log = logging.getLogger(__name__)
_d = deliveries.c


def enqueue(
    connection: Connection, key: str, message: Message, channels: Mapping[str, Channel], now: int
) -> None:
    """Queue a message in the caller's transaction. A channel is given each `key` only once."""
    have_it = set(connection.scalars(select(_d.channel).where(_d.key == key)))
    for name in sorted(channels.keys() - have_it):
        row = _new_row(key, name, channels[name], message, now)
        connection.execute(deliveries.insert().values(row))


def send_at_once(
    state: Engine, name: str, channel: Channel, message: Message, clock: Clock
) -> str | None:
    """Make one attempt, ahead of the queue, and note it among the deliveries. Gives its error."""
    row, error = _new_row(f"once/{uuid.uuid4().hex}", name, channel, message, clock()), None
    try:
        channel.send(row["identity"], row["payload"])
    except Undelivered as failure:
        error = str(failure)
    row |= {"state": "failed" if error else "sent", "error": error, "payload": "", "attempts": 1}
    with state.begin() as connection:
        connection.execute(deliveries.insert().values(row | {"finished": clock()}))
    return error


def deliver(state: Engine, channels: Mapping[str, Channel], clock: Clock) -> None:
    """Send all that is due. A channel that fails keeps the rest of its messages for later."""
    for name, channel in channels.items():
        while deliver_next(state, name, channel, clock) and _next_due(state, name, clock()):
            time.sleep(channel.pause)


def deliver_next(state: Engine, name: str, channel: Channel, clock: Clock) -> bool:
    """Try a channel's oldest message. False if none is due, or another process claimed it."""
    row = _next_due(state, name, clock())
    if row is None:
        return False
    attempts = row.attempts + 1
    if not _update(state, row.id, row.attempts, attempts=attempts, due=clock() + CLAIM):
        return False
    try:
        channel.send(row.identity, row.payload)
    except Undelivered as error:
        log.warning("channel %s did not take a message: %s", name, error)
        now = clock()
        if error.is_final or (now - row.created >= GIVE_UP and row.error):
            outcome = {"state": "failed", "finished": now}
        else:
            outcome = {"due": now + _wait(attempts, error.retry_after)}
        _update(state, row.id, attempts, error=str(error), **outcome)
    else:
        _update(state, row.id, attempts, state="sent", finished=clock(), error=None, payload="")
    return True


def recent_deliveries(state: Engine, limit: int, key: str | None = None) -> list[Json]:
    """Newest first."""
    query = select(*(column for column in _d if column is not _d.payload))
    query = query.where(_d.key == key) if key else query
    with state.connect() as connection:
        return [
            {
                "id": row.identity,
                "channel": row.channel,
                "subject": row.subject,
                "state": row.state,
                "attempts": row.attempts,
                "error": row.error,
                "created": to_datetime(row.created),
                "finished": to_datetime(row.finished) if row.finished else None,
                "next_attempt": to_datetime(row.due) if row.state == "pending" else None,
            }
            for row in connection.execute(query.order_by(_d.id.desc()).limit(limit))
        ]


def channel_health(state: Engine, channels: Mapping[str, Channel]) -> list[Json]:
    """Each channel's messages by state, and the error of its latest attempt if that failed."""
    counted = select(_d.channel, _d.state, func.count()).group_by(_d.channel, _d.state)
    latest = select(func.max(_d.id)).where(_d.attempts > 0).group_by(_d.channel)
    with state.connect() as connection:
        counts = {(name, stage): count for name, stage, count in connection.execute(counted)}
        errors = dict(
            connection.execute(select(_d.channel, _d.error).where(_d.id.in_(latest))).all()
        )
    return [
        {"name": name, "kind": channel.kind, "error": errors.get(name)}
        | {stage: counts.get((name, stage), 0) for stage in ("pending", "sent", "failed")}
        for name, channel in channels.items()
    ]


def _new_row(key: str, name: str, channel: Channel, message: Message, now: int) -> Json:
    return {
        "key": key,
        "channel": name,
        "identity": f"msg_{uuid.uuid4().hex}",
        "subject": printable(message.subject),
        "payload": msgspec.json.encode(channel.payload(message)).decode(),
        "state": "pending",
        "created": now,
        "due": now,
        "attempts": 0,
    }


def _next_due(state: Engine, channel: str, now: int) -> Row[Any] | None:
    waiting = select(deliveries).where(_d.state == "pending", _d.channel == channel)
    with state.connect() as connection:
        row = connection.execute(waiting.order_by(_d.id).limit(1)).first()
    return row if row and row.due <= now else None


def _update(state: Engine, row: int, after_attempts: int, /, **values: Any) -> bool:
    """Change a delivery, unless another process has made an attempt on it meanwhile."""
    untouched = (_d.id == row) & (_d.attempts == after_attempts) & (_d.state == "pending")
    with state.begin() as connection:
        return connection.execute(deliveries.update().where(untouched).values(values)).rowcount > 0


def _wait(attempts: int, retry_after: float) -> int:
    backoff = min(_FIRST_WAIT << min(attempts - 1, 20), _LONGEST_WAIT) * random.uniform(0.75, 1)
    return int(max(backoff, min(retry_after * SECOND, _LONGEST_RETRY_AFTER)))
