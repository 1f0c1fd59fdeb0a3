import anthropic
import pytest
import redis

import prefixwatch
from tests.support.loopback import loopback
from tests.support.redis import redis_server
from tests.support.sdks import CLAUDE, reply_to, said
from tests.support.watching import exported


@pytest.fixture(autouse=True)
def records(monkeypatch):
    with exported(monkeypatch) as rows:
        yield rows


@pytest.fixture(scope="session")
def redis_url():
    with redis_server() as url:
        yield url


@pytest.fixture(params=["memory", "redis"])
def store(request):
    """The arguments that choose an empty store."""
    if request.param == "memory":
        return {}
    url = request.getfixturevalue("redis_url")
    with redis.Redis.from_url(url) as client:
        client.flushall()
    return {"redis": url}


class Provider:
    """Numbers its answers, so that a test can tell which call each one came from."""

    def __init__(self):
        self.answer = lambda request: reply_to(request, str(len(self.received)))

    def client(self, cache, kind=anthropic.Anthropic, key="dummy"):
        client = kind(base_url=self.url, api_key=key, max_retries=0)
        return prefixwatch.optimize(client, responses=cache)

    @staticmethod
    def create(client, question="Hi", **fields):
        request = {"model": CLAUDE, "max_tokens": 9, "messages": said(question)}
        return client.messages.create(**request | fields)

    def ask(self, client, question="Hi", **fields):
        return int(self.create(client, question, **fields).content[0].text)


@pytest.fixture
def provider():
    numbering = Provider()
    with loopback(lambda request: numbering.answer(request)) as server:
        numbering.url, numbering.received = server
        yield numbering
