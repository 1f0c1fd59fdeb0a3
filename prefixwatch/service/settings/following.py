"""The folders that the service keeps importing."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import field_validator
from pydantic_settings import NoDecode

from prefixwatch.service.settings import Section


class Following(Section):
    follow: Annotated[tuple[Path, ...], NoDecode] = ()
    """In the environment, separated as in PATH."""

    @field_validator("follow", mode="before")
    @classmethod
    def _split(cls, given: object) -> object:
        return list(filter(None, given.split(os.pathsep))) if isinstance(given, str) else given

    @field_validator("follow")
    @classmethod
    def _expand(cls, folders: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(folder.expanduser() for folder in folders)
