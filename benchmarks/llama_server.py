"""Starts a real `llama-server`, which has a real prefix cache, on a free loopback port.

`PREFIXWATCH_BENCH_GGUF` names the model file; a small chat model is enough. The program is looked
for in `PREFIXWATCH_BENCH_LLAMA_SERVER`, then on the PATH.
"""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress

import httpx

from tests.support.processes import wait_for

MISSING = "Skipped: needs llama-server on the PATH, and a model in PREFIXWATCH_BENCH_GGUF."


def _program():
    return shutil.which(os.environ.get("PREFIXWATCH_BENCH_LLAMA_SERVER", "llama-server"))


def is_available():
    return bool(_program() and os.environ.get("PREFIXWATCH_BENCH_GGUF"))


@contextmanager
def llama_server(*options):
    """Yields the URL. The server speaks Anthropic's format there, and OpenAI's under /v1."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [_program(), "--model", os.environ["PREFIXWATCH_BENCH_GGUF"], "--port", str(port)]
    command += ["--host", "127.0.0.1", "--metrics", "--parallel", "1", "--ctx-size", "8192"]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([*command, *map(str, options)], stdout=log, stderr=log)

        def is_ready():
            assert process.poll() is None, (log.seek(0), log.read())[1]
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/health", trust_env=False).is_success

        try:
            wait_for(is_ready, 120)
            yield url
        finally:
            process.terminate()
            process.wait(60)


def counters(url):
    """The server's own totals, such as `prompt_tokens_total` and `prompt_tokens_cached_total`."""
    text = httpx.get(f"{url}/metrics", trust_env=False).text
    return {name: float(value) for name, value in re.findall(r"(?m)^llamacpp:(\w+) (\S+)$", text)}
