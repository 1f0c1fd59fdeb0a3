"""Two processes that ask the same questions, in varied case and spacing, through one Redis."""

import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor

import anthropic

import prefixwatch
from tests.support.loopback import loopback
from tests.support.sdks import CLAUDE, reply_to, said


def ask_from_two_processes(redis_url, questions, requests):
    """Gives the number of calls that reached the provider."""

    def echo(request):
        [message] = request.json()["messages"]
        return reply_to(request, "".join(filter(str.isdigit, str(message["content"]))))

    spawn = multiprocessing.get_context("spawn")
    with loopback(echo) as provider, ProcessPoolExecutor(2, spawn) as processes:
        given = (provider.url, redis_url, questions, requests // 2)
        for process in [processes.submit(_ask, seed, *given) for seed in (1, 2)]:
            process.result()
    return len(provider.received)


def _ask(seed, provider_url, redis_url, questions, requests):
    client = prefixwatch.optimize(
        anthropic.Anthropic(base_url=provider_url, api_key="dummy"),
        responses=prefixwatch.ResponseCache("normalized", redis=redis_url),
    )
    chance = random.Random(seed)
    # Both take the questions in the same order, so that they often race for one.
    for number in (n % questions for n in range(requests)):
        case = chance.choice([str.lower, str.upper, str.title])
        text = chance.choice([" ", "  ", "\n"]).join(["Where", "is", "order", f"{number}?", ""])
        reply = client.messages.create(model=CLAUDE, max_tokens=9, messages=said(case(text)))
        assert reply.content[0].text == str(number)
