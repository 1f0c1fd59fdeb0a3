import re

import pytest
from fastapi import WebSocket
from fastapi.routing import iter_route_contexts
from starlette.websockets import WebSocketDisconnect

from prefixwatch.core.clock import DAY
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings, SettingsError
from tests.support.asgi import bearer, client_of
from tests.support.records import record, total

OWNER = "the-owners-token"
OPEN_TO_STRANGERS = {"/healthz", "/readyz", "/v1/access", "/sign-in", "/sign-out"}


@pytest.fixture
def local(service):
    with client_of(service) as client:
        yield client


@pytest.fixture
def remote(service):
    options = {"needs_tokens": True, "owner_token": OWNER}
    with client_of(service, "http://watch.example", **options) as client:
        yield client


def token(client, scope):
    body = {"name": scope, "scope": scope}
    return client.post("/v1/tokens", json=body, headers=bearer(OWNER)).json()["token"]


def opens_socket(client, **headers):
    @client.app.websocket("/dashboard/stream")
    async def stream(socket: WebSocket):
        await socket.accept()

    url = f"ws://{client.base_url.host}/dashboard/stream"
    try:
        with client.websocket_connect(url, headers=headers):
            return True
    except WebSocketDisconnect:
        return False


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "127.0.0.1:8640"},
        {"Host": "[::1]:8640"},
        {"Host": "localhost:9000", "Origin": "http://localhost:9000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        bearer("only-a-hash-key"),
    ],
)
def test_loopback_needs_no_set_up(local, headers):
    assert local.get("/v1/stats", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
)
def test_a_web_page_or_a_proxy_can_neither_read_nor_write_on_loopback(local, api, headers):
    assert local.get("/v1/stats", headers=headers).status_code == 403
    assert local.post("/v1/usage", json=[record()], headers=headers).status_code == 403
    assert opens_socket(local) and not opens_socket(local, **headers)
    assert total(api)["requests"] == 0


def test_every_route_refuses_a_stranger(remote):
    routes = [r for r in iter_route_contexts(remote.app.routes) if r.path not in OPEN_TO_STRANGERS]
    assert len(routes) > 10
    for route in routes:
        for method in route.methods:
            for headers in ({}, bearer("wrong"), {"Host": "localhost"}):
                reply = remote.request(method, re.sub("{.*?}", "1", route.path), headers=headers)
                assert reply.status_code == 401, route.path
    assert not opens_socket(remote)
    assert remote.get("/healthz").status_code == 200


@pytest.mark.parametrize(
    ("scope", "statuses"),
    [("ingest", [200, 403, 403, 403]), ("read", [403, 200, 403, 403]), ("admin", [200] * 4)],
)
def test_a_token_opens_only_the_routes_of_its_scope(remote, scope, statuses):
    remote.app.get("/untagged")(lambda: None)
    headers = bearer(token(remote, scope))
    replies = [remote.post("/v1/usage", json=[record()], headers=headers)]
    replies += [remote.get(p, headers=headers) for p in ("/v1/stats", "/v1/tokens", "/untagged")]
    assert [reply.status_code for reply in replies] == statuses
    assert opens_socket(remote, **headers) == (scope != "ingest")


def test_a_session_has_its_tokens_rights_and_ends_with_it(remote):
    page = remote.get("/dashboard/?template=a", headers={"Accept": "text/html"})
    assert page.headers["location"] == "/sign-in?next=%2Fdashboard%2F%3Ftemplate%3Da"
    secret = token(remote, "read")
    reply = remote.post("/sign-in", data={"token": secret, "next": "/dashboard/?template=a"})
    assert reply.headers["location"] == "/dashboard/?template=a"
    assert "HttpOnly" in reply.headers["set-cookie"] and secret not in reply.headers["set-cookie"]
    assert remote.get("/v1/access").json() == {"scope": "read", "token": "read"}
    assert remote.post("/v1/rebuild").status_code == 403
    assert opens_socket(remote) and not opens_socket(remote, Origin="http://other.example")

    remote.delete("/v1/tokens/read", headers=bearer(OWNER)).raise_for_status()
    assert remote.get("/v1/stats").status_code == 401
    assert remote.get("/v1/stats", headers=bearer(secret)).status_code == 401


def test_a_session_ends_at_sign_out_or_after_a_week(remote, clock):
    secret = token(remote, "read")
    [first], [second] = (
        remote.post("/sign-in", data={"token": secret}).cookies.values() for _ in range(2)
    )
    assert remote.post("/sign-in", data={"token": first}).status_code == 401
    remote.post("/sign-out")
    assert remote.get("/v1/stats", headers=bearer(second)).status_code == 401
    clock.now += 8 * DAY
    assert remote.get("/v1/stats", headers=bearer(first)).status_code == 401


def test_sign_in_refuses_an_ingest_token_and_never_leads_to_another_site(remote):
    assert remote.post("/sign-in", data={"token": token(remote, "ingest")}).status_code == 401
    reply = remote.post("/sign-in", data={"token": OWNER, "next": "//other.example/dashboard/"})
    assert reply.headers["location"] == "/dashboard/"
    assert "<script" not in remote.get("/sign-in", params={"next": '"><script>'}).text


def test_secrets_are_stored_only_as_hashes(remote, tmp_path):
    secret = token(remote, "read")
    [session] = remote.post("/sign-in", data={"token": secret}).cookies.values()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").glob("state.*"))
    assert secret.encode() not in stored and session.encode() not in stored


def test_the_first_token_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("PREFIXWATCH_ADMIN_TOKEN", "from-a-secret-0123456789\n")
    with open_service(Settings({})) as service, client_of(service, needs_tokens=True) as client:
        listed = client.get("/v1/tokens", headers=bearer("from-a-secret-0123456789")).json()
    assert [token["name"] for token in listed["tokens"]] == ["PREFIXWATCH_ADMIN_TOKEN"]
    monkeypatch.setenv("PREFIXWATCH_ADMIN_TOKEN", "short")
    with pytest.raises(SettingsError, match="admin_token"):
        Settings({})


def test_the_api_reference_loads_nothing_from_elsewhere(local):
    page = local.get("/docs")
    assert "POST /v1/usage" in page.text and not re.search("<script|https?://", page.text)
    assert "default-src 'none'" in page.headers["content-security-policy"]
