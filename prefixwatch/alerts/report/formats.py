"""Lays a report out as HTML, Markdown and Slack blocks. Users' text stays text in each."""

import html
import re
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from prefixwatch.alerts.channels.channel import Message
from prefixwatch.alerts.channels.slack import escaped, link, section, slack_payload
from prefixwatch.alerts.report.outline import Section
from prefixwatch.alerts.report.wording import outline_of
from prefixwatch.core.display import money, percent, printable
from prefixwatch.core.usage import Json

_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])")
_SLACK_ROWS = 10


def as_message(report: Json, dashboard: str | None) -> Message:
    return Message(
        outline_of(report).subject,
        as_slack(report, dashboard),
        {"type": "report", "timestamp": report["period"]["until"], "data": report},
        as_markdown(report),
        as_html(report, dashboard),
    )


def as_html(report: Json, dashboard: str | None) -> str:
    # Two months of days would not fit.
    is_paired = report["period"]["length"] == "week" and report["previous"]
    earlier = report["previous_days"] if is_paired else []
    days = [day | {"date": date.fromisoformat(day["day"])} for day in earlier + report["days"]]
    return _page().render(
        outline=outline_of(report),
        days=days,
        earlier=len(earlier),
        dearest=max(day["cost"] or 0 for day in days),
        dashboard=dashboard,
    )


@cache
def _page() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"money": money, "percent": percent, "printable": printable}
    return environment.get_template("report.html")


def as_markdown(report: Json) -> str:
    outline = outline_of(report)
    parts = [f"# {outline.title}", _plain(outline.dates), _plain(outline.summary)]
    if outline.tiles:
        parts.append(_table(("", "Now", "Change"), [tile[:3] for tile in outline.tiles]))
    for each in outline.sections:
        parts += _markdown_section(each)
    parts += ["---", _plain(" ".join(outline.notes))] if outline.notes else []
    return "\n\n".join(parts) + "\n"


def _markdown_section(part: Section) -> Iterator[str]:
    yield f"## {_plain(part.title)}"
    if part.bars:
        yield _table(("", "Change"), [(bar.name, bar.value) for bar in part.bars])
    if part.rows:
        yield _table(part.headers, part.rows)
    for rank, item in enumerate(part.items, 1):
        heading = _plain(f"{item.title}: {item.value}.")
        yield f"{rank}. **{heading}** {_plain(' '.join(item.lines))}"
    yield from map(_plain, filter(None, [*part.lines, part.note]))


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Padded, since this is also what a terminal and a plain-text e-mail show."""
    cells = [list(map(_plain, row)) for row in (headers, *rows)]
    first, *rest = (max(3, *map(len, column)) for column in zip(*cells, strict=True))
    cells.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in rest)])
    padded = ([name.ljust(first), *map(str.rjust, figures, rest)] for name, *figures in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def _plain(text: str) -> str:
    return html.escape(_MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(text)), quote=False)


def as_slack(report: Json, dashboard: str | None) -> Json:
    outline = outline_of(report)
    tiles = [
        f"{tile.name}: *{escaped(tile.value)}*" + (tile.change and f", {escaped(tile.change)}")
        for tile in outline.tiles
    ]
    parts = [
        f"{escaped(outline.dates)}\n{escaped(outline.summary)}",
        "\n".join(tiles),
        *("\n".join(_slack_lines(each)) for each in outline.sections),
        escaped(" ".join(outline.notes)),
        link(dashboard, "Open the dashboard") if dashboard else "",
    ]
    return slack_payload(outline.subject, [section(part) for part in parts if part])


def _slack_lines(part: Section) -> Iterator[str]:
    yield f"*{escaped(part.title)}*"
    if part.bars:
        yield escaped(", ".join(f"{bar.name} {bar.value}" for bar in part.bars))
    for name, *figures in part.rows[:_SLACK_ROWS]:
        named = zip(part.headers[1:], figures, strict=True)
        text = ", ".join(f"{header} {figure}".lower() for header, figure in named)
        yield escaped(f"\N{BULLET} {name}: {text}")
    if len(part.rows) > _SLACK_ROWS:
        yield "The full report has more rows."
    for item in part.items:
        yield escaped(f"\N{BULLET} {item.title}: {item.value}. {' '.join(item.lines)}")
    yield from map(escaped, part.lines)
