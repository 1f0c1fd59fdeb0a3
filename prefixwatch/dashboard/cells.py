"""What a table's cell can hold besides a figure."""

from base64 import b64encode
from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from prefixwatch.core.display import UNKNOWN, percent
from prefixwatch.dashboard.theme import PLAIN, READ

_WIDTH, _HEIGHT, _MARGIN = 132, 24, 2


def name(text: str | None, href: str | None = None) -> str:
    if not text:
        return UNKNOWN
    if href is None:
        return Markup('<span class="name" title="{0}">{0}</span>').format(text)
    return Markup('<a class="name" href="{1}" title="{0}">{0}</a>').format(text, href)


def prose(text: str) -> str:
    """The service's own sentences put code between backticks."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else part for n, part in enumerate(parts))


def tinted(text: str, mood: str) -> str:
    return Markup('<span class="{}">{}</span>').format(mood, text)


def pill(text: str, mood: str = "") -> str:
    return tinted(text, f"pill {mood}")


def meter(parts: Iterable[tuple[str, float]], label: str = "") -> str:
    """A bar of coloured shares."""
    bars = Markup().join(
        Markup('<i class="{}" style="width:{:.2%}"></i>').format(colour, share)
        for colour, share in parts
    )
    after = Markup("<span>{}</span>").format(label) if label else ""
    return Markup('<span class="meter">{}</span>{}').format(bars, after)


def hit_meter(rate: float | None) -> str:
    return meter([("read", rate or 0)], percent(rate))


def sparkline(points: Sequence[tuple[float, float]]) -> str:
    """Both coordinates run from 0 to 1, so that all rows share a scale."""
    if not points:
        return UNKNOWN
    wide, high, base = _WIDTH - 2 * _MARGIN, _HEIGHT - 2 * _MARGIN, _HEIGHT - _MARGIN
    spots = [(round(_MARGIN + x * wide, 1), round(base - y * high, 1)) for x, y in points]
    line = " ".join(f"{x},{y}" for x, y in spots)
    (first, _), (last, end) = spots[0], spots[-1]
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}">'
        f'<path d="M{_MARGIN},{base}h{wide}" stroke="{PLAIN}" opacity=".25"/>'
        f'<path d="M{first},{base} {line} {last},{base}" fill="{READ}" opacity=".14"/>'
        f'<path d="M{line}" fill="none" stroke="{READ}" stroke-width="1.5"'
        ' stroke-linejoin="round"/>'
        f'<circle cx="{last}" cy="{end}" r="2" fill="{READ}"/></svg>'
    )
    words = f"From {percent(points[0][1])} to {percent(points[-1][1])}"
    return Markup('<img src="{0}" alt="{1}" title="{1}">').format(image_url(svg), words)


def image_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
