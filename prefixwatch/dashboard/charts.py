"""Charts over time, as Vega-Lite. They share one axis, one tooltip and the theme's colours."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import streamlit as st

from prefixwatch.core.clock import DAY, to_micros, zone_offsets
from prefixwatch.core.display import money, number, percent
from prefixwatch.core.usage import Json
from prefixwatch.dashboard.markup import note
from prefixwatch.dashboard.theme import COLOURS, LOSS, PLAIN, RELEASE
from prefixwatch.dashboard.view import View

COSTS = (
    ("read", "Cache read", "cache_read_cost"),
    ("write", "Cache write", "cache_write_cost"),
    ("uncached", "Uncached", "uncached_cost"),
    ("output", "Output", "output_cost"),
)

_DASHES = {"line": [1, 0], "dashed": [5, 4], "dotted": [1.5, 3]}
_X = {"field": "x", "type": "temporal"}
_DOLLARS = (
    "format(datum.value, datum.value >= 1000 ? '$.3~s' : datum.value % 1 == 0 ? '$d'"
    " : datum.value >= 0.1 ? '$.2f' : '$.3~r')"
)
_LONGEST_BRIDGE = 4
"""A line breaks where more steps than this have no calls."""


@dataclass(frozen=True)
class Line:
    label: str
    field: str
    colour: str
    show: Callable[[float | None], str] = money
    stroke: str = "line"

    @property
    def legend(self) -> tuple[str, str]:
        return f"{self.colour} {self.stroke}", self.label


class Level(NamedTuple):
    value: float
    label: str
    stroke: str = "dashed"

    @property
    def legend(self) -> tuple[str, str]:
        return f"plain {self.stroke}", self.label


class Event(NamedTuple):
    time: str
    label: str
    is_alert: bool


def lines(
    view: View,
    points: Sequence[Json],
    drawn: Sequence[Line],
    height: int,
    *,
    levels: Sequence[Level] = (),
    events: Sequence[Event] = (),
    lacking: str = "Nothing to show in this period.",
) -> None:
    """The first line is the subject. If it is a share, the axis runs from 0 to 100%."""
    subject = drawn[0]
    if all(point[subject.field] is None for point in points):
        note(lacking, "empty")
        return
    axis = _Axis(view, top=12 if events else 8)
    y = _y(is_share=subject.show is percent)
    layers = [_level(level, y) for level in levels]
    for line in reversed(drawn):
        layers += _line(axis, points, line, y, is_subject=line is subject)
    tips = [(line.label, line.field, line.show) for line in drawn]
    layers += [_hover(axis, points, tips), *_events(axis, events)]
    _draw(axis, layers, height, f"{subject.label} over time")


def bars(
    view: View,
    points: Sequence[Json],
    costs: Sequence[tuple[str, str, str]],
    height: int,
    lacking: str = "No cost is known for these calls.",
) -> None:
    """Money in each step, stacked. Each part has a colour, a label and a field."""
    if all(point[costs[0][2]] is None for point in points):
        note(lacking, "empty")
        return
    axis, rows = _Axis(view, top=8), []
    for point in points:
        start, end = axis.span(point)
        gap, base = (end - start) * 0.11, 0.0
        for colour, _, field in costs:
            top = base + (point[field] or 0)
            rows.append({"x": start + gap, "x2": end - gap, "y": top, "y2": base, "c": colour})
            base = top
    scale = {"domain": list(COLOURS), "range": list(COLOURS.values())}
    encoding = {
        "x": _X,
        "x2": {"field": "x2"},
        "y": _y(is_share=False, is_flat=not any(row["y"] for row in rows)),
        "y2": {"field": "y2"},
        "color": {"field": "c", "type": "nominal", "scale": scale, "legend": None},
    }
    tips = [(label, field, money) for _, label, field in reversed(costs)]
    layers = [_layer(rows, {"type": "rect"}, encoding), _hover(axis, points, tips)]
    _draw(axis, layers, height, ", ".join(label for _, label, _ in costs) + " over time")


@dataclass(frozen=True)
class _Axis:
    """Vega knows only UTC and the browser's zone, so it is given local times as if UTC."""

    view: View
    top: int

    @cached_property
    def _clock_change(self) -> tuple[int, int, int] | None:
        """Its time, and the offsets before and after, in a view so short that an hour shows."""
        period = self.view.period
        if period.length > DAY:
            return None
        offsets = zone_offsets(self.view.zone, period.since, period.until)
        changes = ((time, before, after) for (_, before), (time, after) in pairwise(offsets))
        return next((each for each in changes if period.since < each[0] <= period.until), None)

    def at(self, time: str | int) -> int:
        """Across a change of the clocks it runs on evenly, and the labels jump instead."""
        local = self.view.local(time)
        if change := self._clock_change:
            return (to_micros(local) + change[1]) // 1000
        return to_micros(local.replace(tzinfo=UTC)) // 1000

    @property
    def ends(self) -> tuple[int, int]:
        return self.at(self.view.period.since), self.at(self.view.period.until)

    def span(self, point: Json) -> tuple[int, int]:
        first, last = self.ends
        start, end = (min(max(self.at(point[n]), first), last) for n in ("time", "until"))
        return start, end

    @property
    def x(self) -> Json:
        length = self.view.period.length
        day = "%b %Y" if length > 300 * DAY else "%-d %b"
        tick = "time(datum.value)"
        if self._clock_change:
            time, before, after = self._clock_change
            tick += f" + ({tick} < {self.at(time)} ? 0 : {(after - before) // 1000})"
        pattern = f"utcFormat({tick}, '%H:%M') == '00:00' ? '{day}' : '%H:%M'"
        axis = {"labelExpr": f"utcFormat({tick}, {pattern})", "grid": False, "title": None}
        axis |= {"tickCount": {"expr": "min(ceil(width / 100), 8)"}, "labelFlush": False}
        first, last = self.ends
        scale = {"type": "utc", "domain": [first, last]}
        return _X | {"scale": scale, "axis": axis}


