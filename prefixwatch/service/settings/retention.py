"""How long records are kept."""

import re

from pydantic import field_validator

from prefixwatch.service.settings import Section


class Retention(Section):
    retention: str | None = None
    """Days or weeks, such as `90d`. Without it nothing is deleted."""

    @field_validator("retention")
    @classmethod
    def _whole_days(cls, period: str | None) -> str | None:
        # `6m` would be six minutes, from someone who meant months.
        if period is not None and not re.fullmatch(r"[1-9][0-9]{0,4}[dw]", period):
            raise ValueError("give days or weeks, such as 90d or 26w")
        return period
