"""Flushes before the process ends, in each of the ways in which Python processes end."""

import atexit
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from prefixwatch.client.guard import warn_once

DEADLINE = 2.0

has_flushing_handler = False

_first_process = os.getpid()
_arranged_in: int | None = None
_exit = os._exit


def warn_if_frozen() -> None:
    if not has_flushing_handler and "AWS_LAMBDA_FUNCTION_NAME" in os.environ:
        warn_once(
            "Lambda freezes this process after each call, and records may be lost: "
            "put @prefixwatch.serverless on the handler"
        )


def flush_before_exit(flush: Callable[..., bool]) -> None:
    global _arranged_in
    if _arranged_in == os.getpid():
        return
    _arranged_in = os.getpid()
    last_flush = partial(flush, DEADLINE, patient=False)

    def flush_and_exit(status: int) -> NoReturn:
        try:
            last_flush()
        finally:
            _exit(status)

    def flush_and_terminate(number: int, _: object) -> None:
        try:
            last_flush()
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    atexit.register(last_flush)
    multiprocessing = sys.modules.get("multiprocessing")
    is_worker = multiprocessing is not None and multiprocessing.parent_process() is not None
    # Forked children leave through `os._exit`, which skips `atexit`.
    if is_worker or os.getpid() != _first_process:
        os._exit = flush_and_exit
    # Leaving a `with Pool()` block terminates its workers.
    if is_worker and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        with suppress(ValueError):  # Only the main thread may set a handler.
            signal.signal(signal.SIGTERM, flush_and_terminate)
