"""The alert rules, in words."""

from prefixwatch.dashboard.wording import sentence

TITLES = {
    "hit_rate": "Low hit rate",
    "hit_rate_fall": "Fall in hit rate",
    "prefix_stability": "Unstable prefix",
    "static_stability": "Unstable tools or system",
    "wasted_writes": "Wasted writes",
    "cost_per_success": "Rise in cost per success",
    "fix_success": "Fixes lower success",
    "source_silent": "Silent source",
}


def rule_title(rule: str | None) -> str:
    return TITLES.get(rule, sentence(rule)) if rule else "Every rule"
