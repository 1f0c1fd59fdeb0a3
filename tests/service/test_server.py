"""The real service with tokens required, as commands and a browser meet it."""

import json
import os
import shutil

import httpx
import pytest

from prefixwatch.core.clock import to_datetime, wall_clock
from tests.support.asgi import bearer
from tests.support.processes import run, served
from tests.support.records import record


def test_the_folders_owner_needs_no_token_and_others_do(tmp_path):
    with served(PREFIXWATCH_REQUIRE_TOKENS="true") as service:
        token = run("tokens", "create", "app", "--scope", "ingest").stdout.strip()
        assert (tmp_path / "data/service-address").stat().st_mode & 0o777 == 0o600

        def send():
            rows = [record(0, tenant="acme"), record(1)]
            return httpx.post(
                f"{service.url}/v1/usage", json=rows, headers=bearer(token), trust_env=False
            )

        assert send().json()["accepted"] == 2
        elsewhere = os.environ | {"PREFIXWATCH_URL": service.url, "PREFIXWATCH_TOKEN": token}
        assert "needs the read scope" in run("stats", status=2, env=elsewhere).stderr
        run("tokens", "revoke", "app")
        assert send().status_code == 401

        assert "--yes" in run("delete", "--tenant", "acme", status=2, input="").stderr
        assert "Deleted 1 record " in run("delete", "--tenant", "acme", "--yes").stdout
        run("backup", "copy.zip")
    restored = os.environ | {"PREFIXWATCH_DATA": str(tmp_path / "restored")}
    run("restore", "copy.zip", env=restored)
    assert json.loads(run("stats", "--json", env=restored).stdout)["total"]["requests"] == 1
    assert (tmp_path / "copy.zip").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_signs_in_and_the_dashboard_reads_with_its_session():
    from playwright.sync_api import sync_playwright

    admin = "an-admin-token-for-this-test"
    settings = {"PREFIXWATCH_REQUIRE_TOKENS": "true", "PREFIXWATCH_ADMIN_TOKEN": admin}
    with served(dashboard=True, **settings) as service, sync_playwright() as playwright:
        rows = [record(time=to_datetime(wall_clock()).isoformat(), uncached=271, cache_read=729)]
        with httpx.Client(base_url=service.url, headers=bearer(admin), trust_env=False) as client:
            client.post("/v1/usage", json=rows, timeout=60)
            client.get("/v1/stats", timeout=60)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(90_000)
        page.goto(service.url)
        page.get_by_label("token").fill(admin)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_text("72.9%").first.wait_for()
        assert page.url.startswith(f"{service.url}/dashboard/")
