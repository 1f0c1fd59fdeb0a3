from itertools import permutations

import msgspec
import pytest

from prefixwatch.analytics.buckets.overlaps import without_overlaps
from prefixwatch.core.bucket import Bucket
from prefixwatch.service.connection import in_process
from prefixwatch.service.parts import open_service
from prefixwatch.service.settings import Settings
from prefixwatch.store.buckets import revision_of
from tests.support.buckets import bucket, exported, line, put
from tests.support.records import MODEL, record, send, total

DAY_SECONDS = 86_400


def rows(api, **params):
    return {row["key"]: row for row in api.get("/v1/stats", **params)["rows"]}


def test_buckets_alone_give_hit_rate_and_cost_and_leave_the_rest_unknown(api):
    counts = {"cache_read": 6_000_000, "cache_write": 3_000_000, "cache_write_long": 1_000_000}
    put(api, bucket(9, line(uncached=1_000_000, output=100_000, **counts)))
    row = rows(api)[f"unlabelled/{MODEL}"]
    assert (row["basis"], row["hit_rate"]) == ("buckets", 0.6)
    assert row["cost"] == pytest.approx(3 + 1.8 + 7.5 + 6 + 1.5)
    assert row["saved"] == pytest.approx(30 - 18.3)
    unknown = ("requests", "wasted_writes", "wasted_write_cost", "prefix_stability")
    assert {row[name] for name in (*unknown, "reachable_hit_rate", "recoverable_cost")} == {None}
    assert list(rows(api, by="day", timezone="Pacific/Honolulu")) == ["2026-09-06"]
    assert list(rows(api, by="task")) == [None]


@pytest.mark.parametrize(
    ("labels", "dollars"),
    [({}, 150), ({"longer_than": 200_000}, 300), ({"tier": "batch"}, 75)],
)
def test_a_bucket_is_not_priced_as_one_long_request(api, labels, dollars):
    put(api, bucket(9, line(model="claude-sonnet-4-5", uncached=50_000_000, **labels)))
    assert total(api)["cost"] == pytest.approx(dollars)


def test_usage_without_a_known_model_is_unpriced_and_not_free(api):
    put(api, bucket(9, line(model=None), line(model="claude-unheard-of")))
    assert (total(api)["cost"], total(api)["unpriced_input"]) == (None, 2000)


def test_a_revision_replaces_its_bucket_even_when_it_goes_back(api):
    first, second = bucket(9, line(api_key="a"), line(api_key="b")), bucket(9, line(uncached=7))
    for revision, uncached in ((first, 2000), (second, 7), (first, 2000), (bucket(9), 0)):
        assert put(api, revision).accepted == 1
        assert put(api, revision).duplicates == 1
        assert total(api)["uncached"] == uncached


def test_a_new_admin_key_doubles_nothing_and_a_second_organisation_is_added(api):
    put(api, bucket(9, line(api_key="a")), bucket(9, line(api_key="a"), reader="rotated"))
    put(api, bucket(9, line(api_key="b", uncached=5), reader="other"))
    assert total(api)["uncached"] == 1005


@pytest.mark.parametrize(
    ("given", "uncached"),
    [
        ([bucket(9, line()), bucket(10, line()), exported(line(uncached=2000, api_key="n"))], 2000),
        ([bucket(9, line()), exported(line(uncached=5000)), exported(line(uncached=3000))], 5000),
        ([bucket(9, line()), bucket(10, line()), exported(line(uncached=1500))], 2000),
        ([exported(line(workspace="Sales")), exported(line(workspace="Support"))], 2000),
        ([exported(line(workspace="Sales")), exported(line(workspace="wrkspc_1"))], 1000),
        ([exported(line(model=None)), exported(line()), exported(line(api_key="a"))], 1000),
    ],
)
def test_overlapping_buckets_count_once_in_any_order(given, uncached):
    for order in permutations(given):
        views = without_overlaps(revision_of(msgspec.convert(b, Bucket), 0) for b in order)
        lines = [each for view in views for each in view.lines]
        assert sum(each.uncached for each in lines) == uncached
        assert all(each.model for each in lines)


