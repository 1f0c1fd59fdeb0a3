"""What the viewer has asked to see. All of it is in the URL, so any view can be linked to."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st

from prefixwatch.core.clock import HOUR, parse_time, to_datetime, to_micros, wall_clock
from prefixwatch.core.display import UNKNOWN
from prefixwatch.core.usage import Json
from prefixwatch.dashboard import api
from prefixwatch.dashboard.period import Period, period_of

LABELS = ("template", "model", "provider", "scope", "source", "tag")
_SHARED = ("since", "until", "timezone", *LABELS)
"""These follow the viewer from page to page. Other parameters belong to one page."""

Params = Mapping[str, list[str]]
Change = str | list[str] | None


class BadLink(ValueError):
    """The message says which part of the URL cannot be read."""


@dataclass(frozen=True)
class View:
    page: str
    params: Params
    period: Period
    zone: ZoneInfo
    now: int
    choices: Json
    access: Json

    def param(self, name: str) -> str | None:
        return _last(self.params, name)

    @property
    def labels(self) -> Json:
        chosen: Json = {name: self.param(name) for name in LABELS}
        chosen["tag"] = self.params.get("tag")
        return {name: value for name, value in chosen.items() if value}

    @property
    def may_change(self) -> bool:
        return bool(self.access["scope"] == "admin")

    @property
    def zone_name(self) -> str:
        return self.zone.key.replace("_", " ")

    def get(self, path: str, period: Period | None = None, **more: Any) -> Json:
        """Ask the API about the calls in view."""
        selection = (period or self.period).query() | self.labels | {"timezone": self.zone.key}
        return api.get(path, **selection | more)

    def link(self, page: str | None = None, **changes: Change) -> str:
        """To another page, or with no `page` to this one as it is."""
        return link(self.page if page is None else page, self.params, page is None, **changes)

    def local(self, time: str | int) -> datetime:
        moment = to_datetime(time) if isinstance(time, int) else datetime.fromisoformat(time)
        return moment.astimezone(self.zone)

    def day(self, time: str | int, *beside: str | int) -> str:
        """With its year, unless it and the times shown `beside` it are all near."""
        moment, today = self.local(time), self.local(self.now)
        is_near = all(abs((self.local(each) - today).days) < 180 for each in (time, *beside))
        return f"{moment.day} {moment:%b}" + ("" if is_near else f" {moment.year}")

    def moment(self, time: str | int | None) -> str:
        return UNKNOWN if time is None else f"{self.day(time)}, {self.local(time):%H:%M}"

    def age(self, time: str) -> int:
        return self.now - to_micros(self.local(time))


def url_params() -> Params:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def link(page: str, params: Params, keeps_all: bool = False, **changes: Change) -> str:
    kept = {name: value for name, value in params.items() if keeps_all or name in _SHARED}
    query = urlencode({n: v for n, v in (kept | changes).items() if v}, doseq=True)
    return f"./{page}?{query}" if query else f"./{page}"


def set_params(**changes: Change) -> None:
    merged = {**url_params(), **changes}
    st.query_params.from_dict({name: value for name, value in merged.items() if value})


def current_view(page: str, choices: Json) -> View:
    params, now = url_params(), wall_clock()
    zone = _zone(_last(params, "timezone"))
    stored = (now - HOUR, now)
    if choices["since"]:
        stored = parse_time(choices["since"], now), parse_time(choices["until"], now)
    try:
        period = period_of(_last(params, "since"), _last(params, "until"), zone, now, stored)
    except ValueError as error:
        raise BadLink(str(error)) from None
    return View(page, params, period, zone, now, choices, api.get("/v1/access"))


def _last(params: Params, name: str) -> str | None:
    return params.get(name, [""])[-1] or None


def _zone(asked: str | None) -> ZoneInfo:
    try:
        return ZoneInfo(asked or st.context.timezone or "UTC")
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if asked:
            raise BadLink(f"{asked!r} is not a time zone such as Europe/Paris") from None
        return ZoneInfo("UTC")
