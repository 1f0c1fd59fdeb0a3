"""What the importers of coding agents' transcripts have in common."""

from datetime import datetime

from prefixwatch.core.clock import MINUTE, to_datetime, to_micros

_LONGEST_WAIT = 10 * MINUTE


def request_start(asked: int | None, answered: datetime) -> datetime:
    """A line is stamped when its answer is complete, but a TTL runs from the request's start.

    That is when the prompt or the tool result before it was sent.
    """
    if asked and 0 <= to_micros(answered) - asked <= _LONGEST_WAIT:
        return to_datetime(asked)
    return answered
