"""Compares the scenarios for each template, and recommends the cheapest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.prices import PICODOLLARS, Prices
from prefixwatch.analytics.selection import Selection
from prefixwatch.analytics.whatif.replay import Bill, replay, reported
from prefixwatch.analytics.whatif.scenarios import Scenario, duration, offered, static_blocks
from prefixwatch.analytics.whatif.steps import Step, steps_of
from prefixwatch.analytics.whatif.window import Window, latest_calls, templates_in
from prefixwatch.core.clock import HOUR, MINUTE
from prefixwatch.core.display import percent, plural
from prefixwatch.core.prompt import Kind
from prefixwatch.core.rules import CacheRules
from prefixwatch.core.usage import Json
from prefixwatch.store.database import Database

KEEP_ALIVE = (15 * MINUTE, HOUR)

_WORTH_A_CHANGE = 0.02
"""A smaller share of the cost is within the model's error."""
_TRUSTED = 0.8


@dataclass(frozen=True)
class Question:
    now: int
    limit: int
    """Calls replayed for each template."""
    templates: int
    lifetimes: Sequence[int] = ()
    keep_alive: Sequence[int] = KEEP_ALIVE


def whatif(database: Database, selection: Selection, prices: Prices, question: Question) -> Json:
    names = list(templates_in(database, selection))
    rows: list[Json] = []
    for name in names[: question.templates]:
        own = replace(selection, labels={**selection.labels, "template": name})
        window = latest_calls(database, own, question.limit)
        if window.calls:
            rows.append({"template": name} | compare(window, prices, question))
    rows.sort(key=lambda row: -(row["saving"] or 0))
    return {
        "modelled": True,
        "templates": rows,
        "templates_left_out": len(names[question.templates :]),
    }


def compare(window: Window, prices: Prices, question: Question) -> Json:
    steps = steps_of(window.calls, prices)
    is_priced = any(step.rates for step in steps)
    compared = [step.predicted for step in steps if step.call.cache_read is not None]
    agreement = ratio(sum(compared), len(compared))
    facts = {
        "window": window.described(),
        "basis": basis_of(steps),
        "agreement": agreement,
        "reported": _figures(reported(steps), is_priced) | ({} if compared else {"hit_rate": None}),
    }
    if not compared and facts["basis"] == "counts":
        note = "These calls have neither cache reads nor fingerprints, so they cannot be replayed."
        return facts | {"recommended": None, "saving": None, "scenarios": [], "notes": [note]}
    rules = main_rules(steps)
    bills = _bills(steps, rules, question)
    as_sent = bills[Scenario()]
    # An automatic cache cannot be turned off, and no provider sells a TTL of the user's choosing.
    possible = [s for s in bills if not s.lifetime and (rules.max_markers or s.markers != "none")]
    best = _cheapest({scenario: bills[scenario] for scenario in possible})
    rows = {
        scenario: {
            "name": scenario.name(rules, _static_end(steps, scenario)),
            "markers": scenario.markers,
            "ttl": scenario.lifetimes(rules),
            "keep_alive": duration(scenario.keep_alive) if scenario.keep_alive else None,
            "offered": scenario in possible,
            "recommended": is_priced and scenario == best,
            **_figures(bill, is_priced),
            "keep_alive_calls": bill.keep_alive_calls,
            "saving": (as_sent.cost - bill.cost) / PICODOLLARS if is_priced else None,
        }
        for scenario, bill in sorted(bills.items(), key=lambda pair: pair[1].cost)
    }
    return facts | {
        "recommended": rows[best]["name"] if is_priced else None,
        "saving": rows[best]["saving"],
        "scenarios": list(rows.values()),
        "notes": list(_notes(window, steps, rules, agreement)),
    }


def main_rules(steps: Sequence[Step]) -> CacheRules:
    """Each call is replayed under its own model's rules. Scenarios are named by the commonest."""
    [(model, _)] = Counter(step.call.model for step in steps).most_common(1)
    return next(step.prefixes.rules for step in steps if step.call.model == model)


def basis_of(steps: Sequence[Step]) -> str:
    known = {step.has_blocks for step in steps}
    return "mixed" if len(known) > 1 else "fingerprints" if True in known else "counts"


def _bills(steps: Sequence[Step], rules: CacheRules, question: Question) -> dict[Scenario, Bill]:
    """Of scenarios that come to the very same bill, only the simplest is kept."""
    bills = {s: replay(steps, s, question.now) for s in (Scenario(), Scenario("none"))}

    def consider(scenario: Scenario) -> Bill:
        bill = replay(steps, scenario, question.now)
        if bill not in bills.values():
            bills[scenario] = bill
        return bill

    tried = {scenario: consider(scenario) for scenario in offered(steps, rules)}
    # Keeping alive stands in for the long TTL, so it is tried where either TTL does best.
    leaders = (
        _cheapest(alike)
        for ttl in ("short", "long")
        if (alike := {scenario: bill for scenario, bill in tried.items() if scenario.ttl == ttl})
    )
    for leader in dict.fromkeys(replace(leader, ttl="short") for leader in leaders):
        for allowed in question.keep_alive:
            consider(replace(leader, keep_alive=allowed))
    for lifetime in question.lifetimes:
        asked = Scenario(ttl="long" if lifetime > rules.ttl else "short", lifetime=lifetime)
        bills[asked] = replay(steps, asked, question.now)
    return bills


def _cheapest(bills: dict[Scenario, Bill]) -> Scenario:
    """The first, and so the simplest, of those that cost about the least."""
    least = min(bill.cost for bill in bills.values())
    return next(s for s, bill in bills.items() if bill.cost <= least * (1 + _WORTH_A_CHANGE))


def _figures(bill: Bill, is_priced: bool) -> Json:
    return {
        "uncached": bill.uncached,
        "cache_read": bill.cache_read,
        "cache_write": bill.cache_write,
        "hit_rate": ratio(bill.cache_read, bill.uncached + bill.cache_read + bill.cache_write),
        "input_cost": bill.cost / PICODOLLARS if is_priced else None,
    }


def _static_end(steps: Sequence[Step], scenario: Scenario) -> str:
    kinds = next((step.prefixes.kinds for step in reversed(steps) if step.has_blocks), b"")
    block = static_blocks(kinds) - 1 - scenario.volatile_blocks
    if block < 0:
        return "any system text"
    return "the tools" if kinds[block] == Kind.TOOL else f"system[{block - kinds.count(Kind.TOOL)}]"


def _notes(
    window: Window, steps: Sequence[Step], rules: CacheRules, agreement: float | None
) -> Iterator[str]:
    if not rules.max_markers:
        yield "This model's cache is automatic: it has no markers or TTL to choose."
    elif counted := sum(not step.has_blocks for step in steps):
        yield (
            f"With counts alone ({plural(counted, 'request')}), TTLs and keep-alive calls can be "
            "compared, but not markers. A rewrite after an expiry is taken to be the same text."
        )
    if len(steps) < window.selected and window.span < 2 * (rules.long_ttl or 0):
        yield "The replayed calls span too little time to judge the long TTL. Raise the limit."
    if agreement is not None and agreement < _TRUSTED:
        yield f"The model foresaw only {percent(agreement)} of the reads, so its costs are rough."
    if unpriced := sum(step.rates is None for step in steps):
        yield f"Costs leave out {plural(unpriced, 'request')} with no known price."
