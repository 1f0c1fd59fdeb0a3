"""Keeps Prefixwatch's own troubles away from the app, and quiet."""

import logging
import traceback
from types import TracebackType

log = logging.getLogger("prefixwatch")

_said: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        log.warning("prefixwatch: %s", message)


def swallow(doing: str, error: BaseException) -> None:
    """Log the type and place of an error. Its message is left out, as it may quote a prompt."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    warn_once(f"{type(error).__name__}{place} while {doing}; the app's call is not affected")


class Guard:
    """A `with` block whose errors are logged once and go no further."""

    def __init__(self, doing: str) -> None:
        self._doing = doing

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        swallow(self._doing, error)
        return True
