"""Why a token that could have been read from the cache was not."""

from enum import StrEnum, auto


class Cause(StrEnum):
    VOLATILE_SYSTEM = auto()
    TOOL_ORDER = auto()
    TOOLS_CHANGED = auto()
    KEY_ORDER = auto()
    DOCUMENT_ORDER = auto()
    NO_MARKER = auto()
    MARKER_MISPLACED = auto()
    LOOKBACK = auto()
    HISTORY_EDITED = auto()
    PARAMS_CHANGED = auto()
    MODEL_CHANGED = auto()
    ROUTE_CHANGED = auto()
    CACHE_KEY = auto()
    EXPIRED = auto()
    PARALLEL_WRITE = auto()
    ONE_SHOT = auto()
    UNEXPLAINED = auto()
    REPEATED_REQUEST = auto()
    """No miss of the provider's cache: a response cache would have spared the whole call."""


TITLES = {
    Cause.VOLATILE_SYSTEM: "The system prompt changes between calls",
    Cause.TOOL_ORDER: "The tools change order",
    Cause.TOOLS_CHANGED: "The tools change between calls",
    Cause.KEY_ORDER: "JSON keys change order",
    Cause.DOCUMENT_ORDER: "The same documents change order",
    Cause.NO_MARKER: "Reusable text has no cache marker",
    Cause.MARKER_MISPLACED: "No marker ends the text that recurs",
    Cause.LOOKBACK: "A turn adds more blocks than a marker looks back over",
    Cause.HISTORY_EDITED: "Earlier messages are dropped or changed",
    Cause.PARAMS_CHANGED: "A parameter changes between calls",
    Cause.MODEL_CHANGED: "The model changes between calls",
    Cause.ROUTE_CHANGED: "The same prompt goes to different caches",
    Cause.CACHE_KEY: "The cache key changes between calls",
    Cause.EXPIRED: "The cache expires between calls",
    Cause.PARALLEL_WRITE: "Parallel calls start before the cache is ready",
    Cause.ONE_SHOT: "It pays to write text that nothing reuses",
    Cause.UNEXPLAINED: "A cached prefix was not read",
    Cause.REPEATED_REQUEST: "Whole requests are repeated",
}
