"""Says which requests count as the same one."""

import re
import unicodedata
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

import msgspec

from prefixwatch.client.call import Call
from prefixwatch.core.prompt import Block, Kind
from prefixwatch.core.usage import Json
from prefixwatch.core.wire.editing import Draft, Editor

# Any other header may choose an account, a model or a feature at a gateway, so it is in the key.
_IDLE_HEADER = re.compile(
    r"authorization|user-agent|connection|content-length|accept-encoding|idempotency-key"
    r"|(x-(client-)?)?request-id|x-correlation-id|trace(parent|state)|baggage|b3|sentry-trace"
    r"|x-(stainless|datadog|b3)-.*|x-amz-(date|security-token|content-sha256)|amz-sdk-.*"
    r"|x-amzn-trace-id|x-cloud-trace-context|x-goog-api-client|x-server-timeout"
)
_CDN_COOKIE = re.compile(r"\b(__cf_bm|_cfuvid)=[^;]*(; )?")
# Folding these would make 2⁵ of 25, or ℝ of R.  # noqa: RUF003
_MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>", "<font>", "<circle>", "<square>")
_BLOCKS_OF_A_QUESTION = (Kind.USER, Kind.MEDIA)


class Keys(NamedTuple):
    entry: str
    """Where the answer is stored."""
    exact: str
    """A digest of the request as it was given."""
    question: str | None = None
    """The text that may be matched by meaning."""
    group: str = ""
    """A digest of everything but that text."""


def owner_pattern(tenant: str | None, template: str | None) -> str:
    """A glob for the keys of a tenant and a template. `None` stands for any."""
    return ":".join("*" if name is None else _digest(name) for name in (tenant, template)) + ":*"


def keys_of(call: Call, *, normalise: bool, embedder: str | None) -> Keys:
    """`embedder` names the model, since the vectors of two models cannot be compared."""
    labels, body = call.labels, call.original
    owner = f"{_digest(labels.tenant)}:{_digest(labels.template)}"
    headers = {k: v for k, v in call.headers.items() if not _IDLE_HEADER.fullmatch(k)}
    headers["cookie"] = _CDN_COOKIE.sub("", headers.get("cookie", ""))
    caller = (call.url, call.credential, call.stream, sorted(headers.items()))

    def key(kind: str, request: Json) -> str:
        return f"{owner}:{_digest((kind, caller, sorted(request.items())))}"

    exact = key("exact", body)
    if not normalise:
        return Keys(exact, exact)
    prompt = call.wire.read_prompt(body)
    texts = _last_user_texts(prompt.blocks)
    entry = key("normalized", _with_texts(body, texts, normalised))
    if not (embedder and labels.tenant and texts and _is_question(texts[-1], prompt.blocks)):
        return Keys(entry, exact)
    group = key(f"semantic {embedder}", _with_texts(body, texts[-1:], lambda _: ""))
    return Keys(entry, exact, texts[-1].value, group)


def normalised(text: str) -> str:
    """The same for any letter case, Unicode form and spacing."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", "".join(map(_plain_form, text)))
    return " ".join(text.lower().split())


def _plain_form(character: str) -> str:
    if unicodedata.decomposition(character).startswith(_MEANINGFUL_FORMS):
        return character
    return unicodedata.normalize("NFKD", character)


def _last_user_texts(blocks: list[Block]) -> list[Block]:
    texts = [block for block in blocks if block.kind is Kind.USER and isinstance(block.value, str)]
    return [block for block in texts if block.message == texts[-1].message]


def _is_question(text: Block, blocks: list[Block]) -> bool:
    """It ends the request, and no tool has answered since the model last spoke."""
    for block in reversed(blocks):
        if block.kind not in _BLOCKS_OF_A_QUESTION:
            return text is blocks[-1] and block.kind is not Kind.TOOL_RESULT
    return text is blocks[-1]


def _with_texts(body: Json, blocks: list[Block], change: Callable[[str], str]) -> Json:
    draft = Draft(body)
    for block in blocks:
        Editor().put_text(draft, block, change(block.value))
    return draft.request


def _digest(value: object) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:32]
