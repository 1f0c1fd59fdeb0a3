"""Makes the plan that lets a new process start with what others had to learn."""

from collections import defaultdict
from dataclasses import replace

import msgspec
from sqlalchemy import select

from prefixwatch.analytics.findings import findings
from prefixwatch.analytics.fixes.advice import advice_for
from prefixwatch.analytics.fixes.results import fix_results
from prefixwatch.analytics.prices import Prices
from prefixwatch.analytics.selection import Selection
from prefixwatch.analytics.whatif.window import latest_calls
from prefixwatch.core.clock import DAY, HOUR
from prefixwatch.core.fingerprint import unpack
from prefixwatch.core.plan import REWRITES, Plan
from prefixwatch.core.record import UNLABELLED
from prefixwatch.core.rules import rules_for
from prefixwatch.store.database import Database
from prefixwatch.store.facts import Fact
from prefixwatch.store.functions import between, exact_sum
from prefixwatch.store.tables.verdicts import hourly

_MEMORY = 14 * DAY
_TEMPLATES = 100
_CALLS = 60
_FEWEST_CALLS = 3
_KINDS_OF_CALL = 3


def plan_for(database: Database, prices: Prices, now: int) -> Plan:
    since = now - _MEMORY
    lately = Selection(since - since % HOUR)
    causes = defaultdict(set)
    for finding in findings(database, lately, now):
        causes[finding.template].add(finding.cause)
    losing = {
        result.template: frozenset(result.fixes)
        for result in fix_results(database, lately)
        if result.fix_saved_interval and result.fix_saved_interval[1] < 0
    }
    advice = []
    for template, calls in _as_written(database, lately).items():
        prompts = [unpack(call.fingerprint or b"") for call in calls]
        kept = [n for n, prompt in enumerate(prompts) if prompt.key == prompts[-1].key]
        if len(kept) >= _FEWEST_CALLS:
            last = calls[-1]
            rates = prices.rates(last.provider, last.model, now, last.input)
            known = [prompts[n] for n in kept], [calls[n].time for n in kept], causes[template]
            found = advice_for(template, *known, rules_for(last.model), rates)
            advice.append(
                msgspec.structs.replace(found, withdrawn=losing.get(template, frozenset()))
            )
    return Plan(tuple(advice))


def _as_written(database: Database, lately: Selection) -> dict[str, list[Fact]]:
    """The latest calls that no fix rewrote, of the templates whose input is worth most."""
    column, worth = hourly.c, exact_sum(hourly.c.plain_cost + hourly.c.reported_input)
    query = (
        select(column.template, column.fixes)
        .where(between(hourly, lately.since, lately.until), lately.matches(hourly))
        .where(column.compared > 0, ~column.template.like(f"{UNLABELLED}/%"))
        .group_by(column.template, column.fixes)
        .order_by(worth.desc(), column.template, column.fixes)
    )
    kinds = defaultdict(list)
    for template, fixes in database.rows(query):
        if REWRITES.isdisjoint(msgspec.json.decode(fixes or "[]")):
            kinds[template].append(fixes)
    found = {}
    for template in list(kinds)[:_TEMPLATES]:
        calls = []
        for fixes in kinds[template][:_KINDS_OF_CALL]:
            chosen = replace(lately, labels={"template": template, "fixes": fixes})
            calls += latest_calls(database, chosen, _CALLS).calls
        calls.sort(key=lambda call: call.time)
        found[template] = [call for call in calls if call.fingerprint][-_CALLS:]
    return found
