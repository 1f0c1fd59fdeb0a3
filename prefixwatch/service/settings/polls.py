"""What is polled: the providers' usage APIs, and self-hosted engines."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    model_validator,
)

from prefixwatch.analytics.buckets.naming import Name, UsageLabel
from prefixwatch.service.settings import Section

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _keeps_a_secret(url: HttpUrl) -> HttpUrl:
    if url.scheme != "https" and urlsplit(str(url)).hostname not in _LOOPBACK:
        raise ValueError("must start with https://, since the admin key is sent there")
    return url


AdminUrl = Annotated[HttpUrl, AfterValidator(_keeps_a_secret)]


class Replica(BaseModel):
    """An entry of `engines`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    url: HttpUrl
    name: Name | None = None
    key_variable: str | None = None
    """The environment variable that holds its API key."""

    @property
    def label(self) -> str:
        return self.name or f"{self.url.host}:{self.url.port}"

    @property
    def metrics_url(self) -> str:
        parts = urlsplit(str(self.url))
        is_root = parts.path.strip("/") in ("", "v1")
        return (parts._replace(path="/metrics") if is_root else parts).geturl()


def _url_or_table(entry: Any) -> Any:
    return {"url": entry} if isinstance(entry, str) else entry


class Polls(Section):
    usage_labels: tuple[UsageLabel, ...] = ()
    poll_usage: bool = True
    usage_interval: float = Field(300, ge=1)
    usage_backfill_days: int = Field(30, ge=1, le=2000)
    # Not the SDKs' base URLs: those often name a gateway, which must not see an admin key.
    anthropic_admin_url: AdminUrl = HttpUrl("https://api.anthropic.com")
    openai_admin_url: AdminUrl = HttpUrl("https://api.openai.com")
    engines: tuple[Annotated[Replica, BeforeValidator(_url_or_table)], ...] = ()
    engine_interval: float = Field(30, ge=1)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({replica.label for replica in self.engines}) < len(self.engines):
            raise ValueError("two `engines` have the same name, or host and port: name them")
        return self
