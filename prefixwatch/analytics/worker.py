"""Runs the judge in a process of its own, so that analysis never holds the API's GIL."""

import multiprocessing
import signal
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any

import pyarrow as pa

from prefixwatch.analytics.judge import Judge, Judged
from prefixwatch.analytics.prices import OwnRate
from prefixwatch.analytics.templates.patterns import Pattern
from prefixwatch.core.process import collect_garbage_rarely, do_without_pandas


class WorkerJudge:
    """A `Judge` at the other end of a pipe. The process starts at the first `know`."""

    def __init__(self, own_rates: Sequence[OwnRate]) -> None:
        self._own_rates = own_rates
        self._pipe: Any = None

    def know(self, names: Mapping[str, str], patterns: Sequence[Pattern]) -> None:
        if self._pipe is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            context.Process(target=_serve, args=(theirs, self._own_rates), daemon=True).start()
            theirs.close()
        self._call("know", names, patterns)

    def reset(self, floor: int) -> None:
        self._call("reset", floor)

    def rewind(self, time: int, floor: int) -> None:
        self._call("rewind", time, floor)

    def advance(self, records: pa.Table, since: int, until: int, wanted: range) -> Judged:
        return Judged(*self._call("advance", records, since, until, wanted))

    def close(self) -> None:
        if self._pipe is not None:
            self._pipe.close()
            self._pipe = None

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            self._pipe.send((method, arguments))
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise RuntimeError("the analysis worker stopped") from error


def _serve(pipe: Connection, own_rates: Sequence[OwnRate]) -> None:
    # Ctrl-C reaches the whole process group. This process ends when its pipe is closed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    do_without_pandas()
    judge = Judge(own_rates)
    try:
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(judge, method)(*arguments))
    except (EOFError, ConnectionError):
        return