def _y(is_share: bool, is_flat: bool = False) -> Json:
    axis: Json = {"values": [0, 0.5, 1], "format": ".0%"} if is_share else {"labelExpr": _DOLLARS}
    scale = {"domain": [0, 1]} if is_share or is_flat else {"zero": True, "nice": 3}
    axis |= {"title": None, "tickCount": 3, "labelFlush": False}
    return {"field": "y", "type": "quantitative", "axis": axis, "scale": scale}


def _layer(rows: Sequence[Json], mark: Json, encoding: Json) -> Json:
    return {"data": {"values": rows}, "mark": mark | {"aria": False}, "encoding": encoding}


def _line(
    axis: _Axis, points: Sequence[Json], line: Line, y: Json, is_subject: bool
) -> Iterator[Json]:
    runs = _runs(axis, points, line.field)
    rows = [row for run in runs for row in run]
    colour, place = COLOURS[line.colour], {"x": _X, "y": y}
    joined = place | {"detail": {"field": "run", "type": "nominal"}}
    curve = {"interpolate": "monotone", "color": colour}
    if is_subject:
        stops = [{"offset": 0, "color": f"{colour}00"}, {"offset": 1, "color": f"{colour}38"}]
        fade = {"gradient": "linear", "x1": 0, "x2": 0, "y1": 1, "y2": 0, "stops": stops}
        area = {"type": "area", **curve, "color": fade, "opacity": 1}
        yield _layer(rows, area, joined | {"y": y | {"stack": None}})
    stroke = {"strokeWidth": 2 if is_subject else 1.4, "strokeDash": _DASHES[line.stroke]}
    yield _layer(rows, {"type": "line", **curve, **stroke, "strokeJoin": "round"}, joined)
    if alone := [run[0] for run in runs if len(run) == 1]:
        dot = {"type": "circle", "size": 36 if is_subject else 12, "opacity": 1, "color": colour}
        yield _layer(alone, dot, place)


