"""Gives a bucket's line a template and a scope, which providers know nothing of."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from prefixwatch.core.bucket import Line, Provider
from prefixwatch.core.record import MAX_NAME_LENGTH, UNLABELLED

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


class UsageLabel(BaseModel):
    """A `[[usage_labels]]` setting: the template or scope of the usage that it matches."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    provider: Provider | None = None
    api_key: str = "*"
    workspace: str = Field("*", validation_alias=AliasChoices("workspace", "project"))
    model: str = "*"
    template: Name | None = None
    scope: Name | None = None

    @model_validator(mode="after")
    def _sets_something(self) -> "UsageLabel":
        if not (self.template or self.scope):
            raise ValueError("give a template or a scope")
        return self

    def covers(self, provider: str, line: Line) -> bool:
        pairs = (
            (line.api_key or "", self.api_key),
            (line.workspace or "default", self.workspace),
            (line.model or "", self.model),
        )
        return self.provider in (None, provider) and all(
            value == pattern or fnmatchcase(value.lower(), pattern.lower())
            for value, pattern in pairs
        )


def template_and_scope(labels: Sequence[UsageLabel], provider: str, line: Line) -> tuple[str, str]:
    """The first setting that gives each wins. A workspace's scope is spelled as the hooks do."""
    matching = [label for label in labels if label.covers(provider, line)]
    templates = (label.template for label in matching if label.template)
    scopes = (label.scope for label in matching if label.scope)
    return (
        next(templates, f"{UNLABELLED}/{line.model or provider}"),
        next(scopes, f"api.{provider}.com/{line.workspace or 'default'}"),
    )
