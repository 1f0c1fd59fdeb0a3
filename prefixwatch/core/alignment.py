"""What a series of prompts has in common, as runs of lines with a gap between each two.

An empty first or last run stands for a gap at that end.
"""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain
from typing import TypeVar

Line = TypeVar("Line", bound=Hashable)


def common_runs(runs: Sequence[Sequence[Line]], other: Sequence[Line]) -> list[list[Line]]:
    """What remains of the runs once `other` is taken into account."""
    known = list(chain.from_iterable(runs))
    gaps = set(accumulate(map(len, runs[:-1])))
    common: list[list[Line]] = [[]]
    expected = 0, 0
    for pair in (*_equal_lines(known, other), (len(known), len(other))):
        if pair != expected or pair[0] in gaps:
            common.append([])
        common[-1] += known[pair[0] : pair[0] + 1]
        expected = pair[0] + 1, pair[1] + 1
    return common


def find_runs(runs: Sequence[bytes], lines: bytes) -> list[int] | None:
    """Where each run of line hashes starts, or None if they do not account for `lines`."""
    if len(runs) < 2:
        return [0] if lines == b"".join(runs) else None
    starts, end, last = [0], len(runs[0]), len(lines) - len(runs[-1])
    if end > last or not lines.startswith(runs[0]) or not lines.endswith(runs[-1]):
        return None
    for run in runs[1:-1]:
        if (start := lines.find(run, end, last)) < 0:
            return None
        starts.append(start)
        end = start + len(run)
    return [*starts, last]


def _equal_lines(one: Sequence[Line], other: Sequence[Line]) -> list[tuple[int, int]]:
    # The ends are matched first: that is nearly all of a prompt, and the matcher is slow.
    most = min(len(one), len(other))
    head = next((at for at in range(most) if one[at] != other[at]), most)
    foot = next((at for at in range(most - head) if one[~at] != other[~at]), most - head)
    middle = SequenceMatcher(None, one[head : len(one) - foot], other[head : len(other) - foot])
    spans = [(head + a, head + b, size) for a, b, size in middle.get_matching_blocks()]
    spans = [(0, 0, head), *spans, (len(one) - foot, len(other) - foot, foot)]
    return [(a + step, b + step) for a, b, size in spans for step in range(size)]
