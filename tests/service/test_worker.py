"""The process that analyses records."""

import os
import signal
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.processes import served, wait_for
from tests.support.records import record


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_killed_worker_is_replaced():
    with served() as service, httpx.Client(base_url=service.url, trust_env=False) as client:

        def has_counted(requests):
            reply = client.get("/v1/stats", timeout=60, headers={"connection": "close"})
            return reply.is_success and reply.json()["total"]["requests"] == requests

        client.post("/v1/usage", json=[record(0)]).raise_for_status()
        assert has_counted(1)
        threads = Path(f"/proc/{service.process.pid}/task").glob("*/children")
        [worker] = " ".join(path.read_text() for path in threads).split()
        os.kill(int(worker), signal.SIGKILL)
        client.post("/v1/usage", json=[record(1)]).raise_for_status()
        wait_for(lambda: has_counted(2))
