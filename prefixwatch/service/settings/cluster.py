"""The databases that replicas share. Without them, the data folder is the store."""

from typing import Annotated, Self

from pydantic import SecretStr, StringConstraints, model_validator

from prefixwatch.service.settings import Section


class Cluster(Section):
    clickhouse_url: SecretStr | None = None
    postgres_url: SecretStr | None = None
    clickhouse_cluster: Annotated[str, StringConstraints(pattern=r"^[\w{}.-]+$")] | None = None

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if (self.clickhouse_url is None) != (self.postgres_url is None):
            raise ValueError("set both clickhouse_url and postgres_url, or neither")
        return self

    def target(self) -> tuple[str, str, str | None] | None:
        """The arguments of `open_cluster`."""
        if self.clickhouse_url is None or self.postgres_url is None:
            return None
        urls = self.clickhouse_url.get_secret_value(), self.postgres_url.get_secret_value()
        return *urls, self.clickhouse_cluster
