"""A template's latest prompt, part by part, with how often each part changes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from prefixwatch.analytics.metrics import ratio
from prefixwatch.analytics.verdict import is_held_out
from prefixwatch.analytics.whatif.window import Window
from prefixwatch.core.cache_model import prefixes_of
from prefixwatch.core.fingerprint import HASH_BYTES, STARTS_MESSAGE, Fingerprint, unpack
from prefixwatch.core.prompt import Kind
from prefixwatch.core.usage import Json

CALLS = 500

_HABIT = 3
"""Fewer changes than this may be deploys."""
_RUN = 3
"""Line hashes are one byte, so it takes a run of them to find a place again."""


def prompt_map(window: Window) -> Json:
    # Held-out calls are left unfixed on purpose.
    calls = [call for call in window.calls if not is_held_out(call.fixes)]
    known = [(call, unpack(call.fingerprint)) for call in calls if call.fingerprint]
    known = [(call, fingerprint) for call, fingerprint in known if fingerprint.kinds]
    answer: Json = {"window": window.described(), "compared": 0, "parts": [], "break": None}
    if not known:
        return answer
    call, latest = known[-1]
    prompts = [fingerprint for _, fingerprint in known if fingerprint.key == latest.key]
    cached = (call.cache_read or 0) + (call.cache_write or 0)
    prefixes = prefixes_of(latest, call.model, tokens=call.input, cached=cached)
    ends = [0, *prefixes.ends]
    parts = []
    for blocks, part in (*_static_parts(prompts), *_messages(prompts)):
        marker = next((m for m in reversed(latest.markers) if m.block in blocks), None)
        part["tokens"] = ends[blocks.stop] - ends[blocks.start]
        part["marker"] = marker and {"long": marker.long, "implicit": marker.implicit}
        parts.append(part)
    return answer | {
        "model": call.model,
        "tokens": call.input,
        "cache_read": call.cache_read,
        "min_tokens": prefixes.rules.min_tokens,
        "compared": len(prompts) - 1,
        "parts": parts,
        "break": _break(parts, len(prompts) - 1),
    }


def _static_parts(prompts: Sequence[Fingerprint]) -> Iterator[tuple[range, Json]]:
    """A part has changed if the call before had something else in its place."""
    latest, pairs = prompts[-1], len(prompts) - 1
    blocks = [_static_blocks(prompt) for prompt in prompts]
    for kind in (Kind.TOOL, Kind.SYSTEM):
        for index, (block, _) in enumerate(blocks[-1][kind]):
            hashes = [each[kind][index][1] if index < len(each[kind]) else b"" for each in blocks]
            name = f"system[{index}]"
            if kind is Kind.TOOL:
                name = f"tools[{latest.tools[index] if index < len(latest.tools) else index}]"
            changes = ratio(sum(a != b for a, b in pairwise(hashes)), pairs)
            part: Json = {"part": kind.name.lower(), "name": name, "changes": changes}
            if kind is Kind.SYSTEM and index < len(latest.system):
                part |= _lines(prompts, index)
            yield range(block, block + 1), part


def _static_blocks(prompt: Fingerprint) -> list[list[tuple[int, bytes]]]:
    found: list[list[tuple[int, bytes]]] = [[], []]
    for block, flagged in enumerate(prompt.kinds):
        if (kind := flagged & ~STARTS_MESSAGE) <= Kind.SYSTEM:
            found[kind].append((block, prompt.hashes[block * HASH_BYTES :][:HASH_BYTES]))
    return found


def _lines(prompts: Sequence[Fingerprint], index: int) -> Json:
    latest = prompts[-1].system[index]
    versions = [prompt.system[index].hashes for prompt in prompts if index < len(prompt.system)]
    others = {version: _in_place_of(latest.hashes, version) for version in set(versions)}
    changes: Counter[int] = Counter()
    for before, after in pairwise(versions):
        changes.update({line for line, _ in others[before] ^ others[after]})
    return {
        "lines": len(latest.hashes),
        "changing_lines": [
            {
                "line": line + 1,
                "changes": ratio(count, len(prompts) - 1),
                "looks_like": latest.looks_like(line),
            }
            for line, count in sorted(changes.items())
        ],
    }


def _in_place_of(lines: bytes, version: bytes) -> set[tuple[int, bytes]]:
    """The lines that another version lacks, each with what stands there instead."""
    if len(lines) == len(version):
        return {(n, version[n : n + 1]) for n, line in enumerate(lines) if line != version[n]}
    found, line, at = set(), 0, 0
    while line < len(lines):
        if lines[line : line + 1] == version[at : at + 1]:
            line, at = line + 1, at + 1
            continue
        end, resumes = _next_in_common(lines, line, version, at)
        found |= {(n, version[at:resumes]) for n in range(line, max(end, line + 1))}
        line, at = end, resumes
    if at < len(version) and lines:
        found.add((len(lines) - 1, version[at:]))
    return found


def _next_in_common(lines: bytes, start: int, version: bytes, at: int) -> tuple[int, int]:
    for line in range(start, len(lines)):
        run = lines[line : line + _RUN]
        place = version.find(run, at if len(run) == _RUN else max(at, len(version) - len(run)))
        if place >= 0:
            return line, place
    return len(lines), len(version)


def _messages(prompts: Sequence[Fingerprint]) -> Iterator[tuple[range, Json]]:
    """A message has changed if no earlier call had the same conversation up to its end."""
    seen: set[int] = set()
    sent: Counter[int] = Counter()
    new: Counter[int] = Counter()
    spans: list[range] = []
    for number, prompt in enumerate(prompts):
        spans, key = _message_spans(prompt), 0
        for index, span in enumerate(spans):
            key = hash((key, prompt.hashes[span.start * HASH_BYTES : span.stop * HASH_BYTES]))
            if number:
                sent[index] += 1
                new[index] += key not in seen
            seen.add(key)
    for index, span in enumerate(spans):
        role = prompts[-1].kind(span[-1]).name.lower()
        part = {"part": "message", "name": f"message {index + 1}", "role": role}
        yield span, part | {"changes": ratio(new[index], sent[index])}


def _message_spans(prompt: Fingerprint) -> list[range]:
    kinds = prompt.kinds
    spoken = [block for block, kind in enumerate(kinds) if kind & ~STARTS_MESSAGE > Kind.SYSTEM]
    if not spoken:
        return []
    starts = [spoken[0], *(block for block in spoken[1:] if kinds[block] & STARTS_MESSAGE)]
    return [range(start, end) for start, end in pairwise([*starts, spoken[-1] + 1])]


def _break(parts: list[Json], pairs: int) -> Json | None:
    """The first place in tools or system text that keeps changing."""

    def keeps_changing(place: Json) -> bool:
        return pairs > 0 and round(place["changes"] * pairs) >= min(_HABIT, pairs)

    for index, part in enumerate(parts):
        if part["part"] != "message" and keeps_changing(part):
            line: Json = next(filter(keeps_changing, part.get("changing_lines", ())), {})
            where = part["name"] + (f" line {line['line']}" if line else "")
            where += f" ({line['looks_like']})" if line.get("looks_like") else ""
            changes = (line or part)["changes"]
            return {"part": index, "line": line.get("line"), "where": where, "changes": changes}
    return None
