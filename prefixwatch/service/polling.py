"""Connects the pollers to the settings, the environment and the store."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import httpx

from prefixwatch.collector.polls.admin_api import AdminApi, Pause, PollError
from prefixwatch.collector.polls.engines import scrape, since
from prefixwatch.collector.polls.pulling import VENDORS, Pull
from prefixwatch.collector.polls.status import note_poll
from prefixwatch.collector.polls.vendor import Vendor
from prefixwatch.core.clock import DAY, SECOND
from prefixwatch.service.own_store import OwnStore
from prefixwatch.service.parts import Service
from prefixwatch.service.settings import Settings
from prefixwatch.service.settings.polls import Polls, Replica
from prefixwatch.store.engines import Sample, add_samples, latest_samples
from prefixwatch.store.tables.engines import engine_samples

_SCRAPES_AT_ONCE = 16
_SCRAPE_SECONDS = 5


def admin_key(settings: Settings, vendor: Vendor) -> str:
    return settings.environment.get(vendor.key_variable, "").strip()


def polled_vendors(settings: Settings) -> list[Vendor]:
    is_on = settings[Polls].poll_usage
    return [vendor for vendor in VENDORS.values() if is_on and admin_key(settings, vendor)]


def admin_api(settings: Settings, vendor: Vendor, pause: Pause = time.sleep) -> AdminApi:
    url = getattr(settings[Polls], f"{vendor.name}_admin_url")
    return AdminApi(vendor, admin_key(settings, vendor), str(url), pause)


@dataclass
class UsagePoll:
    """One provider's scheduled poll."""

    service: Service
    vendor: Vendor
    pause: Pause = time.sleep
    _not_before: float = 0

    def run(self) -> None:
        service, now = self.service, self.service.clock()
        if now < self._not_before:
            return
        failure = None
        try:
            with closing(admin_api(service.settings, self.vendor, self.pause)) as api:
                backfill = service.settings[Polls].usage_backfill_days * DAY
                Pull(api, OwnStore(service), now).run(now - backfill)
        except PollError as error:
            failure = error
            self._not_before = service.clock() + min(error.retry_after * SECOND, DAY)
        note_poll(service.store.state, self.vendor.name, now, failure)


def scrape_engines(service: Service, client: httpx.Client) -> None:
    """A replica that fails holds up no other. Its counters tell later what was missed."""
    replicas, now = service.settings[Polls].engines, service.clock()

    def read(replica: Replica) -> list[Sample] | PollError:
        key = service.settings.environment.get(replica.key_variable or "", "").strip()
        headers = {"authorization": f"Bearer {key}"} if key else {}
        try:
            return scrape(client, replica.label, replica.metrics_url, headers, now)
        except PollError as error:
            return error

    with ThreadPoolExecutor(_SCRAPES_AT_ONCE) as threads:
        results = list(threads.map(read, replicas))
    samples = [sample for each in results if isinstance(each, list) for sample in each]
    database = service.store.records
    latest = latest_samples(database, engine_samples.c.time > now - DAY)
    if any((sample.replica, sample.model) not in latest for sample in samples):
        latest = latest_samples(database, engine_samples.c.time > 0)
    add_samples(database, [since(latest.get((s.replica, s.model)), s) for s in samples])
    for replica, result in zip(replicas, results, strict=True):
        error = result if isinstance(result, PollError) else None
        note_poll(service.store.state, f"engine {replica.label}", now, error)


def engine_client() -> httpx.Client:
    """Engines are on the user's own network, so no proxy is used."""
    return httpx.Client(timeout=_SCRAPE_SECONDS, trust_env=False)
