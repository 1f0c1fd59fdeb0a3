"""What to do about each cause: by hand, and with the caching client."""

from collections.abc import Set
from typing import NamedTuple

from prefixwatch.core.causes import Cause

REWRITTEN = "prefix rewritten"
"""The place of a miss that counts alone show."""

_OPTIMIZE = "client = prefixwatch.optimize(client)"
_RELOCATE = "client = prefixwatch.optimize(client, relocate=True)"
_STAGGER = "client = prefixwatch.optimize(client, stagger=True)"
_RESPONSES = "client = prefixwatch.optimize(client, responses=prefixwatch.ResponseCache())"


class Remedy(NamedTuple):
    fix: str
    client_fix: str | None = None
    """A line of Python, where the caching client can do it."""


_BY_CAUSE = {
    Cause.VOLATILE_SYSTEM: Remedy(
        "Move the changing text at {where} out of the system prompt, to after the conversation. "
        "At the end of the system prompt it would still keep the history from being read.",
        _RELOCATE,
    ),
    Cause.TOOL_ORDER: Remedy("Sort the tools by name before each call.", _OPTIMIZE),
    Cause.TOOLS_CHANGED: Remedy(
        "Send the same tools with the same definitions on every call, {where} included. Load them "
        "all before the first call, and keep changing values out of their descriptions."
    ),
    Cause.KEY_ORDER: Remedy(
        "Build the JSON of {where} once and reuse it, so that its keys keep one order.", _OPTIMIZE
    ),
    Cause.DOCUMENT_ORDER: Remedy(
        "Sort the documents from {where} on by a stable id, not by score, with the question last."
    ),
    Cause.NO_MARKER: Remedy(
        "Put a cache marker on {where}, and on the last message of a conversation. If your code "
        "sets markers already, an adapter or a gateway is dropping them.",
        _OPTIMIZE,
    ),
    Cause.MARKER_MISPLACED: Remedy(
        "Put a cache marker on the last block that the next call will repeat: {where}. An entry "
        "is stored only where a marker stands.",
        _OPTIMIZE,
    ),
    Cause.LOOKBACK: Remedy(
        "Keep a marker on the last block of the previous request, as well as on the newest one.",
        _OPTIMIZE,
    ),
    Cause.HISTORY_EDITED: Remedy(
        "Resend earlier messages exactly as they were sent. When the history must shrink, cut it "
        "rarely and by a lot, since each edit loses everything after it."
    ),
    Cause.PARAMS_CHANGED: Remedy("Keep {where} the same for the whole of a conversation."),
    Cause.MODEL_CHANGED: Remedy(
        "Keep one model for the whole of a conversation, since each model has its own cache."
    ),
    Cause.ROUTE_CHANGED: Remedy(
        "Route every call of a conversation to the same workspace, region and host."
    ),
    Cause.CACHE_KEY: Remedy(
        "Send the same prompt_cache_key with all calls that share a prefix, such as the name of "
        "the template.",
        _OPTIMIZE,
    ),
    Cause.EXPIRED: Remedy(
        "Use a longer TTL where the provider has one, or keep the prefix alive through pauses. "
        "Both cost money: `prefixwatch whatif` says whether either pays.",
        _OPTIMIZE,
    ),
    Cause.PARALLEL_WRITE: Remedy(
        "Send one call first, wait for its first token, and then send the rest.", _STAGGER
    ),
    Cause.ONE_SHOT: Remedy(
        "Take the cache marker off text that is sent only once. Mark only the part that calls "
        "share, if there is one.",
        _OPTIMIZE,
    ),
    Cause.UNEXPLAINED: Remedy(
        "The request was unchanged and inside its TTL. The provider may have evicted the entry, "
        "or a gateway may change requests or spread them over several accounts."
    ),
    Cause.REPEATED_REQUEST: Remedy(
        "If the same request may get the same answer, store the answer and skip the call.",
        _RESPONSES,
    ),
}
_BY_COUNTS = Remedy(
    "The prefix was paid for again inside its TTL, so something in it changed or the provider "
    "evicted it. Counts cannot say which: record the calls with prefixwatch.watch to see."
)


_CODING_AGENTS = {"claude-code", "codex", "gemini-cli"}
_IN_CODING_AGENTS = {
    Cause.EXPIRED: "The session went on after a pause longer than {where}, so its whole history "
    "was written again. After a break, start a new session if you do not need that history.",
    Cause.UNEXPLAINED: "The session's history was written again inside its TTL. Changing tools, "
    "MCP servers or thinking settings in mid-session does this, and so does the agent's own "
    "editing of the history. A transcript does not show which it was.",
}


def remedy(sources: Set[str], cause: Cause, where: str) -> Remedy:
    if sources <= _CODING_AGENTS:  # Their users do not write the requests.
        return Remedy(_IN_CODING_AGENTS.get(cause, _BY_CAUSE[cause].fix).format(where=where))
    fix, client_fix = _BY_COUNTS if where == REWRITTEN else _BY_CAUSE[cause]
    return Remedy(fix.format(where=where), client_fix)
