import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import httpx
import pytest

from tests.support.load import audit, check_cursors, new_senders, stop_under_load
from tests.support.processes import served, wait_for


def test_kills_and_a_sigterm_under_load_lose_nothing_and_double_nothing():
    senders, random = new_senders(), Random(1)
    stops = (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL)
    assert [stop_under_load(senders, random, stop) for stop in stops] == [-9, 0, -9]
    acknowledged, lost, doubled = audit(senders)
    assert acknowledged > 1000 and (lost, doubled) == (0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_gets_503_and_the_service_goes_on_once_there_is_room():
    senders = new_senders()
    with served() as service, httpx.Client(base_url=service.url, trust_env=False) as client:

        def limit_files_to(size):
            limits = (size, resource.RLIM_INFINITY)
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)

        limit_files_to(500_000)
        with ThreadPoolExecutor(len(senders)) as pool:
            errors = list(pool.map(lambda sender: sender.run(service.url), senders))
        for error in errors:
            assert error.response.status_code == 503 and error.response.headers["retry-after"]
            assert "disk is full" in error.response.json()["detail"]

        limit_files_to(resource.RLIM_INFINITY)
        wait_for(lambda: client.get("/v1/stats", timeout=120).is_success)
        for sender in senders:
            sender.send_next(client)
        check_cursors(service.url, senders)
        service.process.kill()
    assert audit(senders)[1:] == (0, 0)
