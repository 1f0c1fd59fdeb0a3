import genai_prices
import msgspec
import pytest

from prefixwatch.analytics.prices import OwnRate, Prices
from prefixwatch.core.clock import parse_time
from prefixwatch.core.exchange import Exchange, records_of
from prefixwatch.core.fingerprint import Fingerprinter
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from tests.support.records import MODEL, record, recordings, send, total

DECEMBER = parse_time("2026-12-28", now=0)


def per_million(provider, model, own=(), time=DECEMBER, **call):
    rates = Prices([OwnRate(**rate) for rate in own]).rates(provider, model, time, **call)
    return rates and tuple(rate / 1e6 for rate in rates[:5])


def test_costs_equal_genai_prices_on_the_recordings(api, clock, test_data):
    clock.now = parse_time("2027-01-02", now=0)
    expected = {}
    for row in recordings(test_data):
        for made in records_of(msgspec.convert(row, Exchange), Fingerprinter()):
            expected[made.id] = (made, row["url"])
    send(api, [made for made, _ in expected.values()])
    compared = 0
    for found in api.get("/v1/records")["records"]:
        made, url = expected[found["id"]]
        usage = genai_prices.Usage(
            input_tokens=made.input,
            cache_read_tokens=made.cache_read or 0,
            cache_write_tokens=made.cache_write or 0,
            cache_write_1h_tokens=made.cache_write_long or 0,
            output_tokens=made.output or 0,
        )
        context = {"service_tier": made.tier} if made.tier else None
        try:
            theirs = genai_prices.calc_price(
                usage,
                made.model,
                provider_api_url=url,
                genai_request_timestamp=made.time,
                price_context=context,
            )
        except LookupError:
            continue
        if made.geo != "us":
            assert found["cost"] == pytest.approx(float(theirs.total_price), rel=1e-12), (
                url,
                made.model,
            )
            compared += 1
    assert compared > 800


@pytest.mark.parametrize(
    "model", ["claude-sonnet-4-6-turbo", "claude-opus-4-55", "deepseek-v4-pro-max", "made-up"]
)
def test_a_look_alike_has_no_price(model):
    assert per_million(None, model) is None


def test_an_open_model_on_an_unknown_host_has_no_price():
    assert per_million("llm.internal:8000", "deepseek-v4-pro") is None
    assert per_million("llm.internal:8000", MODEL) == (3, 0.3, 3.75, 6, 15)


@pytest.mark.parametrize(
    ("provider", "model", "call", "rates"),
    [
        ("openai", "gpt-6.2-sol", {}, (2, 0.1, 2.5, 5, 10)),
        ("openai", "gpt-6.2-sol", {"input_tokens": 272_001}, (4, 0.2, 5, 10, 15)),
        ("openai", "gpt-6.2-sol", {"geo": "regional"}, (2.2, 0.11, 2.75, 5.5, 11)),
        ("anthropic", "claude-opus-5-6", {"tier": "batch"}, (2, 0.1, 2.5, 4, 10)),
        ("anthropic", "claude-opus-5-6", {"tier": "fast"}, (8, 0.4, 10, 16, 40)),
        ("anthropic", "claude-opus-5-6", {"geo": "us"}, (4.4, 0.22, 5.5, 8.8, 22)),
        ("anthropic", "claude-haiku-5-5", {"input_tokens": 100_000}, (0.1, 0.01, 0.125, 0.2, 0.5)),
        ("bedrock", "claude-sonnet-4-5-20250929", {"geo": "global"}, (3, 0.3, 3.75, 6, 15)),
        ("bedrock", "claude-sonnet-4-5-20250929", {}, (3.3, 0.33, 4.125, 6.6, 16.5)),
        ("google", "models/gemini-4-neon", {}, (3, 0.15, 3, 3, 15)),
        (
            "vertex",
            "gemini-4-neon",
            {"time": parse_time("2027-01-12", 0)},
            (3, 0.15, 3.75, 3.75, 15),
        ),
    ],
)
def test_rates_follow_tier_length_and_region(provider, model, call, rates):
    assert per_million(provider, model, **call) == rates


def test_own_rates_price_an_unknown_model_or_discount_a_known_one():
    own = [{"model": "llama-*", "input": 1, "cache_read": 0.5, "output": 2}, {"discount": 0.5}]
    assert per_million(None, "llama-local", own) == (1, 0.5, 1, 1, 2)
    assert per_million(None, MODEL, own) == (1.5, 0.15, 1.875, 3, 7.5)
    assert per_million(None, "made-up", own) is None


def test_a_new_rate_applies_to_stored_records():
    with open_service(Settings({})) as service, in_process(service) as api:
        send(api, [record(model="mine", uncached=1_000_000)])
        assert (total(api)["cost"], total(api)["unpriced_requests"]) == (None, 1)
    priced = Settings({"prices": [{"model": "mine", "input": 2}]})
    with open_service(priced) as service, in_process(service) as api:
        assert (total(api)["cost"], total(api)["unpriced_requests"]) == (2, 0)
