"""Runs the judge in a process of its own, so that analysis never holds the API's GIL."""

import os
import pickle
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import PIPE, Popen
from typing import IO, Any

import pyarrow as pa

from prefixwatch.analytics.judge import Judge, Judged
from prefixwatch.analytics.prices import OwnRate
from prefixwatch.analytics.templates.patterns import Pattern
from prefixwatch.core.process import collect_garbage_rarely, do_without_pandas


class WorkerJudge:
    """A `Judge` at the other end of a pipe. The process starts at the first `know`."""

    def __init__(self, own_rates: Sequence[OwnRate]) -> None:
        self._own_rates = own_rates
        self._process: Popen[bytes] | None = None

    def know(self, names: Mapping[str, str], patterns: Sequence[Pattern]) -> None:
        if self._process is None:
            # `multiprocessing` would run `__main__` again, which Streamlit sets to its script.
            self._process = Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=PIPE,
                stdout=PIPE,
                pipesize=1 << 20,  # Each read of a small pipe would queue for the GIL again.
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            assert self._process.stdin
            _send(self._own_rates, self._process.stdin)
        self._call("know", names, patterns)

    def reset(self, floor: int) -> None:
        self._call("reset", floor)

    def rewind(self, time: int, floor: int) -> None:
        self._call("rewind", time, floor)

    def advance(self, records: pa.Table, since: int, until: int, wanted: range) -> Judged:
        return Judged(*self._call("advance", records, since, until, wanted))

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()  # It holds nothing that is not stored.
            process.communicate()

    def _call(self, method: str, *arguments: Any) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        try:
            _send((method, arguments), process.stdin)
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self.close()
            raise RuntimeError("the analysis worker stopped") from error


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _serve() -> None:
    # Ctrl-C reaches the whole process group. This process ends when its pipe is closed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    do_without_pandas()
    calls, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    with suppress(EOFError, pickle.UnpicklingError, ConnectionError):
        judge = Judge(pickle.load(calls))
        while True:
            method, arguments = pickle.load(calls)
            _send(getattr(judge, method)(*arguments), replies)


if __name__ == "__main__":
    _serve()
