"""Records reach the real service exactly once, whatever befalls it or the app."""

import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import anthropic
import httpx
import pytest

import prefixwatch
from prefixwatch.client.export import spool
from tests.support.loopback import Answer, loopback
from tests.support.processes import free_port, run, served, wait_for
from tests.support.sdks import CLAUDE, WAYS, reply_to, said
from tests.support.watching import fresh_hooks

APP = f"""
import os, anthropic, prefixwatch
client = prefixwatch.watch(anthropic.Anthropic(base_url=os.environ["PROVIDER"], api_key="dummy"))

def ask():
    client.messages.create(model="{CLAUDE}", max_tokens=9, messages={said("Hi")})

def wsgi(environment, start):
    ask()
    start("200 OK", [])
    return [b""]

@prefixwatch.serverless
def handler(event, context):
    ask()

ask()
"""


@pytest.fixture
def port(monkeypatch):
    """Where the hooks send to. Nothing listens there yet."""
    port = free_port()
    monkeypatch.setenv("PREFIXWATCH_URL", f"http://127.0.0.1:{port}")
    with fresh_hooks(monkeypatch):
        yield port


@pytest.fixture
def provider(monkeypatch, tmp_path):
    (tmp_path / "app.py").write_text(APP)
    with loopback(reply_to) as server:
        monkeypatch.setenv("PROVIDER", server.url)
        yield server


def ask(provider, times=1):
    client = prefixwatch.watch(anthropic.Anthropic(base_url=provider.url, api_key="dummy"))
    for _ in range(times):
        client.messages.create(model=CLAUDE, max_tokens=9, messages=said("Hi"))


def stored(service):
    return httpx.get(f"{service.url}/v1/stats", timeout=60).json()["total"]["requests"]


@pytest.mark.parametrize("trouble", ["stopped", "hanging", "failing"])
def test_calls_go_on_through_an_outage_and_arrive_after_it(trouble, port, provider, caplog):
    released = threading.Event()

    def answer(_):
        released.wait(60 if trouble == "hanging" else 0)
        return Answer(status=500, headers={"connection": "close"})

    with nullcontext() if trouble == "stopped" else loopback(answer, port):
        for _ in range(3):
            ask(provider, 10)
            assert not prefixwatch.flush(0.3)
        released.set()
    with served("--port", port) as service:
        wait_for(partial(prefixwatch.flush, 10))
        assert stored(service) == 30
    assert prefixwatch.delivery() == (30, 0, 0)
    assert caplog.text.count("cannot deliver") == 1


def test_what_a_dead_process_spooled_is_sent_by_the_next(port, provider):
    subprocess.run([sys.executable, "app.py"], check=True, timeout=60, capture_output=True)
    assert "not reachable" in run("doctor", status=1).stdout
    with served("--port", port) as service:
        assert "none yet" in run("doctor").stdout
        ask(provider)
        assert prefixwatch.flush(30)
        assert stored(service) == 2
        shown = run("doctor", "--model", "gpt-6.1-sol", "--url", f"{provider.url}/v1").stdout
    assert "Last record  20" in shown
    assert f"anthropic {anthropic.__version__}" in shown
    assert "markers: this host is not known to take markers" in shown


def test_a_full_spool_counts_what_it_drops(port, provider, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BYTES", 0)
    ask(provider, 3)
    prefixwatch.flush(10)
    assert prefixwatch.delivery().dropped == 3


def test_a_forking_server_loses_and_doubles_nothing(port, provider):
    web = free_port()
    command = [sys.executable, "-m", "gunicorn", "--preload", "-w3", f"-b127.0.0.1:{web}"]
    with served("--port", port) as service:
        with subprocess.Popen([*command, "--no-control-socket", "app:wsgi"]) as server:
            try:
                transport = httpx.HTTPTransport(retries=8)
                with httpx.Client(transport=transport, trust_env=False, timeout=60) as visitor:
                    for _ in range(30):
                        visitor.get(f"http://127.0.0.1:{web}").raise_for_status()
            finally:
                server.terminate()
        assert stored(service) == 31


def test_a_handler_that_is_frozen_and_killed_has_sent_its_records(port, provider):
    frozen = "import app, os, signal; app.handler({}, None); os.kill(os.getpid(), signal.SIGSTOP)"
    with served("--port", port) as service:
        with subprocess.Popen([sys.executable, "-c", frozen]) as process:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            process.send_signal(signal.SIGKILL)
        assert stored(service) == 2


def test_lambda_without_the_decorator_is_warned(port, provider, monkeypatch, caplog):
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "support")
    ask(provider)
    assert "@prefixwatch.serverless" in caplog.text


def test_no_prompt_answer_or_key_is_spooled_stored_or_logged(port, tmp_path, caplog):
    canary = "zebracanary"

    def files():
        return b"".join(p.read_bytes() for p in Path(tmp_path, "data").rglob("*") if p.is_file())

    caplog.set_level(logging.DEBUG, "prefixwatch")
    with loopback(partial(reply_to, text=canary)) as provider:
        for way in WAYS:
            way.ask(provider.url, prefixwatch.optimize, f"{canary} " * 900, key=canary)
    assert not prefixwatch.flush(3)
    spooled = files()
    assert spooled.count(b'"fingerprint"') == len(WAYS)
    with served("--port", port) as service:
        wait_for(partial(prefixwatch.flush, 10))
        exported = httpx.get(f"{service.url}/v1/records", timeout=60).content
        logged = service.log.read_bytes() + caplog.text.encode()
    assert b'"fingerprint"' in exported
    assert canary.encode() not in spooled + exported + logged + files()
