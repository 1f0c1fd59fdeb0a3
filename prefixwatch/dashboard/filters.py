"""The controls for the period and the labels. They read the URL and write to it."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import cache
from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from prefixwatch.dashboard.markup import draw
from prefixwatch.dashboard.period import PRESETS
from prefixwatch.dashboard.view import LABELS, Change, View, set_params

Changes = dict[str, Change]


def bound(key: str, value: Any, to_params: Callable[[Any], Changes]) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and put what is chosen into the URL."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: set_params(**to_params(st.session_state[key]))}


def draw_filters(view: View) -> None:
    st.segmented_control(
        "Period",
        list(PRESETS),
        format_func=PRESETS.__getitem__,
        label_visibility="collapsed",
        **bound("period", view.period.preset, _preset),
    )
    menu = st.popover("Filters", icon=":material/filter_list:", key="filters", on_change="rerun")
    if menu.open:
        with menu, st.container(width=560):
            _draw_menu(view)


def draw_template_menu(view: View) -> None:
    chosen = view.param("template")
    st.selectbox(
        "Template",
        _with(chosen, view.choices["template"]),
        label_visibility="collapsed",
        width=190,
        **bound("shown-template", chosen, lambda name: {"template": name}),
    )


def draw_chips(view: View, but: str | None = None) -> None:
    labels = {name: value for name, value in view.labels.items() if name != but}
    tags = labels.pop("tag", [])
    chips = [(name, value, view.link(None, **{name: None})) for name, value in labels.items()]
    chips += [("tag", tag, view.link(tag=[t for t in tags if t != tag])) for tag in tags]
    if chips:
        draw("chips", chips=chips)


def _draw_menu(view: View) -> None:
    left, right = st.columns(2)
    period = view.period
    days = view.local(period.since).date(), view.local(period.until - 1).date()
    # Its key follows the period, as setting its value would undo a half-made choice.
    key = f"days-{days}"
    left.date_input(
        "Dates",
        days,
        format="YYYY-MM-DD",
        key=key,
        on_change=lambda: set_params(**_dates(st.session_state[key], view.zone.key)),
    )
    right.selectbox(
        "Time zone",
        _with(view.zone.key, _zones()),
        **bound("timezone", view.zone.key, lambda zone: {"timezone": zone}),
    )
    for index, name in enumerate(name for name in LABELS if name != "tag"):
        with right if index % 2 else left:
            _draw_label(view, name)
    tags = view.labels.get("tag", [])
    right.multiselect(
        "Tags",
        list(dict.fromkeys([*view.choices["tag"], *tags])),
        placeholder="Any",
        **bound("tag", list(dict.fromkeys(tags)), lambda chosen: {"tag": chosen}),
    )


def _draw_label(view: View, name: str) -> None:
    st.selectbox(
        name.capitalize(),
        _with(view.param(name), view.choices[name]),
        index=None,
        placeholder="Any",
        **bound(name, view.param(name), lambda value: {name: value}),
    )


def _preset(chosen: str | None) -> Changes:
    return {"since": chosen, "until": None} if chosen else {}


def _dates(days: tuple[date, ...], zone: str) -> Changes:
    if len(days) < 2:
        return {}
    since, until = days[0], days[1] + timedelta(days=1)
    # Without the zone, the link would mean other hours in another browser.
    return {"since": since.isoformat(), "until": until.isoformat(), "timezone": zone}


def _with(chosen: str | None, options: list[str]) -> list[str]:
    return options if chosen is None or chosen in options else [chosen, *options]


@cache
def _zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]
