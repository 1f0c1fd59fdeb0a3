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
