"""The chart of the hit rate, with what it should be and what happened meanwhile."""

from collections.abc import Sequence

from prefixwatch.core.display import percent
from prefixwatch.core.usage import Json
from prefixwatch.dashboard.charts import Event, Level, Line, lines
from prefixwatch.dashboard.markup import card
from prefixwatch.dashboard.rules import rule_title
from prefixwatch.dashboard.view import View

_HIT_RATE = Line("Hit rate", "hit_rate", "read", percent)
_TARGET = Level(0.8, "80% target")
_MOST_ALERTS = 50


def draw_hit_rate(
    view: View,
    points: Sequence[Json],
    height: int,
    more: Sequence[Line] = (),
    levels: Sequence[Level] = (),
) -> None:
    releases = [
        Event(each["time"], each["release"], is_alert=False)
        for each in view.get("/v1/releases")["releases"]
    ]
    alerts = _alerts(view)
    levels = [_TARGET, *levels]
    legend = [line.legend for line in more] + [level.legend for level in levels]
    legend += [("release diamond", "Release")] * bool(releases)
    legend += [("loss round", "Alert")] * bool(alerts)
    with card("Hit rate", legend=legend):
        lines(
            view,
            points,
            [_HIT_RATE, *more],
            height,
            levels=levels,
            events=[*releases, *alerts],
            lacking="These calls do not report cache reads.",
        )


def _alerts(view: View) -> list[Event]:
    return [
        Event(alert["fired"], f"{alert['template']}: {rule_title(alert['rule'])}", is_alert=True)
        for alert in view.get("/v1/alerts")["alerts"][:_MOST_ALERTS]
        if alert["template"] and view.period.since <= view.now - view.age(alert["fired"])
    ]
