"""Learns which lines of a system prompt vary, and whether they do so within a conversation."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from typing import NamedTuple

from prefixwatch.client.fixes.declared import labelled_lines
from prefixwatch.client.fixes.outline import Outline, lines_of
from prefixwatch.client.fixes.relocation import Piece
from prefixwatch.client.fixes.view import forget_oldest
from prefixwatch.core.clock import HOUR, MINUTE

_REWRITE = 1.2
"""About what a token costs when it is written again, over what reading it would have."""
_MATURE = 20
"""After this many conversations, a new gap may well come from a deploy."""
_FEW_VARIANTS = 6
_SHORT_LINE = 200
_MAX_LABELS = 16
_LABEL = re.compile(r"[^\d:=]{3,}[:=]?")


class System(NamedTuple):
    """A system text, kept as no more than its gaps."""

    outline: Outline
    gaps: list[str]


class Volatility:
    def __init__(self, text: str, now: int) -> None:
        self.outline = Outline((text,))
        self.is_volatile = False
        self.openings = 0
        self.broken_turns = 0
        """How many turns in a row had other system text than the turn before."""
        self._latest, self._changed_at = System(self.outline, []), now
        self._known = {hash(text): None}
        """The texts that were sent as they are. One that recurs has its own entry in the cache."""
        self._new_in_turns = 0
        """How often a conversation went on with new text. A quiet hour does not reset this."""
        self._labels: tuple[str, ...] = ()
        """How the single lines begin that change within a conversation."""
        self._gains: dict[str, float] = {}
        """By anchor, the characters that moving a whole gap to the end would have saved."""
        self._pieces: dict[int, None] = {}
        """Hashes of what the gaps have held lately."""
        self._rival: tuple[Outline, int] | None = None

    def adopt(self, outline: Outline, changing: Sequence[str] = ()) -> None:
        """Take the app's or the service's word for it, with the anchors of changing gaps."""
        self.outline, self.is_volatile, self._known = outline, True, {}
        self._gains.update(dict.fromkeys(changing, outline.size))

    def observe(self, text: str, now: int, continues: bool) -> System:
        self.openings += not continues
        if not self.is_volatile and hash(text) not in self._known:
            self._note_new_text(text, now, continues)
        self._follow_deploys(text)
        gaps = self.outline.gaps_in(text)
        if gaps is None:
            self.outline = _fitted(self.outline, text)
            gaps = self.outline.gaps_in(text) or []
            if self.is_volatile and self.openings > _MATURE:
                self._rival = Outline((text,)), self.openings + _MATURE
        self._latest = System(self.outline, gaps)
        return self._latest

    def may_change(self, text: str) -> bool:
        return self.is_volatile and len(self.outline.runs) > 1 and hash(text) not in self._known

    def compare(self, earlier: System, later: System, shared: int, continues: bool) -> None:
        """Learn from two calls that have `shared` characters of messages in common."""
        before: list[str] | None = earlier.gaps
        if earlier.outline is not later.outline:
            before = later.outline.gaps_in(earlier.outline.filled(earlier.gaps))
        if before is None:
            return
        if continues:
            self.broken_turns = self.broken_turns + 1 if before != later.gaps else 0
        for anchor, old, new in zip(later.outline.anchors, before, later.gaps, strict=True):
            if old != new and continues:
                self._learn_labels(old, new)
            old, new = self._piece(old).constant, self._piece(new).constant
            gain = -len(new) if continues or old == new else 0.0
            if old != new:
                # Text that comes back, such as one of a few modes, is read and not written again.
                is_rewritten = continues and hash(new) not in self._pieces
                gain += _REWRITE * shared + (_REWRITE * len(new) if is_rewritten else -len(new))
            self._pieces[hash(old)] = self._pieces[hash(new)] = None
            self._gains[anchor] = 0.98 * self._gains.get(anchor, 0) + gain
        forget_oldest(self._gains, 256)
        forget_oldest(self._pieces, 64)

    def pieces(self, system: System) -> list[Piece]:
        return [
            Piece("", gap or "\n") if self._gains.get(anchor, 0) > 0 else self._piece(gap)
            for anchor, gap in zip(system.outline.anchors, system.gaps, strict=True)
        ]

    def _piece(self, gap: str) -> Piece:
        if not any(label in gap for label in self._labels):
            return Piece(gap)
        parts: tuple[list[str], list[str]] = [], []
        for line in lines_of(gap):
            parts[len(line) <= _SHORT_LINE and line.startswith(self._labels)].append(line)
        return Piece(*map("".join, parts))

    def _learn_labels(self, old: str, new: str) -> None:
        """A clock next to a user's profile can leave the profile in the cache."""
        before, after = lines_of(old), lines_of(new)
        if len(before) != len(after):
            return
        changed = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        for pair in changed if len(changed) <= 3 else ():
            label = _LABEL.match(commonprefix(pair))  # noqa: RUF071
            is_sole = label and sum(line.startswith(label[0]) for line in after) == 1
            if label and is_sole and label[0] not in self._labels and label[0][0].isalpha():
                self._labels = (*self._labels, label[0])[-_MAX_LABELS:]

    def _note_new_text(self, text: str, now: int, continues: bool) -> None:
        """One change is a deploy. It takes a second, or a quick one that looks like a clock.

        Large changes take more. They may be a few modes or tenants, each cached as it is, which
        would all have to be written again in another form.
        """
        latest = self._latest.outline.filled(self._latest.gaps)
        if now - self._changed_at > HOUR:
            self.outline, self._known = Outline((latest,)), {hash(latest): None}
        is_quick = now - self._changed_at < 5 * MINUTE
        before, after = set(lines_of(latest)), set(lines_of(text))
        new_lines = list(after - before)
        self._changed_at = now
        changed = max(sum(map(len, lines)) for lines in (new_lines, before - after))
        is_large = changed > max(len(text), len(latest)) / 5
        self._new_in_turns += is_quick and continues
        is_telling = is_quick and (labelled_lines(new_lines) or (continues and not is_large))
        if is_telling or max(len(self._known), self._new_in_turns) >= (
            _FEW_VARIANTS if is_large else 2
        ):
            self.is_volatile = True
        else:
            self._known[hash(text)] = None

    def _follow_deploys(self, text: str) -> None:
        """Lines that a deploy added look volatile, until a fresh outline shows them static."""
        if self._rival:
            rival, until = self._rival
            rival = _fitted(rival, text)
            self._rival = (rival, until) if self.openings < until else None
            if not self._rival and rival.size > self.outline.size:
                self.outline = rival


def _fitted(outline: Outline, text: str) -> Outline:
    if outline.gaps_in(text) is not None:
        return outline
    narrowed = outline.narrowed(text)
    return narrowed if narrowed.gaps_in(text) is not None else Outline((text,))
