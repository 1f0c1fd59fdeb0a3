"""Calls that frameworks make, through their real models."""

import asyncio
import json
import sys
import time
from functools import partial

import pytest

import prefixwatch
from prefixwatch.client.fixes.options import Options
from tests.support.loopback import Answer, loopback
from tests.support.processes import run
from tests.support.sdks import CLAUDE, reply_to, said
from tests.support.workloads import RULES, with_clock


@pytest.fixture
def litellm(monkeypatch):
    import litellm

    for name in ("success_callback", "input_callback", "failure_callback"):
        monkeypatch.setattr(litellm, name, [])
        monkeypatch.setattr(litellm, f"_async_{name}", [])
    monkeypatch.setattr(litellm, "callbacks", [])
    return litellm


def chat_model(kind, url, **options):
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    if kind == "anthropic":
        return ChatAnthropic(model=CLAUDE, base_url=url, api_key="dummy", **options)
    return ChatOpenAI(model="gpt-5", base_url=url, api_key="dummy", stream_usage=True, **options)


async def until(rows, count):
    """LiteLLM runs its callbacks after it has returned."""
    deadline = time.monotonic() + 30
    while len(rows()) < count and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


@pytest.mark.parametrize("kind", ["anthropic", "openai"])
@pytest.mark.parametrize("also_watched", [False, True])
def test_a_langchain_call_counts_once_with_its_labels(kind, also_watched, records):
    if also_watched:
        prefixwatch.watch_all()
    with loopback(reply_to) as provider:
        model = chat_model(kind, provider.url, callbacks=[prefixwatch.LangChainCallback()])
        config = {"metadata": {"prefixwatch_template": "support", "thread_id": "c-1"}}
        model.invoke("Hi", config)
        list(model.stream("Hi", config))
        asyncio.run(model.ainvoke("Hi", config))
    seen = [
        (r["template"], r["conversation"], r["cache_read"], "fingerprint" in r) for r in records()
    ]
    assert seen == [("support", "c-1", 2000, True)] * 3


def test_langchain_models_get_the_fixes(records):
    prefixwatch.optimize_all(relocate=True)
    with loopback(reply_to) as provider:
        model = chat_model("anthropic", provider.url)
        for number in range(3):
            model.invoke([("system", with_clock(0, number)), ("user", f"Question {number}")])
    static = provider.received[-1].json()["system"][0]
    assert "cache_control" in static
    assert "The current time" not in static["text"]
    assert records()[-1]["fixes"] == ["markers", "relocate"]


@pytest.mark.parametrize("model", [f"anthropic/{CLAUDE}", "openai/gpt-5"])
def test_a_litellm_call_counts_once(model, litellm, records):
    prefixwatch.watch_all()

    async def ask(url):
        call = {"model": model, "api_base": url, "api_key": "dummy", "messages": said("Hi")}
        await litellm.acompletion(**call, metadata={"prefixwatch_template": "support"})
        await until(records, 1)
        await asyncio.sleep(0.2)

    with loopback(reply_to) as provider:
        asyncio.run(ask(provider.url))
    [row] = records()
    assert (row["template"], row["uncached"], row["cache_read"]) == ("support", 10, 2000)
    assert row["fingerprint"]


@pytest.mark.parametrize("refuses", [False, True])
def test_the_proxys_router_gets_the_fixes_and_retries_a_refused_one(refuses, litellm, records):
    litellm.callbacks.append(prefixwatch.LiteLLMOptimizer())

    def answer(received):
        if refuses and b"cache_control" in received.body:
            return Answer({"error": {"message": "cache_control: not permitted"}}, 400)
        return reply_to(received)

    async def ask(url):
        deployment = {"model": f"anthropic/{CLAUDE}", "api_base": url, "api_key": "dummy"}
        router = litellm.Router(
            [{"model_name": "support", "litellm_params": deployment}],
            retry_policy={"BadRequestErrorRetries": 1},
        )
        for number in range(4):
            messages = [{"role": "system", "content": RULES}, *said(f"Question {number}")]
            await router.acompletion("support", messages)
            await until(records, number + 1)

    with loopback(answer) as provider:
        asyncio.run(ask(provider.url))
    marked = [b"cache_control" in each.body for each in provider.received]
    assert marked == ([False, True, False, False, False] if refuses else [False, True, True, True])
    assert records()[-1].get("fixes") == (None if refuses else ["markers"])


def test_litellm_follows_the_options_given_last(litellm, records):
    from prefixwatch.client.callbacks.litellm_fixes import optimize_every_call

    optimize_every_call(Options())
    optimize_every_call(Options(relocate=True))
    system = f"{RULES}\nPlan: {prefixwatch.dynamic('gold')}\n{RULES}"

    async def ask(url):
        messages = [{"role": "system", "content": system}, *said("Hi")]
        call = partial(litellm.acompletion, f"anthropic/{CLAUDE}", api_base=url, api_key="dummy")
        await call(messages=messages)
        await until(records, 1)
        await call(said("By position, which is only recorded"))
        await until(records, 2)

    with loopback(reply_to) as provider:
        asyncio.run(ask(provider.url))
    assert ["relocate" in row.get("fixes", ()) for row in records()] == [True, False]


@pytest.mark.parametrize("flags", [[], ["--optimize"]])
def test_a_program_is_watched_unchanged(flags, tmp_path, monkeypatch, records):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("print('its own start-up ran')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    (tmp_path / "app.py").write_text(f"""
import sys, anthropic
client = anthropic.Anthropic(base_url=sys.argv[1], api_key="dummy")
for question in "AB":
    messages = [{{"role": "user", "content": question}}]
    client.messages.create(model="{CLAUDE}", max_tokens=9, system={RULES!r}, messages=messages)
sys.exit(7)
""")
    with loopback(reply_to) as provider:
        done = run("run", *flags, "--", sys.executable, "app.py", provider.url, status=7)
    assert "its own start-up ran" in done.stdout
    assert len(records()) == 2
    assert ("cache_control" in json.dumps(provider.received[-1].json())) == bool(flags)
