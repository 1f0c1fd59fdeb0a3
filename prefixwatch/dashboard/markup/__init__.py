"""Draws HTML. Users' text goes only through here, escaped, and never through Markdown."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from prefixwatch.core.display import money, number, percent, plural
from prefixwatch.dashboard.cells import prose
from prefixwatch.dashboard.theme import COLOURS
from prefixwatch.dashboard.wording import cents, compact, estimated

Legend = Sequence[tuple[str, str]]
"""The classes of each swatch, and its label."""


def render(part: str, /, **values: Any) -> Markup:
    return Markup(_parts().get_template(f"{part}.html").render(values))


def draw(part: str, /, **values: Any) -> None:
    st.html(str(render(part, **values)))


def note(text: str, kind: str = "quiet", link: tuple[str, str] | None = None) -> None:
    draw("note", text=text, kind=kind, link=link)


@contextmanager
def card(title: str, caption: str = "", legend: Legend = ()) -> Iterator[DeltaGenerator]:
    """Gives the card's heading row, for buttons."""
    with st.container(key=f"card-{slug(title)}", height="stretch", gap="xsmall"):
        heading = st.container(horizontal=True, wrap=False, vertical_alignment="top")
        with heading:
            draw("card", title=title, caption=caption, legend=legend)
        yield heading


def slug(title: str) -> str:
    return "-".join("".join(c if c.isalnum() else " " for c in title.lower()).split())


def install() -> None:
    """The style sheet, and the script that follows links without loading the page anew."""
    colours = "".join(f"--{name}:{colour};" for name, colour in COLOURS.items())
    st.html(f"<style>:root{{{colours}}}{asset('style.css')}</style>")
    with st.container(key="script"):
        st.html(f"<script>{asset('links.js')}</script>", unsafe_allow_javascript=True)


@cache
def asset(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")


@cache
def _parts() -> Environment:
    parts = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    parts.filters |= {show.__name__: show for show in (money, number, percent, cents, compact)}
    parts.filters |= {"plural": plural, "about": estimated(cents), "prose": prose}
    return parts
