"""The pure rewrite that gives a request a set of markers."""

from collections.abc import Mapping

from prefixwatch.client.fixes.view import View
from prefixwatch.core.wire.editing import Draft, Editor


def with_markers(view: View, editor: Editor, wanted: Mapping[int, bool]) -> View:
    draft = marked(view, editor, wanted)
    return view.after(draft) if draft else view


def marked(view: View, editor: Editor, wanted: Mapping[int, bool]) -> Draft | None:
    """`wanted` says, by block, whether the TTL is long. None if there is nothing to change."""
    present = {marker.block: marker for marker in view.prompt.markers}
    draft, is_changed = Draft(view.request), False
    for at in sorted(present.keys() | wanted.keys(), reverse=True):
        old, block = present.get(at), view.blocks[at]
        if old and wanted.get(at) == old.long:
            continue
        if old and old.implicit:
            editor.drop_implicit(draft)
        elif old and not editor.unmark(draft, block):
            return None
        if at in wanted and editor.can_mark(block):
            editor.mark(draft, block, wanted[at])
        is_changed = True
    return draft if is_changed else None


def has_uncounted_marker(view: View) -> bool:
    """Whether it takes a slot that `prompt.markers` does not show, so that none may be added."""
    markers = view.prompt.markers
    tools = view.request.get("tools") or ()
    return (
        view.hides_marker
        or len({marker.block for marker in markers}) < len(markers)
        or bool(view.request.get("cache_control")) > any(marker.implicit for marker in markers)
        or any(tool.get("defer_loading") and tool.get("cache_control") for tool in tools)
        or any(_markers_in(Draft(view.request).get(view.blocks[m.block].path)) > 1 for m in markers)
    )


def _markers_in(part: object) -> int:
    if not isinstance(part, dict) or not isinstance(part.get("content"), list):
        return 0
    return sum(bool(each.get("cache_control")) for each in (part, *part["content"]))
