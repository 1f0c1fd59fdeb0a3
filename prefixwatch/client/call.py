"""What a layer sees of a call, whichever SDK makes it."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import msgspec

from prefixwatch.client.callbacks.runs import waiting_run
from prefixwatch.client.labels import current_labels
from prefixwatch.core.hosts import endpoint_of
from prefixwatch.core.usage import Json, Reply
from prefixwatch.core.wire import WireFormat, format_of
from prefixwatch.core.wire.framing import read_events

_KEYS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_ACCOUNTS = ("anthropic-workspace-id", "openai-organization", "openai-project")
_SIGNER = re.compile(r"^AWS4\S* Credential=([^/]+).*")


@dataclass(frozen=True, slots=True)
class Answer:
    """A response's decompressed body, in the provider's own framing."""

    body: bytes
    content_type: str = "application/json"
    status: int = 200
    complete: bool = True
    """False if the caller or the network cut it short."""


class Call:
    """One attempt at a model call. Each SDK's adapter is a subclass."""

    sdk: str
    """anthropic, openai, google-genai or boto3."""

    def __init__(self, client: Any, url: str, stream: bool) -> None:
        self.client = client
        self.url = url
        self.endpoint = endpoint_of(url)
        self.stream = stream
        """Whether the caller reads the response piece by piece."""
        run = waiting_run()
        self.labels = run.labels if run else current_labels()
        self.started = time.time()
        self.provider: str | None = None
        """What the user said is behind the URL. It goes into the record, as do the next three."""
        self.fixes = run.fixes if run else ()
        self.served_by: str | None = None
        self.tags: dict[str, str] = {}
        self.rewritten: Json | None = None
        """The body to send in place of `original`."""
        self.extra_headers: dict[str, str] = {}
        """Set on the request, in place of any of the same name."""
        self.notes: dict[object, Any] = {}
        """For a layer to keep things in, from `before` to `after`."""

    @cached_property
    def original(self) -> Json:
        """The body as the app gave it. Never change it: copy the parts that differ."""
        return msgspec.json.decode(self.content(), type=Json)

    @property
    def body(self) -> Json:
        return self.original if self.rewritten is None else self.rewritten

    @property
    def model(self) -> str:
        return str(self.original.get("model") or self.endpoint.model or "")

    @cached_property
    def wire(self) -> WireFormat:
        wire = format_of(self.endpoint.path, self.original)
        assert wire is not None
        return wire

    @cached_property
    def headers(self) -> dict[str, str]:
        """The request's own headers, with names in lower case. They hold secrets."""
        return {name.lower(): value for name, value in self.own_headers().items()}

    @cached_property
    def credential(self) -> str:
        """A digest of who is calling. Where that cannot be told, it is this client's alone."""
        keys = [_SIGNER.sub(r"\1", self.headers.get(name, "")) for name in _KEYS]
        identity = self.identity()
        if identity is None or not (identity or any(keys)):
            import uuid

            identity = vars(self.client).setdefault("_prefixwatch_identity", uuid.uuid4().hex)
        parts = [identity, keys, [self.headers.get(name) for name in _ACCOUNTS]]
        return blake2b(msgspec.json.encode(parts), digest_size=16).hexdigest()

    def read(self, answer: Answer) -> Reply | None:
        """The usage that an answer reports."""
        return self.wire.read_reply(read_events(answer.body)) if answer.status < 300 else None

    def content(self) -> bytes:
        """The original body, serialised."""
        raise NotImplementedError

    def own_headers(self) -> Mapping[str, str]:
        raise NotImplementedError

    def identity(self) -> str | None:
        """What names the caller besides the headers, or None if something hidden does."""
        return ""


class Layer:
    """Takes part in calls. An error in a layer is logged, and the call goes on without its work."""

    def before(self, call: Call) -> Answer | None:
        """Change the request, or return the answer and keep it from the provider."""
        return None

    async def before_async(self, call: Call) -> Answer | None:
        """Used for async clients. A layer that waits must override it."""
        return self.before(call)

    def refused(self, call: Call, answer: Answer) -> bool:
        """A changed request got a 4xx or 5xx. Return True to have the original sent, once."""
        return False

    def began(self, call: Call) -> None:
        """The provider has accepted the request, and its response has begun."""

    def after(self, call: Call, answer: Answer | None) -> None:
        """Called once for each `before`, when the response has ended; with None if there was none.

        It runs in the caller's thread or event loop, or in a finalizer, so it must not wait.
        """