def _runs(axis: _Axis, points: Sequence[Json], field: str) -> list[list[Json]]:
    step = axis.at(points[0]["until"]) - axis.at(points[0]["time"])
    runs: list[list[Json]] = []
    usual = 0
    for point in points:
        if point[field] is None:
            continue
        start, end = axis.span(point)
        x = (start + end) // 2
        if not runs or x - runs[-1][-1]["x"] > _LONGEST_BRIDGE * step:
            runs.append([])
        elif end - start < step / 4 and input_of(point) < usual / 4:
            # The few calls of a step that has just begun would read as a sudden swing.
            continue
        runs[-1].append({"x": x, "y": point[field], "run": len(runs)})
        usual = input_of(point)
    return runs


def input_of(counts: Json) -> int:
    return sum(counts[name] or 0 for name in ("uncached", "cache_read", "cache_write"))


def _level(level: Level, y: Json) -> Json:
    mark = {"type": "rule", "color": PLAIN, "strokeDash": _DASHES[level.stroke], "strokeWidth": 1.2}
    return _layer([{"y": level.value}], mark, {"y": y})


def _hover(
    axis: _Axis, points: Sequence[Json], tips: Sequence[tuple[str, str, Callable[..., str]]]
) -> Json:
    tips = [*tips, ("Requests", "requests", number)]
    rows = []
    for point in points:
        start, end = axis.span(point)
        tip = {"title": f"{axis.view.moment(point['time'])} to {axis.view.moment(point['until'])}"}
        tip |= {label: show(point[field]) for label, field, show in tips}
        rows.append({"x": start, "x2": end, "tip": tip})
    encoding = {"x": axis.x, "x2": {"field": "x2"}, "tooltip": {"field": "tip"}}
    mark = {"type": "rect", "fill": PLAIN, "fillOpacity": 0}
    return _layer(rows, mark, encoding) | {"name": "hover"}


def _events(axis: _Axis, events: Sequence[Event]) -> Iterator[Json]:
    """Releases are flagged above the plot, and alerts at its foot, since one follows the other."""
    first, last = axis.ends
    # The axis of an open period ends with the last whole minute.
    latest = axis.at(axis.view.now) if axis.view.period.is_open else last
    rows: list[Json] = [
        {
            "x": min(axis.at(event.time), last),
            "label": event.label[:24],
            "is_alert": event.is_alert,
            "tip": {"title": axis.view.moment(event.time)}
            | {"Alert" if event.is_alert else "Release": event.label},
        }
        for event in events
        if first <= axis.at(event.time) <= latest
    ]
    tipped = {"x": _X, "tooltip": {"field": "tip"}}
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 80}
    if releases := [row for row in rows if not row["is_alert"]]:
        yield _layer(releases, {"type": "rule", "color": RELEASE, "opacity": 0.7}, {"x": _X})
        yield _layer(releases, dot | {"shape": "diamond", "color": RELEASE, "y": -7}, tipped)
        room = (last - first) / 70
        following = [*(row["x"] for row in releases[1:]), last]
        named = [
            row
            for row, end in zip(releases, following, strict=True)
            if end - row["x"] > room * (len(row["label"]) + 2)
        ]
        text = {"type": "text", "align": "left", "dx": 8, "y": -7, "color": RELEASE}
        text |= {"fontSize": 12, "fontWeight": 600}
        yield _layer(named, text, {"x": _X, "text": {"field": "label"}})
    if alerts := [row for row in rows if row["is_alert"]]:
        yield _layer(alerts, dot | {"color": LOSS, "y": "height"}, tipped)


def _draw(axis: _Axis, layers: list[Json], height: int, description: str) -> None:
    labels = {"labelColor": PLAIN, "labelFontSize": 12, "labelPadding": 7}
    spec = {
        "layer": layers,
        "background": "transparent",
        "padding": {"top": axis.top, "bottom": 0, "left": 0, "right": 2},
        "config": {"axis": labels | {"gridColor": PLAIN, "gridOpacity": 0.16}},
    }
    st.vega_lite_chart(spec=spec, width="stretch", height=height, alt=description)
