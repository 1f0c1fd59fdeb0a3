import pytest

import prefixwatch
from prefixwatch.client.call import Layer
from prefixwatch.client.watching import attach, attach_all
from tests.support.loopback import Answer, loopback
from tests.support.sdks import WAYS, reply_to

pytestmark = pytest.mark.parametrize("way", WAYS, ids=str)


class Marking(Layer):
    def __init__(self):
        self.answers = []

    def before(self, call):
        call.rewritten = call.body | {"marked": True}
        call.extra_headers["x-marked"] = "yes"
        call.fixes = ("mark",)

    def refused(self, call, answer):
        return answer.status == 400 and b"marked" in answer.body

    def after(self, call, answer):
        self.answers.append(answer and call.read(answer))


class Remembering(Layer):
    def __init__(self):
        self.answers = {}

    def before(self, call):
        call.served_by = "exact"
        return self.answers.get(call.credential)

    def after(self, call, answer):
        assert answer.complete
        self.answers[call.credential] = answer


def test_a_layer_rewrites_the_request_and_sees_the_reply(way, records):
    layer = Marking()
    with loopback(reply_to) as provider:
        way.ask(provider.url, lambda c: prefixwatch.watch(attach(prefixwatch.watch(c), [layer])))
    [request] = provider.received
    assert request.json()["marked"] and request.headers["x-marked"] == "yes"
    assert [reply.usage.cache_read for reply in layer.answers] == [2000]
    assert [row["fixes"] for row in records()] == [["mark"]]


def test_a_refused_rewrite_is_sent_again_as_it_was(way, records):
    def strict(request):
        if "marked" in request.json():
            return Answer({"error": {"message": "marked?"}, "message": "marked?"}, 400)
        return reply_to(request)

    with loopback(strict) as provider:
        attach_all([Marking()])
        way.ask(provider.url)
    assert ["x-marked" in request.headers for request in provider.received] == [True, False]
    assert [row.get("fixes") for row in records()] == [None]


def test_a_layer_answers_in_place_of_the_provider(way, records):
    layers = [Remembering(), Marking()]
    with loopback(reply_to) as provider:
        first, second = (way.ask(provider.url, lambda c: attach(c, layers)) for _ in range(2))
    assert first == second and len(provider.received) == 1
    assert [(row.get("served_by"), row["cache_read"]) for row in records()] == [
        (None, 2000),
        ("exact", 2000),
    ]


def test_the_work_of_a_layer_that_fails_is_undone(way, records):
    class Failing(Marking):
        def before(self, call):
            super().before(call)
            raise KeyError

    with loopback(reply_to) as provider:
        way.ask(provider.url, lambda client: attach(client, [Failing()]))
    assert "marked" not in provider.received[0].json() and len(records()) == 1
    assert isinstance(records.swallowed.pop(), KeyError)
