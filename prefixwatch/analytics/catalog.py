"""Finds a model in the genai-prices catalog, and refuses look-alikes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from genai_prices import types
from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

from prefixwatch.core.hosts import maker_of

# What may follow a known name and leave it the same model: a date, a revision, a stage.
_SAME_MODEL = re.compile(
    r"([-@:_.]?(\d{8}|20\d\d-\d\d-\d\d|\d\d-20\d\d|[01]\d-[0-3]\d|\d{4}|00\d"
    r"|v\d+(:\d+)?|latest|preview|exp|default|\[1m\])|:\d+|-1:0)*"
)


@lru_cache(maxsize=4096)
def find_model(provider: str | None, model: str) -> tuple[types.Provider, types.ModelInfo] | None:
    providers = get_snapshot().providers
    name = model.lower().removeprefix("models/")
    for seller, listed_as in _sellers(provider, name):
        found = seller.find_model(listed_as, all_providers=providers)
        if found and _is_same_model(found, listed_as):
            return seller, found
    return None


def _sellers(provider: str | None, name: str) -> Iterator[tuple[types.Provider, str]]:
    """Whose price lists to look in, and under what name."""
    providers = get_snapshot().providers
    if provider:
        seller = find_provider_by_id(providers, provider)
        if seller is None:
            hosts = (p for p in providers if re.match(p.api_pattern, f"https://{provider}"))
            seller = next(hosts, None)
        if seller is not None:
            yield seller, name
            yield seller, name.partition("/")[2] or name
            return
    # On an unknown host an open model may cost anything. Closed ones take their maker's price.
    if seller := find_provider_by_id(providers, maker_of(name) or ""):
        yield seller, name.partition("/")[2] or name
    elif not provider:
        yield from ((p, name) for p in providers if p.model_match and p.model_match.is_match(name))


def _is_same_model(found: types.ModelInfo, name: str) -> bool:
    """The catalog matches by prefix too, which would price `claude-opus-4-9` as `claude-opus-4`."""
    dashed = re.sub(r"(20\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", name)
    return name == found.id.lower() or _matches(found.match, name) or _matches(found.match, dashed)


def _matches(clause: types.MatchLogic, name: str) -> bool:
    if not clause.is_match(name):
        return False
    match clause:
        case types.ClauseOr(or_=options):
            return any(_matches(option, name) for option in options)
        case types.ClauseStartsWith(starts_with=known) | types.ClauseContains(contains=known):
            return _SAME_MODEL.fullmatch(name.partition(known.lower())[2]) is not None
        case _:
            return True
