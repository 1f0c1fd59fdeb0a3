"""How and where two fingerprints differ, and how much of the later one is old text all the same."""

import struct
from typing import NamedTuple

from prefixwatch.core.causes import Cause
from prefixwatch.core.fingerprint import HASH_BYTES, Fingerprint, SystemLines
from prefixwatch.core.prompt import Kind

_LONG_LINE_TOKENS = 50
_KEPT_HISTORY = 0.25
"""With less of its rest kept than this, an earlier request is another conversation."""

_NOTES = {Kind.TOOL_RESULT: "tool result", Kind.THINKING: "thinking", Kind.MEDIA: "media"}


class Difference(NamedTuple):
    cause: Cause
    where: str
    block: int
    """The first block of the later request that it keeps from being read."""
    line: int | None = None
    """In a system block, the first line that differs, counted from 0."""


class Comparison(NamedTuple):
    shared: int
    """How many leading blocks are identical."""
    differences: list[Difference]
    """At most one each in the tools, the system text and the messages, in that order."""
    kept: list[float]
    """For each leading block of the later request, its estimated tokens that are old text."""
    recurring: int
    """How many leading blocks of the earlier request would recur, but for the differences."""


def first_difference(earlier: Fingerprint, later: Fingerprint) -> Difference | None:
    """What first keeps `later` from reading `earlier`'s prefix. New messages are no difference."""
    found = compare(earlier, later).differences
    if changed := changed_parameter(earlier, later):
        found.append(changed)
    return min(found, key=lambda difference: difference.block, default=None)


def changed_parameter(earlier: Fingerprint, later: Fingerprint) -> Difference | None:
    before, after = earlier.params, later.params
    if before == after:
        return None
    names = sorted(name for name in before | after if before.get(name) != after.get(name))
    if "cache_key" in names:
        return Difference(Cause.CACHE_KEY, "prompt_cache_key", 0)
    return Difference(Cause.PARAMS_CHANGED, ", ".join(names), later.static_blocks())


def compare(earlier: Fingerprint, later: Fingerprint) -> Comparison:
    if earlier.key != later.key:
        raise ValueError("fingerprints made with different keys cannot be compared")
    shared = _common_start(earlier.hashes, later.hashes) // HASH_BYTES
    kept = later.tokens()
    if shared == len(earlier.kinds):
        return Comparison(shared, [], kept[:shared], shared)
    static = earlier.static_blocks(), later.static_blocks()
    tools = min(len(earlier.tools), static[0]), min(len(later.tools), static[1])
    found = []
    if shared < max(tools):
        found.append(_in_tools(earlier, later, tools, shared, kept))
    if shared < max(static):
        before, after = (
            block_hashes(earlier, tools[0], static[0]),
            block_hashes(later, tools[1], static[1]),
        )
        if before != after:
            found.append(_in_system(earlier, later, before, after, tools[1], kept))
    edit, recurring = _in_messages(earlier, later, static, kept)
    return Comparison(shared, [*found, edit] if edit else found, kept, recurring)


def place_of(fingerprint: Fingerprint, block: int) -> str:
    """A block's place in its request: `tools[search]`, `system[0]` or `messages[4]`."""
    tools = len(fingerprint.tools)
    if block < tools:
        return f"tools[{fingerprint.tools[block]}]"
    if block < fingerprint.static_blocks():
        return f"system[{block - tools}]"
    return f"messages[{fingerprint.message_of(block)}]"


def _in_tools(
    earlier: Fingerprint, later: Fingerprint, counts: tuple[int, int], first: int, kept: list[float]
) -> Difference:
    before, after = earlier.tools[: counts[0]], later.tools[: counts[1]]
    known = {name: block for block, name in enumerate(before)}
    added = [block for block, name in enumerate(after) if name not in known]
    for block in added:
        kept[block] = 0
    if added:
        return Difference(Cause.TOOLS_CHANGED, f"tools[{after[added[0]]}]", first)
    if removed := known.keys() - after:
        return Difference(Cause.TOOLS_CHANGED, f"tools[{min(removed)}]", first)
    if first >= min(counts):  # A name is there twice.
        return Difference(Cause.TOOLS_CHANGED, f"tools[{max(before, after, key=len)[-1]}]", first)
    if before[first] != after[first]:
        cause = Cause.TOOL_ORDER
    else:
        is_equal = _is_reserialised(earlier, first, later, first)
        cause = Cause.KEY_ORDER if is_equal else Cause.TOOLS_CHANGED
    return Difference(cause, f"tools[{after[first]}]", first)


