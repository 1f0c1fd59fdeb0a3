"""Merges the copies of a call, so that it counts once however often it was reported."""

from collections.abc import Callable, Hashable
from operator import attrgetter

import msgspec

from prefixwatch.core.clock import SECOND
from prefixwatch.core.record import BARE_SPAN, PARTIAL, PROXY, ROUGH_OUTPUT, SPAN
from prefixwatch.store.facts import Fact
from prefixwatch.store.history import SAME_ID_WITHIN, SAME_RESPONSE_WITHIN

_COUNTS = ("uncached", "cache_read", "cache_write")
_OTHER_FIELDS = tuple(
    name for name in Fact.__struct_fields__ if name not in ("time", "digest", "id", *_COUNTS)
)
_EARLIEST = attrgetter("time", "digest")


def merge_copies(facts: list[Fact]) -> list[Fact]:
    """One fact for each call, in the order that the cache saw them.

    The result does not depend on the order of `facts`.
    """
    calls = _merge(facts, attrgetter("id"), _same_id)
    sources = {call.source for call in calls}
    if len(sources) > 1:
        calls = _merge(calls, _reply, _same_reply)
        if any(map(is_bare, sources)):
            calls = _merge(calls, _counts, _same_moment)
    # Where clocks are coarse, a call that read more came after one that read less.
    calls.sort(key=lambda call: (call.time, call.cache_read or 0, call.digest))
    return calls


def _reply(fact: Fact) -> Hashable:
    return (
        (fact.response_id, fact.input) if fact.response_id and not fact.served_by else fact.digest
    )


def _counts(fact: Fact) -> Hashable:
    return fact.digest if fact.served_by else (fact.input, fact.output)


def is_bare(source: str | None) -> bool:
    return (source or "").startswith(BARE_SPAN)


def _is_rough(fact: Fact) -> bool:
    return ROUGH_OUTPUT in (fact.flags or "")


def _starts_during(fact: Fact, other: Fact) -> bool:
    return fact.time - other.time <= min((other.duration or 0) * SECOND, SAME_ID_WITHIN)


def _same_id(copies: list[Fact], fact: Fact) -> bool:
    if fact.time - copies[0].time > SAME_ID_WITHIN:
        return False
    # A span's id comes from its response id, which some servers repeat.
    return fact.source != SPAN or any(
        _starts_during(fact, copy)
        and (copy.output == fact.output or _is_rough(copy) or _is_rough(fact))
        for copy in copies
    )


def _same_moment(copies: list[Fact], fact: Fact) -> bool:
    """A span with no response id is the call that another source saw then, with its counts."""
    return all(
        copy.source != fact.source
        and (is_bare(copy.source) or is_bare(fact.source))
        and _starts_during(fact, copy)
        and (copy.model in fact.model or fact.model in copy.model)
        for copy in copies
    )


def _same_reply(copies: list[Fact], fact: Fact) -> bool:
    # Some servers repeat response ids, so within one source they say nothing.
    return all((copy.source or "") != (fact.source or "") for copy in copies) and (
        fact.time - copies[0].time <= SAME_RESPONSE_WITHIN
    )


def _merge(
    facts: list[Fact], key: Callable[[Fact], Hashable], joins: Callable[[list[Fact], Fact], bool]
) -> list[Fact]:
    keys = list(map(key, facts))
    if len(set(keys)) == len(keys):
        return facts
    alike: dict[Hashable, list[Fact]] = {}
    for shared, fact in zip(keys, facts, strict=True):
        alike.setdefault(shared, []).append(fact)
    merged: list[Fact] = []
    for group in alike.values():
        merged += group if len(group) == 1 else map(_combine, _calls_in(group, joins))
    return merged


def _calls_in(group: list[Fact], joins: Callable[[list[Fact], Fact], bool]) -> list[list[Fact]]:
    calls: list[list[Fact]] = []
    # Calls that a source has passed over stay closed to it, so each is tried once per source.
    tried: dict[str | None, int] = {}
    for fact in sorted(group, key=_EARLIEST):
        index = tried.get(fact.source, 0)
        while index < len(calls) and not joins(calls[index], fact):
            index += 1
        if index == len(calls):
            calls.append([])
        calls[index].append(fact)
        tried[fact.source] = index
    return calls


def _combine(copies: list[Fact]) -> Fact:
    """The earliest time, the largest output, and the rest from the richest copy that has it."""
    if len(copies) == 1:
        return copies[0]
    earliest = copies[0]
    richest, *others = sorted(copies, key=_richness, reverse=True)
    call = msgspec.structs.replace(
        richest, time=earliest.time, digest=earliest.digest, id=earliest.id
    )
    for copy in others:
        for name in _OTHER_FIELDS:
            if getattr(call, name) is None and name != "flags":
                setattr(call, name, getattr(copy, name))
    # A duration runs from its own copy's time.
    call.duration = earliest.duration or call.duration
    # The input counts only make sense together, so one copy gives all three.
    counted = max(copies, key=_completeness)
    for name in _COUNTS:
        setattr(call, name, getattr(counted, name))
    call.flags = counted.flags
    long = (
        counted.cache_write_long if counted.cache_write_long is not None else call.cache_write_long
    )
    call.cache_write_long = long and min(long, call.cache_write or 0)
    exact = [copy for copy in copies if not _is_rough(copy)] or copies
    call.output = max((copy.output for copy in exact if copy.output is not None), default=None)
    if any(map(_is_second_hand, copies)):
        _settle_names(call, [richest, *others])
    return call


def _settle_names(call: Fact, copies: list[Fact]) -> None:
    """Spans and proxies name a template after the service when they know no better."""
    labelled = (copy.template for copy in copies if copy.template and not _is_service(copy))
    is_detectable = copies[0].fingerprint and not _is_second_hand(copies[0])
    call.template = next(labelled, None if is_detectable else call.template)
    for copy in copies:
        if copy.source == PROXY:  # The app may know the model only by the proxy's alias.
            call.model, call.provider = copy.model, copy.provider


def _is_service(fact: Fact) -> bool:
    tags = msgspec.json.decode(fact.tags or "{}")
    return _is_second_hand(fact) and tags.get("service") == fact.template


def _is_second_hand(fact: Fact) -> bool:
    return fact.source in (SPAN, PROXY) or is_bare(fact.source)


def _richness(fact: Fact) -> tuple[bool, bool, int, int]:
    missing = msgspec.structs.astuple(fact).count(None)
    return not _is_second_hand(fact), fact.fingerprint is not None, -missing, fact.digest


def _completeness(fact: Fact) -> tuple[object, ...]:
    reported = (fact.cache_read is not None) + (fact.cache_write is not None)
    is_whole = PARTIAL not in (fact.flags or "")
    return reported, is_whole, not _is_rough(fact), fact.output or 0, _richness(fact)
