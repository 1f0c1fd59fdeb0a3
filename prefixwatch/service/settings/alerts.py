"""When alerts fire, and where they and reports go."""

from typing import TYPE_CHECKING, Annotated, Any, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    model_validator,
)
from pydantic_settings import NoDecode

from prefixwatch.alerts.policy import Override, Policy
from prefixwatch.service.settings import Section

if TYPE_CHECKING:
    from prefixwatch.alerts.channels.channel import Channel

NO_CHANNEL = (
    "no channel is set up: set PREFIXWATCH_SLACK_URL, PREFIXWATCH_WEBHOOK_URL, or "
    "PREFIXWATCH_SMTP_URL and PREFIXWATCH_EMAIL_TO. A running service must be restarted with it."
)


def _checked_url(url: str, *schemes: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:  # Its text can quote a part of the secret.
        is_sound = False
    if not is_sound or not url.isprintable():
        raise ValueError(f"must be a URL that starts with {schemes[0]}:// or {schemes[1]}://")
    return url


def _secret_url(*schemes: str) -> AfterValidator:
    return AfterValidator(lambda url: SecretStr(_checked_url(url.get_secret_value(), *schemes)))


def _checked_secret(secret: SecretStr) -> SecretStr:
    from prefixwatch.alerts.channels.webhook import signing_keys

    signing_keys(secret.get_secret_value())
    return secret


def _listed(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


WebUrl = Annotated[SecretStr, _secret_url("https", "http")]
Address = Annotated[str, Field(pattern=r"^[^\r\n@]+@[^\r\n@]+$")]
PublicUrl = Annotated[str, AfterValidator(lambda url: _checked_url(url, "https", "http"))]


class Destination(BaseModel):
    """One `[channels.NAME]` table. The same settings at the top level make the usual channels."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    slack_url: WebUrl | None = None
    webhook_url: WebUrl | None = None
    webhook_secret: Annotated[SecretStr, AfterValidator(_checked_secret)] | None = None
    email_to: Annotated[tuple[Address, ...], NoDecode, BeforeValidator(_listed)] = ()

    def kinds(self) -> list[str]:
        given = {"slack": self.slack_url, "webhook": self.webhook_url, "email": self.email_to}
        return [kind for kind, value in given.items() if value]


class Alerts(Destination, Section):
    model_config = Section.model_config

    smtp_url: Annotated[SecretStr, _secret_url("smtp", "smtps")] | None = None
    email_from: Address = "Prefixwatch <prefixwatch@localhost>"
    channels: dict[str, Destination] = {}
    alerts: tuple[Override, ...] = ()
    report_channels: tuple[str, ...] | None = None
    alert_interval: Annotated[float, Field(gt=0, le=3600)] = 30
    timezone: ZoneInfo = ZoneInfo("UTC")
    """For the times in messages, and the days of reports."""
    public_url: PublicUrl | None = None
    """Where people reach the service, for the links in messages."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for name, destination in self.channels.items():
            if len(destination.kinds()) != 1:
                raise ValueError(f"[channels.{name}] needs one of slack_url, webhook_url, email_to")
            if name in self.kinds():
                raise ValueError(f"[channels.{name}] has the name of the usual {name} channel")
        destinations: list[Destination] = [self, *self.channels.values()]
        if not self.smtp_url and any(each.email_to for each in destinations):
            raise ValueError("email_to needs smtp_url")
        known = [*self.kinds(), *self.channels]
        routes = [("[[alerts]]", override.channels) for override in self.alerts]
        for setting, names in (*routes, ("report_channels", self.report_channels)):
            for name in set(names or ()) - set(known):
                raise ValueError(f"{setting} names the channel {name!r}, which is not set up")
        return self

    def policy(self) -> Policy:
        return Policy(self.alerts, self.alert_interval)

    def link_base(self, listening_at: str | None) -> str | None:
        return (self.public_url or listening_at or "").rstrip("/") or None

    def usual_channels(self) -> dict[str, "Channel"]:
        """Those that get whatever is not routed elsewhere: `slack`, `webhook` and `email`."""
        return {kind: self._channel(kind, self) for kind in self.kinds()}

    def all_channels(self) -> dict[str, "Channel"]:
        named = {name: self._channel(to.kinds()[0], to) for name, to in self.channels.items()}
        return self.usual_channels() | named

    def channels_for_reports(self) -> dict[str, "Channel"]:
        channels = self.all_channels()
        names = self.kinds() if self.report_channels is None else self.report_channels
        return {name: channels[name] for name in names}

    def _channel(self, kind: str, to: Destination) -> "Channel":
        from prefixwatch.alerts.channels.mail import Mail
        from prefixwatch.alerts.channels.slack import Slack
        from prefixwatch.alerts.channels.webhook import Webhook, signing_keys

        if kind == "slack":
            return Slack(_revealed(to.slack_url))
        if kind == "webhook":
            return Webhook(_revealed(to.webhook_url), signing_keys(_revealed(to.webhook_secret)))
        return Mail(_revealed(self.smtp_url), self.email_from, to.email_to)


def _revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
