"""The other ways in which the same calls could have used the cache."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from prefixwatch.analytics.whatif.steps import Step
from prefixwatch.core.clock import DAY, HOUR, MINUTE, SECOND
from prefixwatch.core.prompt import Kind, Marker
from prefixwatch.core.rules import CacheRules

FOREVER = 100 * 365 * DAY

Placement = Literal["as_sent", "none", "static", "static_and_context", "static_and_last"]

_PLACES = {
    "static": "",
    "static_and_context": " and the last block but one",
    "static_and_last": " and the conversation",
}
_STATIC = bytes((Kind.TOOL, Kind.SYSTEM))
_ANSWER = bytes((Kind.ASSISTANT, Kind.TOOL_USE, Kind.THINKING))
_ASKED = bytes(set(Kind) - set(_ANSWER) - set(_STATIC))


@dataclass(frozen=True)
class Scenario:
    markers: Placement = "as_sent"
    ttl: Literal["as_sent", "short", "long", "mixed"] = "as_sent"
    """Mixed is the long TTL for the first of several markers, and the short one for the rest."""
    volatile_blocks: int = 0
    """How many blocks at the end of tools and system text are left out of the static marker."""
    keep_alive: int = 0
    """For how long an idle prefix is kept alive."""
    lifetime: int | None = None
    """A TTL that was asked about, which the provider may not offer."""

    def markers_of(self, step: Step) -> Sequence[Marker]:
        if self.markers == "as_sent" or not step.has_blocks:
            if self.ttl == "as_sent":
                return step.markers
            blocks = [marker.block for marker in step.markers]
        else:
            blocks = self._placed(step.prefixes.kinds)
        markers = [Marker(block, self.ttl == "long") for block in blocks]
        if self.ttl == "mixed" and len(blocks) > 1:
            markers[0] = Marker(blocks[0], True)
        return markers

    def _placed(self, kinds: bytes) -> list[int]:
        blocks = {static_blocks(kinds) - 1 - self.volatile_blocks}
        # Instructions that a provider puts after the input cannot be marked.
        last = len(kinds.rstrip(_STATIC)) - 1
        if self.markers == "static_and_context":
            blocks.add(last - 1)
        elif self.markers == "static_and_last":
            blocks.add(last)
            # The end of the turn before is marked too, in case it is beyond the lookback.
            answered = kinds[: last + 1].rstrip(_ASKED)
            if (turn_before := answered.rstrip(_ANSWER)) != answered:
                blocks.add(len(turn_before) - 1)
        return sorted(block for block in blocks if block >= 0 and kinds[block] != Kind.THINKING)

    def lifetimes(self, rules: CacheRules) -> str | None:
        short, long = duration(rules.ttl), duration(rules.long_ttl or rules.ttl)
        if self.lifetime:
            return duration(self.lifetime)
        return {"short": short, "long": long, "mixed": f"{long}+{short}"}.get(self.ttl)

    def name(self, rules: CacheRules, static_end: str) -> str:
        """`static_end` names the last block that this scenario takes to be static."""
        if self.markers == "none":
            return "No caching"
        parts = []
        if self.markers != "as_sent":
            parts.append(f"mark {static_end}{_PLACES[self.markers]}")
        if self.lifetime == FOREVER:
            parts.append("no expiry")
        elif ttl := self.lifetimes(rules):
            parts.append(f"{ttl} TTL")
        if self.keep_alive:
            parts.append(f"kept alive for {duration(self.keep_alive)}")
        text = ", ".join(parts) or "as sent"
        return text[0].upper() + text[1:]


def static_blocks(kinds: bytes) -> int:
    return len(kinds) - len(kinds.lstrip(_STATIC))


def duration(length: int) -> str:
    if length == FOREVER:
        return "forever"
    units = ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"))
    return next(f"{length // size}{unit}" for size, unit in units if length % size == 0)


def offered(steps: Sequence[Step], rules: CacheRules) -> Iterator[Scenario]:
    """What the provider lets a caller choose, the smallest change first."""
    if not rules.max_markers:
        return
    placements = [Scenario()] if any(step.markers for step in steps) else []
    if any(step.has_blocks for step in steps):
        for volatile in sorted({0, _volatile_blocks(steps)}):
            for place in ("static", "static_and_last", "static_and_context"):
                placements.append(Scenario(place, volatile_blocks=volatile))
    for ttl in ("short", "long", "mixed") if rules.long_ttl else ("short",):
        for placement in placements:
            scenario = replace(placement, ttl=ttl)
            if ttl != "mixed" or placement.markers in ("as_sent", "static_and_last"):
                yield scenario


def _volatile_blocks(steps: Sequence[Step]) -> int:
    """How many of the last static blocks keep changing, in most calls."""
    known = [(step.prefixes.keys, static_blocks(step.prefixes.kinds)) for step in steps]
    uses = Counter(key for keys, static in known for key in keys[:static])
    # A prefix is stable if it serves a tenth of the calls, as each of a few versions would.
    enough = max(2, len(steps) // 10)
    volatile: Counter[int] = Counter()
    for keys, static in known:
        if stable := sum(uses[key] >= enough for key in keys[:static]):
            volatile[static - stable] += 1
    return volatile.most_common(1)[0][0] if volatile else 0
