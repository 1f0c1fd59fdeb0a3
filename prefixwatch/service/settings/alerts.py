"""Where alerts go, and how often they are judged."""

from pydantic import PositiveFloat, SecretStr

from prefixwatch.service.settings import Section


class Alerts(Section):
    slack_url: SecretStr | None = None
    webhook_url: SecretStr | None = None
    alert_interval: PositiveFloat = 30
