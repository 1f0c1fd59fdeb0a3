"""Where the data is, how the service is reached, and what tokens cost."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from prefixwatch.analytics.prices import OwnRate
from prefixwatch.service.settings import Section


class General(Section):
    data: Path = Field(default=Path("~/.prefixwatch"), validate_default=True)
    url: str | None = None
    token: SecretStr | None = None
    hash_key: SecretStr | None = None
    prices: tuple[OwnRate, ...] = ()

    @field_validator("data")
    @classmethod
    def _expand(cls, folder: Path) -> Path:
        return folder.expanduser()

    def fingerprint_secret(self) -> str | None:
        secret = self.hash_key or self.token
        return secret.get_secret_value() if secret else None
