"""A real Redis server on loopback."""

import shutil
import subprocess
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import pytest
import redis

from tests.support.processes import free_port, wait_for


@contextmanager
def redis_server(port=None):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    port = port or free_port()
    url = f"redis://127.0.0.1:{port}"

    def is_up():
        with suppress(redis.ConnectionError), redis.Redis.from_url(url, retry=None) as client:
            return client.ping()

    with TemporaryDirectory() as folder:
        flags = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
        server = subprocess.Popen(["redis-server", *flags], stdout=subprocess.DEVNULL)
        try:
            wait_for(is_up)
            yield url
        finally:
            server.kill()
            server.wait(60)
