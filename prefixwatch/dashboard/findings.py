"""Findings, in brief for the overview and in full for a template."""

from prefixwatch.dashboard.wording import sentence


def cause_title(cause: str) -> str:
    return sentence(cause)
