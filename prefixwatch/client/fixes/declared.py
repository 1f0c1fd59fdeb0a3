"""Volatile text that one request gives away by itself, with nothing learned."""

import re
from functools import lru_cache

from msgspec.json import decode

from prefixwatch.client.fixes.view import View, encode
from prefixwatch.core.wire.editing import Draft, Editor

# Invisible characters, so that the text reads the same wherever else it is shown.
OPEN, CLOSE = "\u2063\u2064", "\u2064\u2062"

_LABELLED = re.compile(
    r"(?i)\b(current (local |utc )?(date|time)\w*|today('s date| is)|(date|time) (now|is))\b.*\d"
    r"|^\W*(now|today|date|time|datetime|timestamp)\W*[:=>].*\d"
    r"|\b(session|request|conversation|trace|run|thread|user|task)[ _-]?id\W*[:=>].*\d"
)
_LONGEST_LABELLED = 200


def undeclared(view: View, editor: Editor) -> View:
    """The request without the signs that `dynamic` puts around text."""
    draft = None
    for tool in view.blocks[: view.tools]:
        if OPEN.encode() in encode(tool.value):
            draft = draft or Draft(view.request)
            draft.put(tool.path, decode(without_signs(encode(draft.get(tool.path)).decode())))
    for block in view.blocks:
        if isinstance(block.value, str) and "\u2064" in block.value:
            text = without_signs(block.value)
            if text and text != block.value:
                editor.put_text(draft := draft or Draft(view.request), block, text)
    return view.after(draft) if draft else view


def without_signs(text: str) -> str:
    return text.replace(OPEN, "").replace(CLOSE, "")


def declared_lines(text: str) -> set[int]:
    """The lines that `dynamic` text touches."""
    lines: set[int] = set()
    end = 0
    while (start := text.find(OPEN, end)) >= 0 and (end := text.find(CLOSE, start)) >= 0:
        first = text.count("\n", 0, start)
        lines.update(range(first, first + text[start:end].rstrip("\n").count("\n") + 1))
    return lines


def labelled_lines(lines: list[str]) -> set[int]:
    """The lines that say they give the time or an id.

    Conversations with bound thinking depend on this answer, so a change to it breaks those that
    are under way.
    """
    return {at for at, line in enumerate(lines) if len(line) <= _LONGEST_LABELLED and _tells(line)}


@lru_cache(maxsize=20_000)
def _tells(line: str) -> bool:
    return _LABELLED.search(line) is not None
