"""What a channel is, and the message that any of them can carry."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from prefixwatch.core.usage import Json

TIMEOUT = 10
"""Seconds that a receiver may keep us waiting."""


@dataclass(frozen=True)
class Message:
    """One piece of news, in the form that each kind of channel takes."""

    subject: str
    slack: Json
    event: Json
    text: str
    html: str


class Undelivered(Exception):
    """The text is shown to users, so it never holds a URL or a password."""

    def __init__(self, reason: str, *, is_final: bool = False, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.is_final = is_final
        self.retry_after = retry_after


class Channel(Protocol):
    kind: ClassVar[str]
    pause: ClassVar[float]
    """Seconds to leave between messages."""

    def payload(self, message: Message) -> Json:
        """The part of a message that the outbox keeps for this channel."""

    def send(self, identity: str, payload: str) -> None:
        """Send a payload's JSON, or raise `Undelivered`. A retry has the same identity."""
