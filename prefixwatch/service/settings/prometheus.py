"""How much `/metrics` shows."""

from typing import Annotated

from pydantic import Field

from prefixwatch.service.settings import Section


class Prometheus(Section):
    metrics_max_pairs: Annotated[int, Field(ge=0, le=10_000)] = 200
    """How many pairs of a template and a model get their own series."""
