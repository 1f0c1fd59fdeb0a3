"""What every page has around it: the bar of tabs, the heading, and what to say on failure."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import streamlit as st

from prefixwatch.core.clock import DAY, wall_clock
from prefixwatch.core.display import plural
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import api, markup
from prefixwatch.dashboard.cells import image_url
from prefixwatch.dashboard.filters import draw_chips, draw_filters
from prefixwatch.dashboard.markup import asset, draw, note
from prefixwatch.dashboard.period import ALL
from prefixwatch.dashboard.screens.welcome import draw_welcome
from prefixwatch.dashboard.view import LABELS, BadLink, View, current_view, link, url_params
from prefixwatch.dashboard.wording import DOT

_REFRESH_SECONDS, _CATCH_UP_SECONDS, _RETRY_SECONDS = 60, 11, 3
_BEHIND = 1000
"""Fewer records than this wait for analysis only for a moment."""


class Screen(NamedTuple):
    title: str
    path: str
    draw: Callable[[View], None]
    needs_records: bool = True


def show(screen: Screen, screens: Sequence[Screen]) -> None:
    logo = image_url(asset("logo.svg"))
    st.set_page_config(f"{screen.title}{DOT}Prefixwatch", asset("logo.svg"), "wide")
    markup.install()
    bar, view, refresh = st.empty(), None, _REFRESH_SECONDS

    def draw_bar(firing: int = 0) -> None:
        params = url_params()
        tabs = [
            (s.title, link(s.path, params), s is screen, firing if s.path == "alerts" else 0)
            for s in screens
        ]
        is_simulated = view and view.choices["source"] == ["simulated"]
        token = view and view.access["token"]
        with bar:
            draw(
                "bar",
                now=wall_clock(),
                logo=logo,
                tabs=tabs,
                is_simulated=is_simulated,
                token=token,
            )

    try:
        view = current_view(screen.path, api.get("/v1/choices"))
        draw_bar(len(firing_now()))
        if view.choices["pending_records"] >= _BEHIND:
            refresh = _CATCH_UP_SECONDS
        # A key for each page, so that nothing of the last one lingers while this one is drawn.
        with st.container(key=f"page-{screen.title}"):
            if view.choices["since"] is None and screen.needs_records:
                refresh = _RETRY_SECONDS
                api.forget()
                draw_welcome(view)
            else:
                screen.draw(view)
    except BadLink as error:
        draw_bar()
        note(f"This link cannot be read: {error}.", "problem", ("Start again", f"./{screen.path}"))
    except api.ApiError as error:
        draw_bar()
        refresh = refresh if error.status and error.status < 500 else _RETRY_SECONDS
        way_out = {401: ("Sign in", "/sign-in"), 400: ("Start again", f"./{screen.path}")}
        note(str(error), "problem", way_out.get(error.status or 0))
    st.set_page_config(run_every=refresh)


def firing_now() -> list[Json]:
    alerts = api.get("/v1/alerts", since="1m")["alerts"]
    return [alert for alert in alerts if alert["state"] == "firing"]


@contextmanager
def heading(view: View, title: str, caption: str | None = None) -> Iterator[None]:
    """Controls go inside. Without a `caption` of its own, a page is about the filtered period."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        draw("heading", title=title, caption=caption or _period(view))
        yield
        if caption is None:
            draw_filters(view)
    if caption is None:
        draw_chips(view, but="template" if view.page == "template" else None)
    if (pending := view.choices["pending_records"]) >= _BEHIND:
        note(f"{plural(pending, 'record')} are still being analysed, and not shown yet.", "news")


def draw_heading(view: View, title: str, caption: str | None = None) -> None:
    with heading(view, title, caption):
        pass


def _period(view: View) -> str:
    period = view.period
    if period.length > 2 * DAY:
        ends = view.day(period.since, period.until), view.day(period.until - 1, period.since)
    else:
        ends = view.moment(period.since), "now" if period.is_open else view.moment(period.until)
    return " to ".join(ends) + DOT + view.zone_name


def draw_no_calls(view: View) -> None:
    if view.period.preset != ALL:
        note(
            "No calls in this period.", "empty", ("Show all time", view.link(since=ALL, until=None))
        )
    else:
        cleared = view.link(None, **dict.fromkeys(LABELS))
        note("No calls match these filters.", "empty", ("Clear them", cleared))
