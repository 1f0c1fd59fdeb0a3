"""What a client would learn from a template's calls, worked out from their fingerprints."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from prefixwatch.analytics.prices import Rates
from prefixwatch.core.alignment import common_runs, find_runs
from prefixwatch.core.causes import Cause
from prefixwatch.core.difference import block_hashes
from prefixwatch.core.fingerprint import HASH_BYTES, Fingerprint
from prefixwatch.core.plan import Advice, Fix, tool_key
from prefixwatch.core.rules import CacheRules

_HABIT = 3
"""Fewer versions of a text than this may be a deploy."""
_SCRAP = 2
"""One-byte hashes agree by chance, so a run this short between two gaps is not trusted."""


def advice_for(
    template: str,
    prompts: Sequence[Fingerprint],
    times: Sequence[int],
    causes: Collection[Cause],
    rules: CacheRules,
    rates: Rates | None,
) -> Advice:
    """The prompts are in order of time, as the app wrote them, and have one key."""
    texts = [b"".join(block.hashes for block in p.system).replace(b"\0", b"") for p in prompts]
    is_volatile = Cause.VOLATILE_SYSTEM in causes and len(set(texts)) >= _HABIT
    runs = _static_runs(texts) if is_volatile else (texts[-1],)
    turns = list(_turns(prompts))
    tools, fixes = _tools(prompts)
    gaps = [later - earlier for earlier, later in pairwise(times)]
    if rules.long_ttl and rates and _long_ttl_pays(gaps, rules.ttl, rules.long_ttl, rates):
        fixes.add(Fix.TTL)
    ttl = (Fix.TTL in fixes and rules.long_ttl) or rules.ttl
    timely = [(a, b) for a, b in turns if times[b] - times[a] <= rules.ttl]
    return Advice(
        template=template,
        key=prompts[-1].key,
        fixes=frozenset(fixes),
        lines=runs,
        changing=_changing(runs, [(texts[a], texts[b]) for a, b in turns]),
        tools=tools,
        has_turns=3 * len(timely) >= len(prompts),
        is_unread=not turns and bool({Cause.ONE_SHOT, Cause.MARKER_MISPLACED} & set(causes)),
        is_shared=(is_volatile or 2 * texts.count(texts[-1]) > len(texts))
        and 2 * sum(gap <= ttl for gap in gaps) > len(gaps),
    )


def _static_runs(texts: Sequence[bytes]) -> tuple[bytes, ...]:
    runs: tuple[bytes, ...] = (texts[-1],)
    for text in dict.fromkeys(reversed(texts)):
        if find_runs(runs, text) is None:
            first, *inner, last = map(bytes, common_runs(runs, text))
            runs = first, *(run for run in inner if len(run) > _SCRAP), last
    return runs


def _turns(prompts: Sequence[Fingerprint]) -> Iterator[tuple[int, int]]:
    """The pairs of calls in which the second repeats the messages of the first, and adds more."""
    ended: dict[bytes, int] = {}
    for number, prompt in enumerate(prompts):
        messages = prompt.hashes[prompt.static_blocks() * HASH_BYTES :]
        starts = (messages[:end] for end in range(len(messages) - HASH_BYTES, 0, -HASH_BYTES))
        if start := next(filter(ended.__contains__, starts), None):
            yield ended[start], number
        ended[messages] = number


def _changing(runs: Sequence[bytes], turns: Sequence[tuple[bytes, bytes]]) -> tuple[int, ...]:
    def gaps(text: bytes) -> list[bytes]:
        starts = find_runs(runs, text) or []
        return [text[a + len(run) : b] for run, (a, b) in zip(runs, pairwise(starts), strict=False)]

    changes = Counter(
        number
        for before, after in turns
        for number, (old, new) in enumerate(zip(gaps(before), gaps(after), strict=False))
        if old != new
    )
    return tuple(sorted(number for number, count in changes.items() if 4 * count >= len(turns)))


def _tools(prompts: Sequence[Fingerprint]) -> tuple[dict[int, bytes], set[Fix]]:
    """The tools of every call, each as it is most often sent, and the fixes that they need."""
    forms: defaultdict[str, Counter[bytes]] = defaultdict(Counter)
    for prompt in prompts:
        hashes = block_hashes(prompt, 0, min(len(prompt.tools), len(prompt.kinds)))
        for at, (name, digest) in enumerate(zip(prompt.tools, hashes, strict=False)):
            forms[name][prompt.shapes[at : at + 1] + digest] += 1
    static = {name: sent for name, sent in forms.items() if sent.total() >= len(prompts)}
    fixes = set()
    orders = {prompt.tools for prompt in prompts}
    if len(orders) > len(set(map(frozenset, orders))):
        fixes.add(Fix.TOOL_ORDER)
    if any(len(sent) > len({form[0] for form in sent}) for sent in static.values()):
        fixes.add(Fix.KEY_ORDER)
    kept = {
        tool_key(name): max(sorted(sent), key=sent.__getitem__) for name, sent in static.items()
    }
    return kept, fixes


def _long_ttl_pays(gaps: Sequence[int], short: int, long: int, rates: Rates) -> bool:
    def cost(ttl: int, write: int) -> int:
        return write + sum(rates.cache_read if gap <= ttl else write for gap in gaps)

    plain = rates.input * (len(gaps) + 1)
    return cost(long, rates.cache_write_long) < min(cost(short, rates.cache_write), plain)