def _in_system(
    earlier: Fingerprint,
    later: Fingerprint,
    before: list[bytes],
    after: list[bytes],
    start: int,
    kept: list[float],
) -> Difference:
    first = _first_unequal(before, after)
    place, block = f"system[{first}]", start + first
    if sorted(before) == sorted(after):
        return Difference(Cause.DOCUMENT_ORDER, place, block)
    known = set(before)
    for index, (digest, lines) in enumerate(zip(after, later.system, strict=False)):
        if digest not in known:
            olds = earlier.system[index : index + 1]
            size = kept[start + index]
            kept[start + index] = size * _share_kept(olds[0], lines, size) if olds else 0
    if first >= min(len(earlier.system), len(later.system)):
        return Difference(Cause.VOLATILE_SYSTEM, place, block)
    old, new = earlier.system[first], later.system[first]
    if old.hashes == new.hashes:
        # One changed line in 256 keeps its one-byte hash. Suspect the likeliest.
        suspects = int.from_bytes(new.times or new.ids, "little")
        if not suspects and len(new.hashes) > 1:
            return Difference(Cause.VOLATILE_SYSTEM, place, block)
        line = max((suspects & -suspects).bit_length() - 1, 0)
    else:
        line = _common_start(old.hashes, new.hashes)
        if _is_shuffled(old.hashes[line:], new.hashes[line:]):
            kept[block] = later.tokens()[block]
            return Difference(Cause.DOCUMENT_ORDER, f"{place} line {line + 1}", block, line)
    look = new.looks_like(line)
    where = f"{place} line {line + 1}" + (f" ({look})" if look else "")
    return Difference(Cause.VOLATILE_SYSTEM, where, block, line)


def _is_shuffled(old: bytes, new: bytes) -> bool:
    return len(old) == len(new) and sum(old) == sum(new) and sorted(old) == sorted(new)


def _share_kept(old: SystemLines, new: SystemLines, tokens: float) -> float:
    """How much of a changed block's text is unchanged."""
    if old.sketch and new.sketch and tokens > _LONG_LINE_TOKENS * len(new.hashes):
        phrases = new.phrases()
        return len(phrases & old.phrases()) / len(phrases)
    before, after = old.hashes, new.hashes
    size = min(len(before), len(after))
    # Lines ahead of an insertion line up from the start, and those behind it from the end.
    from_start = _xor(before[:size], after[:size])
    if len(before) == len(after):
        return from_start.to_bytes(size).count(0) / size if size else 0
    from_end = _xor(before[len(before) - size :], after[len(after) - size :])
    equal = from_start.to_bytes(size).count(0) + from_end.to_bytes(size).count(0)
    return min(equal, size) / max(len(after), 1)


def _in_messages(
    earlier: Fingerprint, later: Fingerprint, starts: tuple[int, int], kept: list[float]
) -> tuple[Difference | None, int]:
    """Cuts `kept` off where the new messages begin."""
    old, new = starts
    same = _common_start(earlier.hashes[old * HASH_BYTES :], later.hashes[new * HASH_BYTES :])
    old, new = old + same // HASH_BYTES, new + same // HASH_BYTES
    before = block_hashes(earlier, old, len(earlier.kinds))
    after = block_hashes(later, new, len(later.kinds)) if before else []
    known = set(before)
    again = [new + offset for offset, digest in enumerate(after) if digest in known]
    if after and _is_reserialised(earlier, old, later, new):
        del kept[new + len(before) :]
        return Difference(Cause.KEY_ORDER, place_of(later, new), new), len(earlier.kinds)
    goes_on = len(before) > 2 and b"".join(before[-2:]) in later.hashes
    if not again or not (
        goes_on or sum(kept[b] for b in again) >= _KEPT_HISTORY * sum(earlier.tokens()[old:])
    ):
        del kept[new:]
        return None, old
    kept[new:] = [kept[new + n] * (after[n] in known) for n in range(again[-1] + 1 - new)]
    last = after[again[-1] - new]
    recurring = old + len(before) - before[::-1].index(last)
    if after[0] in known and before[0] in after and earlier.kind(old) is later.kind(new):
        moved = old + max(n for n, digest in enumerate(before) if digest in after) + 1
        if set(before[: moved - old]) <= set(after):
            return Difference(Cause.DOCUMENT_ORDER, place_of(later, new), new), moved
    note = _NOTES.get(earlier.kind(old)) or ("dropped" if after[0] in known else "changed")
    return Difference(Cause.HISTORY_EDITED, f"{place_of(earlier, old)} ({note})", new), recurring


def _is_reserialised(earlier: Fingerprint, old: int, later: Fingerprint, new: int) -> bool:
    """Whether two unequal blocks hold equal JSON."""
    return (
        earlier.shapes[old] == later.shapes[new]
        and earlier.kind(old) is later.kind(new)
        and later.kind(new) in (Kind.TOOL, Kind.TOOL_USE, Kind.TOOL_RESULT)
        and earlier.sizes[2 * old : 2 * old + 2] == later.sizes[2 * new : 2 * new + 2]
    )


def block_hashes(fingerprint: Fingerprint, start: int, end: int) -> list[bytes]:
    layout = f"{HASH_BYTES}s" * (end - start)
    return list(struct.unpack_from(layout, fingerprint.hashes, start * HASH_BYTES))


def _first_unequal(before: list[bytes], after: list[bytes]) -> int:
    return _common_start(b"".join(before), b"".join(after)) // HASH_BYTES


def _common_start(one: bytes, other: bytes) -> int:
    size = min(len(one), len(other))
    return size - (_xor(one[:size], other[:size]).bit_length() + 7) // 8


def _xor(one: bytes, other: bytes) -> int:
    return int.from_bytes(one) ^ int.from_bytes(other)
