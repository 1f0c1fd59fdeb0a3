"""Webhooks, signed as the Standard Webhooks specification says."""

import base64
import hmac
import time
from dataclasses import dataclass, field
from typing import ClassVar

from prefixwatch.alerts.channels.channel import TIMEOUT, Message
from prefixwatch.alerts.channels.posting import post
from prefixwatch.core.usage import Json


@dataclass(frozen=True)
class Webhook:
    kind: ClassVar[str] = "webhook"
    pause: ClassVar[float] = 0

    url: str = field(repr=False)
    keys: tuple[bytes, ...] = field(default=(), repr=False)
    timeout: float = TIMEOUT

    def payload(self, message: Message) -> Json:
        return message.event

    def send(self, identity: str, payload: str) -> None:
        timestamp = str(int(time.time()))
        headers = {"webhook-id": identity, "webhook-timestamp": timestamp}
        if self.keys:
            signed = f"{identity}.{timestamp}.{payload}".encode()
            digests = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self.keys)
            headers["webhook-signature"] = " ".join(f"v1,{digest.decode()}" for digest in digests)
        post(self.url, payload, headers, self.timeout)


def signing_keys(secrets: str) -> tuple[bytes, ...]:
    """Read `whsec_…`, or during a rotation several of them with spaces between."""
    encoded = (secret.removeprefix("whsec_").rstrip("=") for secret in secrets.split())
    try:
        return tuple(
            base64.b64decode(key + "=" * (-len(key) % 4), validate=True) for key in encoded
        )
    except ValueError:
        raise ValueError(
            "must be whsec_ and then base64; make one with: echo whsec_$(openssl rand -base64 32)"
        ) from None
