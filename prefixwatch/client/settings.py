"""The client's settings, from the environment or else from `prefixwatch.toml`."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefixwatch.client.guard import Guard
from prefixwatch.client.labels import as_name

DEFAULT_URL = "http://127.0.0.1:8640"


@dataclass(frozen=True, slots=True)
class ClientSettings:
    url: str = DEFAULT_URL
    token: str | None = field(default=None, repr=False)
    hash_key: str | None = field(default=None, repr=False)
    scope: str | None = None
    spool: str | None = None
    disabled: bool = False

    @property
    def secret(self) -> str | None:
        """What fingerprints are keyed with."""
        return self.hash_key or self.token


def read_settings() -> ClientSettings:
    file: dict[str, Any] = {}
    path = Path(os.environ.get("PREFIXWATCH_CONFIG") or "prefixwatch.toml")
    with Guard(f"reading {path}"):
        if path.is_file():
            file = tomllib.loads(path.read_text(encoding="utf-8-sig"))

    def value(name: str) -> str | None:
        found = os.environ.get(f"PREFIXWATCH_{name.upper()}") or file.get(name) or ""
        return str(found).strip() or None

    data = os.environ.get("PREFIXWATCH_DATA")
    spool = value("spool") or (data and f"{data}/spool")
    return ClientSettings(
        url=(value("url") or DEFAULT_URL).rstrip("/"),
        token=value("token"),
        hash_key=value("hash_key"),
        scope=as_name(value("scope")),
        spool=str(Path(spool).expanduser().absolute()) if spool else None,
        disabled=(value("disabled") or "").lower() in ("1", "true", "yes", "on"),
    )
