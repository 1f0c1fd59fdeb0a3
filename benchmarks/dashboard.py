"""How long each page takes to draw in Chromium, over 500 templates.

`PREFIXWATCH_BENCH_RECORDS` sets the size, 10 million by default. `PREFIXWATCH_BENCH_KEEP` names a
data folder to use again; it is filled if it is empty.
"""

import os
import statistics
import time
from itertools import count
from tempfile import TemporaryDirectory

import httpx

from benchmarks.traffic import batches
from tests.support.browser import PAGES, Visitor, chromium
from tests.support.processes import served

RUNS = 5
PERIODS = {"7 days": 7 * 24, "30 days": 30 * 24}
VIEWS = {
    **{title: f"{path}?" for title, path in PAGES.items()},
    "Template": "template?template=template-0&",
    "Conversations": "tasks?dearest=conversation&",
}


def main():
    with TemporaryDirectory() as scratch:
        data = os.environ.get("PREFIXWATCH_BENCH_KEEP", scratch)
        with served(dashboard=True, PREFIXWATCH_DATA=data) as service, chromium() as browser:
            print(f"{filled(service.url):,} records. Seconds until the last chart is drawn:")
            visitor = Visitor(browser, service.url)
            print(f"The very first visit, which loads Streamlit: {timed(visitor, ''):.2f}")
            print(f"{'':14}" + "".join(f"{period + ', median (worst)':>26}" for period in PERIODS))
            viewers = count()
            for title, path in VIEWS.items():
                print(f"{title:14}", end="")
                for hours in PERIODS.values():
                    times = []
                    for _ in range(RUNS):
                        # Answers are cached for each viewer, so each run is a new one.
                        bearer = {"Authorization": f"Bearer viewer-{next(viewers)}"}
                        visitor.page.set_extra_http_headers(bearer)
                        times.append(timed(visitor, f"{path}since={hours}h"))
                    print(f"{statistics.median(times):19.2f} ({max(times):.2f})", end="")
                print(flush=True)


def filled(url):
    with httpx.Client(base_url=url, timeout=None, trust_env=False) as client:
        if client.get("/v1/choices").json()["since"] is None:
            size = int(os.environ.get("PREFIXWATCH_BENCH_RECORDS", 10_000_000))
            for usage, outcomes in batches(size):
                client.post("/v1/usage", content=usage).raise_for_status()
                client.post("/v1/tasks", content=outcomes).raise_for_status()
        return client.get("/v1/stats").json()["total"]["requests"]


def timed(visitor, path):
    """From following a link, so loading the page and its scripts is included."""
    visitor.page.goto("about:blank")
    start = time.perf_counter()
    visitor.open(path)
    took = time.perf_counter() - start
    assert visitor.page.locator("[role=alert]").count() == 0
    return took
