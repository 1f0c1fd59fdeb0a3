"""An HTTP server on a free loopback port that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_LITELLM_LISTS = (
    "MODEL_COST_MAP ANTHROPIC_BETA_HEADERS AUTOROUTER_PRESETS BLOG_POSTS POLICY_TEMPLATES"
)
OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true"} | {
    f"LITELLM_LOCAL_{name}": "True" for name in _LITELLM_LISTS.split()
}
"""The environment that keeps SDKs from calling any host of their own accord."""


class Received(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes

    def json(self):
        return json.loads(self.body)


class Answer(NamedTuple):
    body: object = b""
    """Bytes, or a value to send as JSON."""
    status: int = 200
    headers: dict | None = None


class Loopback(NamedTuple):
    url: str
    received: list[Received]


@contextmanager
def loopback(answer=lambda request: Answer(), port=0):
    received = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = Received(self.command, self.path, self.headers, content)
            received.append(request)
            body, status, headers = answer(request)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            defaults = {"content-type": "application/json", "content-length": str(len(body))}
            for name, value in (defaults | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Loopback(f"http://127.0.0.1:{server.server_port}", received)
        finally:
            server.shutdown()
