"""Decides what is done to a call's system text."""

from prefixwatch.client.fixes import relocation
from prefixwatch.client.fixes.declared import OPEN, declared_lines, labelled_lines
from prefixwatch.client.fixes.dialect import Dialect
from prefixwatch.client.fixes.outline import BREAK, Outline, joined, lines_of, outline_without
from prefixwatch.client.fixes.relocation import Layout, Piece
from prefixwatch.client.fixes.templates import Template, Templates, Turn
from prefixwatch.client.fixes.view import CHARS_PER_TOKEN, View, forget_oldest
from prefixwatch.client.fixes.volatility import System
from prefixwatch.client.labels import Labels
from prefixwatch.core.plan import Fix

_WORTH_MOVING = 400
"""Characters of static text that have to follow a gap, or precede it for a split."""
_MAX_TURNS = 2048
_MAX_KEPT_CHARS = 8 << 20


def system_text(view: View) -> str:
    """The system blocks as one text; empty unless each is plain text from one speaker."""
    values = [block.value for block in view.system]
    is_plain = all(isinstance(value, str) and BREAK[0] not in value for value in values)
    return joined(values) if values and is_plain and _has_one_speaker(view) else ""


def _has_one_speaker(view: View) -> bool:
    """Messages with other roles or names, as in few-shot examples, cannot be made into one."""
    messages = (view.request[str(b.path[0])][b.message] for b in view.system if b.message >= 0)
    return len({(message.get("role"), message.get("name")) for message in messages}) < 2


def lift_instructions(view: View, dialect: Dialect, templates: Templates) -> View | None:
    """By the request alone, since these models bind their reasoning."""
    text = view.request.get("instructions")
    is_long = isinstance(text, str) and len(text) > _WORTH_MOVING
    has_input = is_long and view.request.get("input")
    if not has_input or Fix.MARKERS in dialect.skipped or templates.keeps_instructions:
        return None
    lines = lines_of(text := f"{text}\n")
    is_last = dialect.rules.instructions_last
    staying = declared_lines(text) | labelled_lines(lines) if is_last else set()
    rest = sum(len(line) for at, line in enumerate(lines) if at not in staying)
    return relocation.lifted(view, lines, staying) if rest > _WORTH_MOVING else None


def observe(
    template: Template, given: View, view: View, text: str, labels: Labels, now: int
) -> System:
    """Compare the call with the last one that had the same messages."""
    volatility, turns, number = template.volatility, template.turns, len(view.answers)
    keys = view.chain(view.static, view.stable, hash(labels.conversation or labels.task))
    at = next((at for at in range(len(keys) - 1, -1, -1) if keys[at] in turns), None)
    earlier = None if at is None else turns[keys[at]]
    continues = earlier is not None and earlier.number < number
    if not volatility.is_volatile and (outline := _by_request(given, text, guesses=False)):
        volatility.adopt(outline)
    system = volatility.observe(text, now, continues)
    turn = Turn(system, number, view.prompt.params.get("cache_key"))
    if earlier and at is not None:
        if earlier.system:
            shared = sum(each[1] for each in view.measures[view.static : view.static + at + 1])
            volatility.compare(earlier.system, system, shared, continues)
        if continues:
            del turns[keys[at]]
            if turn.cache_key and earlier.cache_key and (earlier.number or labels.conversation):
                template.key_changes += turn.cache_key != earlier.cache_key
        elif at == len(keys) - 1 and earlier.system != system:
            turn.system = None
    for key in keys[-1:] if number else keys[-2:]:
        turns[key] = turn
    kept = sum(map(len, system.gaps))
    forget_oldest(turns, max(16, min(_MAX_TURNS, _MAX_KEPT_CHARS // (kept + 1))))
    return system


def lay_out(
    template: Template,
    given: View,
    view: View,
    text: str,
    system: System,
    dialect: Dialect,
    allowed: frozenset[Fix],
    is_bound: bool,
) -> Layout:
    may_move = Fix.RELOCATE in allowed
    if not text:
        return Layout(view)
    if is_bound:
        outline = _by_request(given, text, guesses=may_move)
        gaps = outline.gaps_in(text) if outline else None
        if not outline or not gaps:
            return Layout(view)
        pieces, may_split = [Piece(gap) for gap in gaps], True
    else:
        sizes = [size for _, size, _ in view.measures]
        least = dialect.rules.min_tokens * CHARS_PER_TOKEN / template.scale
        if sum(sizes) < least or not template.volatility.may_change(text):
            return Layout(view)
        outline, pieces = system.outline, template.volatility.pieces(system)
        # A head too short to cache gains nothing, and a split loses what is cached unsplit.
        may_split = sum(sizes[: view.tools]) + len(outline.runs[0]) >= 0.9 * least
    head = len(outline.runs[0])
    is_worth = outline.size - head >= _WORTH_MOVING or any(piece.changing for piece in pieces)
    if may_move and is_worth:
        return relocation.relocated(view, dialect, outline, pieces)
    if may_split and Fix.SPLIT in allowed and head >= _WORTH_MOVING:
        return relocation.split_at(view, dialect, head)
    return Layout(view, view.tools - 1)


def _by_request(given: View, text: str, guesses: bool) -> Outline | None:
    """The outline that the request alone gives: around `dynamic` text, else clocks and ids."""
    is_declared = any(isinstance(b.value, str) and OPEN in b.value for b in given.system)
    if not text or not (is_declared or guesses):
        return None
    lines = lines_of(text)
    volatile = declared_lines(system_text(given)) if is_declared else labelled_lines(lines)
    return outline_without(lines, volatile) if volatile else None
