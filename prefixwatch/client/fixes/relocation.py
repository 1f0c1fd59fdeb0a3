"""Pure rewrites of system text: splitting it, and moving its volatile lines out of the prefix."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from prefixwatch.client.fixes.dialect import Dialect
from prefixwatch.client.fixes.marking import with_markers
from prefixwatch.client.fixes.outline import BREAK, Outline
from prefixwatch.client.fixes.view import MOVED, REMINDER, View
from prefixwatch.core.plan import Fix
from prefixwatch.core.wire.editing import Draft, ResponsesEditor

_HEADING = re.compile(r"(#+ .*|<[\w-]+>|.*:\W{0,2})\s*")
_LONGEST_HEADING = 120
_FIRST_PLACEHOLDER = "[see context 1 below]"


class Piece(NamedTuple):
    """The text of one gap, by where it goes."""

    constant: str
    """To the end of the system prompt."""
    changing: str = ""
    """After the last marker."""


class Layout(NamedTuple):
    view: View
    boundary: int | None = None
    """The last block of static text."""
    fix: Fix | None = None


def is_relocated(text: object) -> bool:
    return isinstance(text, str) and _FIRST_PLACEHOLDER in text


def split_at(view: View, dialect: Dialect, offset: int) -> Layout:
    """End a block where the static text ends, at an offset into the joined system text."""
    for at, block in enumerate(view.system, view.tools):
        if offset < len(block.value):
            if not block.value[:offset].strip():
                return Layout(view, at - 1)
            if block.value[offset:].strip():
                if not dialect.editor.can_mark(block):
                    break
                dialect.editor.split(draft := Draft(view.request), block, offset)
                return Layout(view.after(draft), at, Fix.SPLIT)
        offset = max(0, offset - len(block.value) - 1 - len(BREAK))
    return Layout(view)


def relocated(view: View, dialect: Dialect, outline: Outline, pieces: Sequence[Piece]) -> Layout:
    """Leave a numbered placeholder in each gap, and give its text later under that number."""
    editor = dialect.editor
    if not editor.can_append(view.request):
        pieces = [Piece(piece.constant + piece.changing) for piece in pieces]
    holders = [f"[see context {number} below]\n" for number in range(1, len(pieces) + 1)]
    static = outline.filled(holders)[:-1].split(f"\n{BREAK}")
    static = [text for text in static if text.strip()]
    constant, changing = _labelled(outline, pieces)
    texts = [*static, constant] if constant else static
    draft = Draft(view.request)
    editor.set_system(draft, view.system, texts if dialect.keeps_parts else ["\n\n".join(texts)])
    if changing:
        is_user = dialect.late_role == "user"
        late = f"{REMINDER}{changing}\n</system-reminder>" if is_user else changing
        editor.append(draft, late, dialect.late_role)
    moved = view.after(draft)
    boundary = min(view.tools + len(static), moved.static) - 1
    return Layout(_with_old_markers(moved, view, dialect, boundary), boundary, Fix.RELOCATE)


def lifted(view: View, lines: Sequence[str], staying: set[int]) -> View:
    """Move `instructions`, which cannot be marked, to a leading developer message."""
    draft = Draft(view.request)
    text = "".join(line for at, line in enumerate(lines) if at not in staying)
    ResponsesEditor().items(draft).insert(0, {"role": "developer", "content": text[:-1]})
    if staying:
        draft.request["instructions"] = "".join(lines[at] for at in sorted(staying))[:-1]
    else:
        del draft.request["instructions"]
    return view.after(draft)


def _labelled(outline: Outline, pieces: Sequence[Piece]) -> tuple[str, str]:
    constant: list[str] = []
    changing: list[str] = []
    for number, (anchor, piece) in enumerate(zip(outline.anchors, pieces, strict=True), 1):
        label = f"{MOVED}{number}]"
        if len(anchor) <= _LONGEST_HEADING and _HEADING.fullmatch(anchor):
            label += f" {anchor.strip()}"
        texts = [text.replace(BREAK, "\n").strip("\n") for text in piece]
        if not "".join(texts).strip():
            texts = ["", "(empty)"] if piece.changing else ["(empty)", ""]
        for into, text in zip((constant, changing), texts, strict=True):
            if text.strip():
                into.append(f"{label}\n{text}")
    return "\n\n".join(constant), "\n\n".join(changing)


def _with_old_markers(moved: View, view: View, dialect: Dialect, boundary: int) -> View:
    """Give the caller's markers the places that they had, short of the text that changes."""
    wanted = {marker.block: marker.long for marker in moved.prompt.markers}
    for marker in view.prompt.markers:
        if view.tools <= marker.block < view.static:
            is_last = marker.block == view.static - 1
            wanted.setdefault(moved.static - 1 if is_last else boundary, marker.long)
    for late in [block for block in wanted if block >= moved.stable]:
        wanted.setdefault(moved.stable - 1, wanted.pop(late))
    return with_markers(moved, dialect.editor, wanted)
