import pytest

from tests.support.records import record, send


def test_response_cache_hits_stand_beside_the_providers_usage(api):
    counts = {"uncached": 1_000_000, "template": "faq"}
    layers = [None, "semantic", "exact", "exact"]
    send(api, [record(n, served_by=layer, **counts) for n, layer in enumerate(layers)])
    stats = api.get("/v1/stats")
    cost = stats["total"]["cost"]
    assert (stats["total"]["requests"], stats["total"]["uncached"]) == (1, 1_000_000)
    assert [(row["layer"], row["share"], row["saved"]) for row in stats["response_cache"]] == [
        ("exact", 0.5, pytest.approx(2 * cost)),
        ("semantic", 0.25, pytest.approx(cost)),
    ]
    assert api.get("/v1/stats", template="other")["response_cache"] == []
