"""Settings, from `PREFIXWATCH_*` variables and then from `prefixwatch.toml`.

Each module here defines the `Section` of one subject. All sections read the same file.
"""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from prefixwatch.core.discovery import modules_of

FILE_NAME = "prefixwatch.toml"


class SettingsError(Exception):
    """The message names the setting and never shows its value, which may be a secret."""


class Section(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PREFIXWATCH_", env_ignore_empty=True, frozen=True)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


S = TypeVar("S", bound=Section)


class Settings:
    """All sections, checked at once: `settings[General].data`."""

    def __init__(self, values: Mapping[str, Any], *, environment: bool = True) -> None:
        """`values` are laid out as in the file."""
        self.environment: Mapping[str, str] = os.environ if environment else {}
        """For the secrets that are never kept in a file."""
        modules_of(__name__)
        kinds = Section.__subclasses__()
        known = [name for kind in kinds for name in kind.model_fields]
        for name in values.keys() - set(known):
            hint = "".join(f"; did you mean `{n}`?" for n in get_close_matches(name, known, 1))
            raise SettingsError(f"{FILE_NAME} has an unknown setting `{name}`{hint}")
        self._sections = {kind: _read(kind, values, environment) for kind in kinds}

    def __getitem__(self, kind: type[S]) -> S:
        section = self._sections[kind]
        assert isinstance(section, kind)
        return section


def load_settings() -> Settings:
    """The file is `PREFIXWATCH_CONFIG`, or else `prefixwatch.toml` in the working folder."""
    named = os.environ.get("PREFIXWATCH_CONFIG")
    path = Path(named or FILE_NAME)
    try:
        return Settings(
            tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
        )
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _read(kind: type[S], values: Mapping[str, Any], environment: bool) -> S:
    own = {name: value for name, value in values.items() if name in kind.model_fields}
    if not environment:
        own["_env_prefix"] = "="  # No variable's name can start with this.
    try:
        return kind(**own)
    except ValidationError as error:
        problems = (f"`{'.'.join(map(str, e['loc']))}`: {e['msg']}" for e in error.errors())
        text = "bad setting " + "; ".join(problems)
        raise SettingsError(text.replace(" ``", "").replace("Value error, ", "")) from None
    except ValueError as error:
        raise SettingsError(str(error)) from None
