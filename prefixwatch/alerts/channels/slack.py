"""Slack's incoming webhooks, and Block Kit blocks that keep within its limits."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from prefixwatch.alerts.channels.channel import TIMEOUT, Message
from prefixwatch.alerts.channels.posting import post
from prefixwatch.core.display import plural, printable
from prefixwatch.core.usage import Json

MAX_BLOCKS = 50
MAX_HEADER = 150
MAX_SECTION = 3000

_CUT_SHORT = re.compile(r"&[a-z]*$|<[^>]*$")


@dataclass(frozen=True)
class Slack:
    kind: ClassVar[str] = "slack"
    pause: ClassVar[float] = 1

    url: str = field(repr=False)
    timeout: float = TIMEOUT

    def payload(self, message: Message) -> Json:
        return message.slack

    def send(self, identity: str, payload: str) -> None:
        post(self.url, payload, {}, self.timeout)


def escaped(text: str) -> str:
    """Users' text, unable to become a mention, a link or a line of its own."""
    return html.escape(printable(text), quote=False)


def link(url: str, label: str) -> str:
    return f"<{escaped(url)}|{escaped(label)}>"


def section(markup: str) -> Json:
    """Users' text in `markup` must be `escaped`. `verbatim` keeps a bare @here from paging."""
    text = {"type": "mrkdwn", "text": _fitted(markup, MAX_SECTION), "verbatim": True}
    return {"type": "section", "text": text}


def slack_payload(title: str, blocks: Sequence[Json]) -> Json:
    """A message under a header. `title` is plain text, and is also what a notification shows."""
    heading = {"type": "plain_text", "text": _fitted(escaped(title), MAX_HEADER), "emoji": False}
    kept = [{"type": "header", "text": heading}, *blocks]
    if len(kept) > MAX_BLOCKS:
        left_out = plural(len(kept) - MAX_BLOCKS + 1, "more part")
        kept[MAX_BLOCKS - 1 :] = [section(f"_{left_out} did not fit._")]
    return {"text": _fitted(escaped(title), MAX_SECTION), "blocks": kept, "unfurl_links": False}


def _fitted(markup: str, limit: int) -> str:
    if len(markup) <= limit:
        return markup
    return _CUT_SHORT.sub("", markup[: limit - 1]) + "\N{HORIZONTAL ELLIPSIS}"
