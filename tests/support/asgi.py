"""Speaks HTTP and WebSocket to the app in process, with any Host and headers."""

from contextlib import contextmanager

from starlette.testclient import TestClient

from prefixwatch.service.app import create_app


@contextmanager
def client_of(service, base_url="http://localhost", **options):
    app = create_app(service, **options)
    with TestClient(app, base_url, follow_redirects=False) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
