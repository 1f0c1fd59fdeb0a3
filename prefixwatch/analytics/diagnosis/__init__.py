"""Gives a cause to each token that a call could have read from the cache and did not."""

from prefixwatch.analytics.diagnosis.counts import by_counts
from prefixwatch.analytics.diagnosis.matching import Index, Sent, has_answer
from prefixwatch.analytics.diagnosis.prompts import explain
from prefixwatch.analytics.diagnosis.seen import AFTER_LONG_TTL, SMALLEST_MISS, Seen
from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.stability import WINDOW
from prefixwatch.analytics.verdict import Miss, Verdict
from prefixwatch.core.causes import Cause
from prefixwatch.core.fingerprint import Fingerprint
from prefixwatch.core.rules import CacheRules, rules_for
from prefixwatch.store.facts import Fact


class Diagnosis:
    def __init__(self, memory: Memory, amended: dict[int, Verdict]) -> None:
        self._memory = memory
        self._amended = amended

    def misses(
        self, call: Fact, verdict: Verdict, long: int, fingerprint: Fingerprint | None
    ) -> list[Miss]:
        """Also notes in the verdicts which calls open a line of text, and which are followed."""
        read = call.cache_read
        if read is None:
            return []
        rules, cached = rules_for(call.model), read + verdict.cache_write
        tokens, wait = cached + call.uncached, call.time_to_first_token or call.duration
        expires = call.time + (
            rules.long_ttl + AFTER_LONG_TTL if long and rules.long_ttl else WINDOW
        )
        if fingerprint is None or fingerprint.continued or not fingerprint.kinds:
            seen = Seen(verdict, tokens, read, cached, long, wait)
            before, found = by_counts(self._memory, seen, rules, expires, bool(call.template))
            # With no conversation named, a read may be of the turn before.
            is_new = before is None and bool(call.conversation or not read)
        else:
            index = Index(
                self._memory, Sent(verdict, tokens, read, cached, long, wait, fingerprint)
            )
            before, found = _by_prompts(index, rules)
            is_new = before is None and not found
            index.enter(expires)
            if index.repeats(call.time + WINDOW):
                found.append(Miss(Cause.REPEATED_REQUEST, "the whole request", 0))
        if is_new:
            verdict.opens = verdict.cache_write > 0
        elif before is not None and before.verdict.opens and not before.verdict.followed:
            self._memory.on_rewind(self._mark_followed, before.verdict, False)
            self._mark_followed(before.verdict, True)
        return found

    def _mark_followed(self, verdict: Verdict, followed: bool) -> None:
        verdict.followed = followed
        self._amended[verdict.digest] = verdict


def _by_prompts(index: Index, rules: CacheRules) -> tuple[Seen | None, list[Miss]]:
    """The call that this one goes on from, if any, and what it missed."""
    call = index.call
    deepest, known = index.deepest()
    if (
        deepest is not None
        and known == len(deepest.fingerprint.kinds)
        and deepest.tokens - call.read < SMALLEST_MISS
        and index.is_next_turn(known)
    ):
        return deepest, []
    match = index.best(deepest, known)
    if match is None:
        return None, []
    found = explain(call, match, rules)
    goes_on = has_answer(call.fingerprint) and len(match.comparison.kept) > index.static
    return match.earlier if found or goes_on else None, found
