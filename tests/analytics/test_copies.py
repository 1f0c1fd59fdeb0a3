import pytest

from tests.support.records import record, send, total


def test_copies_keep_the_earliest_time_largest_output_and_richest_fields(api):
    send(api, [record(5, id="a", output=90, cache_read=None, uncached=2010, task="t")])
    total(api)
    send(api, [record(0, id="a", output=3, cache_read=2000, template="support")])
    [call] = api.get("/v1/records")["records"]
    assert call["time"] == "2026-09-07T09:00:00Z"
    assert (call["uncached"], call["cache_read"], call["output"]) == (10, 2000, 90)
    assert (call["template"], call["task"]) == ("support", "t")


@pytest.mark.parametrize(
    ("second", "requests"),
    [
        (record(3600, id="a"), 1),
        (record(3601, id="a"), 2),
        (record(600, id="b", source="proxy", response_id="r"), 1),
        (record(601, id="b", source="proxy", response_id="r"), 2),
        (record(1, id="b", source="proxy", response_id="r", uncached=11), 2),
        (record(0, id="b", source="hook", response_id="r"), 2),
    ],
)
def test_what_counts_as_the_same_call(api, second, requests):
    for row in (record(0, id="a", source="hook", response_id="r"), second):
        send(api, [row])
        counted = total(api)["requests"]
    assert counted == requests


def test_two_calls_seen_by_two_sources_count_twice_though_the_server_repeats_ids(api):
    sources = ("hook", "proxy")
    send(api, [record(n, id=f"{s}{n}", source=s, response_id="r") for s in sources for n in (0, 1)])
    assert total(api)["requests"] == 2
