"""When tokens are needed, and those that come from the environment."""

from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from prefixwatch.service.settings import Section

Token = Annotated[SecretStr, Field(min_length=16)]


class Access(Section):
    require_tokens: bool = False
    """On loopback too, as behind a proxy. Any other address always needs them."""
    admin_token: Token | None = None
    read_token: Token | None = None
    ingest_token: Token | None = None

    @field_validator("admin_token", "read_token", "ingest_token", mode="before")
    @classmethod
    def _strip(cls, token: object) -> object:
        # A secret that was made from a file often ends in a newline.
        return token.strip() if isinstance(token, str) else token
