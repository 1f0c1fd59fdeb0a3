"""Says whether an answer may be given again, from how it ended."""

import re
from collections.abc import Iterator
from enum import Enum, auto

import msgspec

from prefixwatch.client.call import Answer
from prefixwatch.core.usage import Json, dig
from prefixwatch.core.wire.framing import read_events

_REASON_FIELDS = ("stop_reason", "stopReason", "finish_reason", "finishReason", "status")
_UNDER_WAY = {"in_progress", "queued"}
_FINISHED = {"end_turn", "stop_sequence", "stop", "completed"}
_FOR_A_TOOL = {"tool_use", "tool_calls", "function_call", "requires_action"}

# Quotes inside a JSON string are escaped, so no answer's own text can match these.
_TOOL_CALL = re.compile(rb'"functionCall":|"tool_calls":\[\{|"type":"(tool_use|\w+_call)"')
_REFUSAL = re.compile(rb'"refusal":"[^"]')
_WORK_AT_THE_PROVIDER = re.compile(
    rb'"(executableCode|groundingChunks|urlContextMetadata)":|"type":"((server|mcp)_tool_use'
    rb"|(mcp|mcp_server_tool|(web|file|google)_search|code_(interpreter|execution))_call"
    rb'|mcp_approval_request)"'
)


class Ending(Enum):
    TEXT = auto()
    TOOL_CALL = auto()
    """Its arguments were taken from the question's own words, so no other wording may get it."""


def ending_of(answer: Answer) -> Ending | None:
    """`None` if it failed, was refused or cut off, or ran a tool that a replay would not run."""
    if answer.status != 200 or not answer.complete:
        return None
    events = read_events(answer.body, every=True)
    reasons = {reason for event in events for reason in _reasons(event)} - _UNDER_WAY
    if not reasons or reasons - _FINISHED - _FOR_A_TOOL:
        return None
    text = msgspec.json.encode(events)
    if _REFUSAL.search(text) or _WORK_AT_THE_PROVIDER.search(text):
        return None
    return Ending.TOOL_CALL if reasons & _FOR_A_TOOL or _TOOL_CALL.search(text) else Ending.TEXT


def _reasons(event: Json) -> Iterator[str]:
    # Bedrock reports a stream's failure as an event with nothing but a message.
    if event.get("error") or event.get("type") == "error" or isinstance(event.get("message"), str):
        yield "error"
    inner = [event.get(name) for name in ("delta", "response", "interaction")]
    for holder in (event, *inner, *(event.get("choices") or event.get("candidates") or ())):
        for field in _REASON_FIELDS:
            if (reason := dig(holder, field)) and isinstance(reason, str):
                yield reason.lower()
