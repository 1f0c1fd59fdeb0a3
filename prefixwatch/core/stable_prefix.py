"""Checks requests that are at hand with their text, and so can show what changed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from prefixwatch.core.cache_model import FIRST_TOKEN, CacheModel, prefixes_of
from prefixwatch.core.difference import first_difference, place_of
from prefixwatch.core.display import printable
from prefixwatch.core.fingerprint import HEAD_CHARS, Fingerprint, Fingerprinter
from prefixwatch.core.prompt import Block, Kind, Prompt
from prefixwatch.core.requests import Request

_CONTEXT = 40


@dataclass(frozen=True)
class Break:
    """Where a request's prefix departs from that of the request before it."""

    earlier: str
    later: str
    cause: str
    where: str
    before: str
    after: str

    def __str__(self) -> str:
        head = f"{self.later} departs from {self.earlier} at {self.where}: {self.cause}"
        return "\n".join(map(printable, (head, f"  - {self.before}", f"  + {self.after}")))


class _Prefix(NamedTuple):
    request: Request
    prompt: Prompt
    fingerprint: Fingerprint
    keys: list[int]


def breaks_in(requests: Iterable[Request], conversation: bool = False) -> list[Break]:
    """One for each request that starts as no earlier one did.

    In a conversation, it is one for each request that does not repeat all of the one before.
    """
    fingerprinter = Fingerprinter()
    found, seen, earlier = [], set(), None
    for request in requests:
        prompt = request.prompt
        is_whole = conversation and not prompt.continued
        prompt = Prompt(prompt.blocks if is_whole else _opening(prompt), [], prompt.params)
        fingerprint = fingerprinter(prompt)
        later = _Prefix(request, prompt, fingerprint, prefixes_of(fingerprint, request.model).keys)
        if earlier is not None:
            if is_whole:
                is_stable = later.keys[: len(earlier.keys)] == earlier.keys
            else:
                is_stable = tuple(later.keys[-1:]) in seen
            if not is_stable:
                found.append(_break(earlier, later))
        seen.add(tuple(later.keys[: _static(request.prompt)][-1:]))
        earlier = later
    return found


def modelled_hit_rate(requests: Sequence[Request]) -> float:
    """Of all requests but the first, which has nothing to read. Untimed ones go one by one."""
    times = [request.time for request in requests if request.time is not None]
    if len(times) < len(requests):
        times = [2 * FIRST_TOKEN * number for number in range(len(requests))]
    cache, fingerprinter, counts = CacheModel(), Fingerprinter(), []
    for time, request in sorted(zip(times, requests, strict=True), key=lambda pair: pair[0]):
        prefixes = prefixes_of(fingerprinter(request.prompt), request.model)
        counts.append((cache.serve(prefixes, request.prompt.markers, time).read, prefixes.tokens))
    return sum(read for read, _ in counts[1:]) / max(sum(tokens for _, tokens in counts[1:]), 1)


def _opening(prompt: Prompt) -> list[Block]:
    blocks = prompt.blocks[: _static(prompt)]
    if blocks and blocks[0].kind is Kind.USER and isinstance(blocks[0].value, str):
        # An automatic cache reads the start of a message, whatever question ends it.
        is_marked = any(marker.block == 0 for marker in prompt.markers)
        if not is_marked:
            return [msgspec.structs.replace(blocks[0], value=blocks[0].value[:HEAD_CHARS])]
    return blocks


def _static(prompt: Prompt) -> int:
    """How many leading blocks every request of a template should share."""
    blocks = prompt.blocks
    static = next((n for n, block in enumerate(blocks) if block.kind > Kind.SYSTEM), len(blocks))
    # System text behind the last marker is left uncached on purpose, and is free to change.
    last = max((marker.block for marker in prompt.markers), default=static)
    if last < static and blocks[last].kind is Kind.SYSTEM:
        return last + 1
    return static or (0 if prompt.continued else 1)


def _break(earlier: _Prefix, later: _Prefix) -> Break:
    places = earlier.request.place, later.request.place
    if earlier.request.model != later.request.model:
        return Break(*places, "model_changed", "model", earlier.request.model, later.request.model)
    texts = [[_text(block.value) for block in each.prompt.blocks] for each in (earlier, later)]
    block = _shared(*texts)
    difference = first_difference(earlier.fingerprint, later.fingerprint)
    if difference is None:
        longer = max(earlier, later, key=lambda each: len(each.keys))
        cause, where = (
            "history_edited",
            place_of(longer.fingerprint, min(block, len(longer.keys) - 1)),
        )
    else:
        cause, where = difference.cause.value, difference.where
    if cause in ("params_changed", "cache_key"):
        before, after = _text(earlier.prompt.params), _text(later.prompt.params)
    else:
        before, after = (each[block] if block < len(each) else "(nothing)" for each in texts)
    return Break(*places, cause, where, *_excerpts(before, after))


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    unequal = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _excerpts(before: str, after: str) -> list[str]:
    """The line at which two texts part, cut down to the surroundings of that place."""
    at = _shared(before, after)
    line = before.rfind("\n", 0, at) + 1
    start = max(line, at - _CONTEXT)
    excerpts = []
    for text in (before, after):
        rest = text[at : at + 1] + text[at + 1 :].partition("\n")[0]
        cut = "..." if len(rest) > _CONTEXT else ""
        excerpts.append(("..." if start > line else "") + text[start:at] + rest[:_CONTEXT] + cut)
    return excerpts
