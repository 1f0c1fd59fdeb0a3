"""Chooses among buckets that tell of the same usage, so that each token counts once.

One day may come by the hour from the API, whole from an export with names in place of ids, and
again from a page that was grouped in another way. The order in which they came plays no part.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from operator import add
from typing import Any, NamedTuple

from prefixwatch.core.bucket import Line
from prefixwatch.store.buckets import Revision


class View(NamedTuple):
    """A period's usage, split up in one way."""

    time: int
    until: int
    is_polled: bool
    lines: list[Line]


def without_overlaps(revisions: Iterable[Revision]) -> list[View]:
    """Of all sets of views whose periods do not overlap, the one that accounts for the most."""
    views = sorted(_views(revisions), key=lambda view: (view.until, view.time))
    ends = [view.until for view in views]
    # `best[n]` is the best choice among the first n views: its merit, and its last view's index.
    best: list[tuple[tuple[Any, ...], int | None]] = [((0, 0, 0, 0), None)]
    for index, view in enumerate(views):
        before, _ = best[bisect_right(ends, view.time)]
        merit = tuple(map(add, before, _merit(view)))
        best.append((merit, index) if merit > best[-1][0] else best[-1])
    chosen, (_, last) = [], best[-1]
    while last is not None:
        chosen.append(views[last])
        _, last = best[bisect_right(ends, views[last].time)]
    return chosen[::-1]


def _views(revisions: Iterable[Revision]) -> list[View]:
    """Buckets that are split up alike are joined: each may be of another workspace or key."""
    alike: defaultdict[tuple[Any, ...], dict[tuple[Any, ...], Line]] = defaultdict(dict)
    for revision in sorted(revisions):
        lines = revision.read_lines()
        is_polled = bool(revision.reader)
        known = alike[revision.time, revision.until, is_polled, () if is_polled else _split(lines)]
        for line in lines:
            # An export made while the period still ran holds less than one made after it.
            other = known.setdefault(labels := line.labels, line)
            if _size(line) > _size(other):
                known[labels] = line
    return [
        View(time, until, is_polled, list(lines.values()))
        for (time, until, is_polled, _), lines in sorted(alike.items())
    ]


def _split(lines: list[Line]) -> tuple[bool, ...]:
    """Which labels are given, and whether they are ids or names."""
    used = (any(values) for values in zip(*(line.labels[:5] for line in lines), strict=True))
    names = (name for line in lines for name in (line.api_key, line.workspace) if name)
    return *used, any(name.startswith(("apikey_", "wrkspc_", "key_", "proj_")) for name in names)


def _size(line: Line) -> int | Decimal:
    return abs(line.billed) or line.input + line.output


def _merit(view: View) -> tuple[Any, ...]:
    """Among equal amounts: what can be priced, then what was polled, then the finer detail."""
    size = sum(map(_size, view.lines))
    with_model = sum(_size(line) for line in view.lines if line.model)
    return size, with_model, size * view.is_polled, len(view.lines)
