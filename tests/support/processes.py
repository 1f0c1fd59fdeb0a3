"""Runs the real command line, and the real service on a free loopback port."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx

COMMAND = (sys.executable, "-m", "prefixwatch")


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == status, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


class Served(NamedTuple):
    url: str
    process: subprocess.Popen
    log: Path


@contextmanager
def served(*options, dashboard=False, **environment):
    """`prefixwatch serve`, on the data folder that `PREFIXWATCH_DATA` names."""
    flags = ["--port", "0", *([] if dashboard else ["--no-dashboard"]), *map(str, options)]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*COMMAND, "serve", *flags], stderr=output, env=os.environ | environment
            )

        def announced():
            assert process.poll() is None, log.read_text()
            return re.search(r"listening on (\S+)\n", log.read_text())

        try:
            url = wait_for(announced)[1]
            httpx.get(f"{url}/healthz", timeout=60, trust_env=False).raise_for_status()
            yield Served(url, process, log)
        finally:
            process.terminate()
            process.wait(60)
