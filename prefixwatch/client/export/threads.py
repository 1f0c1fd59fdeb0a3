"""Threads and queues of the operating system, even where gevent has replaced Python's.

gevent may patch before or after this is imported, and a greenlet that waited on a real queue
would stop the whole process.
"""

import sys
import threading
from _queue import SimpleQueue
from collections.abc import Callable

__all__ = ["SimpleQueue", "start_thread"]


def start_thread(name: str, run: Callable[[], None]) -> None:
    if gevent := sys.modules.get("gevent.monkey"):
        gevent.get_original("_thread", "start_new_thread")(run, ())
    else:
        threading.Thread(target=run, name=name, daemon=True).start()
