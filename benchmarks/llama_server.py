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
from pathlib import Path
from typing import NamedTuple

import httpx

from tests.support.processes import wait_for

MISSING = "Skipped: needs llama-server on the PATH, and a model in PREFIXWATCH_BENCH_GGUF."

_TIMINGS = re.compile(
    r"prompt eval time.*?(\d+) tokens.*?total time.*?(\d+) tokens.*?n_tokens = (\d+)", re.DOTALL
)


def _program():
    return shutil.which(os.environ.get("PREFIXWATCH_BENCH_LLAMA_SERVER", "llama-server"))


def is_available():
    return bool(_program() and os.environ.get("PREFIXWATCH_BENCH_GGUF"))


class Llama(NamedTuple):
    url: str
    """The server speaks Anthropic's format here, and OpenAI's under /v1."""
    log: Path

    def prompts(self):
        """For each call so far: the tokens reused from the cache, and those computed.

        They are read from the server's log, so they owe nothing to the responses.
        """
        found = _TIMINGS.findall(self.log.read_text(errors="replace"))
        # The last token that a call generates never enters the cache.
        return [(int(held) + 1 - int(new), int(computed)) for computed, new, held in found]


@contextmanager
def llama_server(*options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [_program(), "--model", os.environ["PREFIXWATCH_BENCH_GGUF"], "--port", str(port)]
    command += ["--host", "127.0.0.1", "--metrics", "--parallel", "1", "--ctx-size", "8192"]
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen([*command, *map(str, options)], stdout=output, stderr=output)

        def is_ready():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return httpx.get(f"{url}/health", trust_env=False).is_success

        try:
            wait_for(is_ready, 120)
            yield Llama(url, log)
        finally:
            process.terminate()
            process.wait(60)