def test_buckets_are_never_added_to_records_but_stand_in_on_other_days(api):
    put(api, bucket(9, line()), bucket(-15, line(uncached=300)))
    put(api, bucket(9, line(model="gpt-4o", uncached=20, requests=2), provider="openai"))
    send(api, [record(uncached=800, scope="prod", template="support")])
    stats = api.get("/v1/stats")
    assert (stats["total"]["uncached"], stats["total"]["basis"]) == (800 + 300 + 20, "both")
    assert (stats["total"]["coverage"], stats["polled"]["uncached"]) == (0.8, 1320)
    assert total(api, template="support")["coverage"] == 0.8
    assert total(api, provider="openai")["coverage"] is None
    assert total(api, provider="openai")["requests"] == 2


def test_a_workspace_without_hooks_keeps_its_buckets(api):
    put(api, bucket(9, line(workspace="wrkspc_1"), line(workspace="wrkspc_2"), line(uncached=40)))
    send(api, [record(uncached=990, scope="api.anthropic.com/wrkspc_1", template="one")])
    assert (total(api)["uncached"], total(api)["coverage"]) == (990 + 1000 + 40, 0.99)
    # The report gives the default workspace no id.
    send(api, [record(1, uncached=10, scope="api.anthropic.com/wrkspc_0", template="zero")])
    assert total(api)["uncached"] == 990 + 1000 + 10
    assert [total(api, template=name)["coverage"] for name in ("one", "zero")] == [0.99, 0.25]


def test_answers_from_the_response_cache_hide_no_bucket(api):
    put(api, bucket(9, line()))
    send(api, [record(served_by="exact")])
    assert (total(api)["uncached"], total(api)["coverage"]) == (1000, None)


def test_changed_labels_and_prices_apply_to_what_is_stored(clock, store_settings):
    def templates(**values):
        with (
            open_service(Settings(store_settings | values), clock=clock) as service,
            in_process(service) as api,
        ):
            if not values:
                put(api, bucket(9, line(api_key="apikey_1"), line(workspace="Sales EU"), line()))
            return {name: row["cost"] for name, row in rows(api).items()}

    assert templates() == {f"unlabelled/{MODEL}": 0.009}
    labels = [
        {"api_key": "apikey_1", "template": "support"},
        {"workspace": "sales*", "template": "sales"},
        {"provider": "openai", "project": "*", "template": "elsewhere"},
    ]
    assert templates(usage_labels=labels, prices=[{"discount": 0.5}]) == dict.fromkeys(
        ("support", "sales", f"unlabelled/{MODEL}"), 0.0015
    )


def test_reconciliation_sets_tokens_and_money_side_by_side(api):
    million = line(uncached=1_000_000)
    put(api, bucket(9, million, million | {"tier": "priority"}), bucket(33, million))
    charges = {"billed": "2.75"}, {"billed": "0.40", "for_tokens": False}
    put(api, exported(*charges, report="cost"))
    send(api, [record(uncached=500_000), record(5 * DAY_SECONDS)])
    answer = api.get("/v1/reconciliation")
    first, second = answer["days"]
    assert first == {
        "provider": "anthropic",
        "day": "2026-09-07",
        "provider_input": 2_000_000,
        "recorded_input": 500_000,
        "coverage": 0.25,
        "recorded_cost": 1.5,
        "computed_cost": 6,
        "unpriced_input": 0,
        "billed_cost": 2.75,
        "billed_other": 0.4,
        "difference": 0.25,
    }
    assert (second["billed_cost"], second["difference"], second["coverage"]) == (None, None, 0)
    [whole] = answer["providers"]
    assert (whole["computed_cost"], whole["difference"]) == (9, 0.25)
    assert api.get("/v1/reconciliation", provider="openai")["days"] == []


def test_a_bad_bucket_is_refused_alone(api):
    bad = [bucket(9, hours=0), bucket(9, hours=24), bucket(9, {"billed": "NaN"}), {"lines": 1}]
    receipt = api.send("buckets", msgspec.json.encode([*bad, bucket(9, line())]))
    assert (receipt.accepted, [row.index for row in receipt.rejected]) == (1, [0, 1, 2, 3])
