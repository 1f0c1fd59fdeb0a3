"""The service's own health: intake, analysis, alerts and deliveries."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import select

from prefixwatch.alerts.outbox import channel_health
from prefixwatch.alerts.storage import open_alerts
from prefixwatch.core.clock import SECOND
from prefixwatch.service.parts import Service
from prefixwatch.service.settings.alerts import Alerts
from prefixwatch.store import Store
from prefixwatch.store.cursors import read_cursors, write_cursors
from prefixwatch.store.tables.facts import arrivals

_CURSOR = "metrics/awaited"


def health_metrics(service: Service) -> Iterator[Metric]:
    rows = CounterMetricFamily(
        "prefixwatch_ingested_rows", "Rows sent to this process.", labels=["result"]
    )
    tally = service.intake.tally
    rows.add_metric(["accepted"], tally.accepted)
    rows.add_metric(["duplicate"], tally.duplicates)
    rows.add_metric(["rejected"], tally.rejected)
    yield rows
    yield GaugeMetricFamily(
        "prefixwatch_pending_records",
        "Stored records that await analysis.",
        service.analyst.pending_records(),
    )
    yield GaugeMetricFamily(
        "prefixwatch_analysis_lag_seconds",
        "How long a batch that an earlier scrape saw has awaited analysis.",
        _lag(service.store, service.clock()) / SECOND,
    )
    yield _firing(service.store)
    yield from _deliveries(service)


def _lag(store: Store, now: int) -> int:
    """Batches carry their calls' times and not their own, so one is followed between scrapes."""
    stored = read_cursors(store.state, [_CURSOR]).get(_CURSOR, "0 0")
    batch, seen = map(int, stored.split())
    waiting = select(arrivals.c.id).order_by(arrivals.c.time.desc()).limit(1)
    if seen and store.records.rows(waiting.where(arrivals.c.id == batch)):
        return max(now - seen, 0)
    for (batch,) in store.records.rows(waiting):
        write_cursors(store.state, {_CURSOR: f"{batch} {now}"})
    return 0


def _firing(store: Store) -> Metric:
    family = GaugeMetricFamily("prefixwatch_alerts_firing", "Unresolved alerts.", labels=["rule"])
    for rule, count in Counter(alert.rule for alert in open_alerts(store.state)).items():
        family.add_metric([rule], count)
    return family


def _deliveries(service: Service) -> Iterator[Metric]:
    messages = GaugeMetricFamily(
        "prefixwatch_deliveries", "Messages in the outbox.", labels=["channel", "state"]
    )
    failing = GaugeMetricFamily(
        "prefixwatch_channel_failing", "1 if the latest attempt failed.", labels=["channel"]
    )
    for channel in channel_health(service.store.state, service.settings[Alerts].all_channels()):
        failing.add_metric([channel["name"]], channel["error"] is not None)
        for state in ("pending", "sent", "failed"):
            messages.add_metric([channel["name"], state], channel[state])
    yield from (messages, failing)
