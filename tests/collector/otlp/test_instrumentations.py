"""The real instrumentations and exporters, against a real service."""

import os
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.canned_models import answer
from tests.support.loopback import loopback
from tests.support.processes import served

COUNTS = ("model", "uncached", "cache_read", "cache_write", "cache_write_long", "output")


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with served(PREFIXWATCH_DATA=str(data)) as service, loopback(answer) as provider:
        yield service.url, provider.url, data


def calls_of(url, task):
    reply = httpx.get(f"{url}/v1/records", params={"task": task}, timeout=60, trust_env=False)
    return reply.json()["records"]


def counts(calls):
    return [tuple(call.get(name) for name in COUNTS) for call in calls]


def test_spans_give_the_hooks_counts_and_a_call_seen_by_both_counts_once(servers, pytestconfig):
    url, provider, data = servers
    command = [
        sys.executable,
        pytestconfig.rootpath / "tests/support/instrumented_app.py",
        provider,
        url,
    ]
    subprocess.run(command, check=True, timeout=120, env=os.environ | {"PREFIXWATCH_URL": url})

    hooked = counts(calls_of(url, "sdk+hook"))
    claude, gpt = ("claude-sonnet-4-6", 12, 2000, 300, 100, 7), ("gpt-5.6", 76, 1024, 400, None, 9)
    assert hooked == [claude] * 3 + [gpt] * 3
    assert counts(calls_of(url, "sdk")) == hooked[:3]
    for task in ("openinference", "hidden"):
        assert counts(calls_of(url, task)) == hooked, task
    # OpenLLMetry does not report OpenAI's cache writes, which then stay in the uncached input.
    unwritten = [("gpt-5.6", 476, 1024, None, None, 9)] * 3
    assert counts(calls_of(url, "openllmetry")) == hooked[:3] + unwritten
    for task in ("openllmetry", "openinference", "hidden"):
        assert counts(calls_of(url, f"{task}+hook")) == hooked, task

    for task, has_text in (("openllmetry", True), ("openinference", True), ("hidden", False)):
        total = httpx.get(f"{url}/v1/stats?task={task}", trust_env=False).json()["total"]
        assert total["prefix_stability"] is not None if has_text else not total["prefix_stability"]
    stored = b"".join(path.read_bytes() for path in data.rglob("*") if path.is_file())
    assert b"parcels" in stored
    assert b"door code" not in stored


def test_the_node_example_reports_its_calls(servers, pytestconfig, tmp_path):
    url, provider, _ = servers
    if not shutil.which("npm"):
        pytest.skip("Node is not installed")
    app = shutil.copytree(pytestconfig.rootpath / "examples/node", tmp_path / "app")
    install = ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "--ignore-scripts"]
    installed = subprocess.run(install, cwd=app, capture_output=True, text=True, timeout=300)
    if installed.returncode:
        pytest.skip(f"the example's packages cannot be installed: {installed.stderr[-300:]}")
    given = {"PREFIXWATCH_URL": url, "ANTHROPIC_BASE_URL": provider, "ANTHROPIC_API_KEY": "dummy"}
    subprocess.run(["node", "app.js"], cwd=app, env=os.environ | given, check=True, timeout=60)
    calls = calls_of(url, "ticket-42")
    assert counts(calls) == [("claude-sonnet-4-6", 12, 2000, 300, 100, 7)] * 2
    assert {call["template"] for call in calls} == {"support"}
