"""Simulated: hit rates with the fixes, beside hand tuning, LiteLLM's markers and cacheguardian.

Each contender's requests go through a real SDK to the simulated provider.
"""

import asyncio
import copy
import logging
import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import prefixwatch
from tests.support.loopback import OFFLINE
from tests.support.optimized import simulated_host
from tests.support.watching import exported
from tests.support.workloads import agent, tau_bench


def through_litellm(host, calls):
    import litellm

    points = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]

    async def play():
        for host.seconds, body in calls:
            await litellm.anthropic.messages.acreate(
                **copy.deepcopy(body) | {"model": f"anthropic/{body['model']}"},
                api_base=host.url,
                api_key="dummy",
                cache_control_injection_points=points,
            )

    asyncio.run(play())
    return host.bill


def through_cacheguardian(host, calls):
    import cacheguardian

    client = cacheguardian.wrap(host.client(), log_level="CRITICAL")
    return host.play(client, ((time, copy.deepcopy(body)) for time, body in calls))


CONTENDERS = {
    "as written": lambda host, calls: host.play(host.client(), calls),
    "LiteLLM's markers": through_litellm,
    "cacheguardian": through_cacheguardian,
    "optimize": lambda host, calls: host.play(prefixwatch.optimize(host.client()), calls),
    "optimize, relocate": lambda host, calls: host.play(
        prefixwatch.optimize(host.client(), relocate=True), calls
    ),
}


def played(contender, calls):
    with (
        pytest.MonkeyPatch.context() as patch,
        TemporaryDirectory() as data,
        exported(patch),
        simulated_host(patch) as host,
    ):
        patch.setenv("PREFIXWATCH_DATA", data)
        return contender(host, calls)


def main():
    os.environ.update(OFFLINE)
    logging.getLogger("prefixwatch").setLevel(logging.ERROR)
    workloads = {
        "agent": partial(agent, marked=False),
        "tau-bench": partial(tau_bench, Path(os.environ["PREFIXWATCH_TEST_DATA"])),
    }
    print(f"{'Hit rate (input cost)':22}" + "".join(f"{name:>18}" for name in workloads))
    for name in (*CONTENDERS, "tuned by hand"):
        contender = CONTENDERS.get(name, CONTENDERS["as written"])
        bills = [
            played(contender, make(tuned=name not in CONTENDERS)) for make in workloads.values()
        ]
        cells = (f"{bill.hit_rate:10.1%} ({bill['cost'] / bill['input']:.2f}x)" for bill in bills)
        print(f"{name:22}{''.join(cells)}")
