"""When reports are sent, and what is in them. Their time zone and channels are in `alerts`."""

from typing import Annotated

from pydantic import AfterValidator

from prefixwatch.alerts.report.schedule import parse_schedule
from prefixwatch.service.settings import Section


def _checked(schedule: str) -> str:
    parse_schedule(schedule)
    return schedule


class Reports(Section):
    report_schedule: Annotated[str, AfterValidator(_checked)] = "Monday 09:00"
    report_monthly: bool = False
    report_split: str | None = None
