"""What is polled: the providers' usage APIs, and self-hosted engines."""

from prefixwatch.analytics.buckets.naming import UsageLabel
from prefixwatch.service.settings import Section


class Polls(Section):
    usage_labels: tuple[UsageLabel, ...] = ()
