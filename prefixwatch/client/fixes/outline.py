"""A system prompt's static text, with a gap wherever it varies."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from prefixwatch.core.alignment import common_runs

BREAK = "\x1e\n"
"""A line that stands between two system blocks. It counts as white space."""

_WORD = re.compile(r"[^\W\d_]{2}")
_SAMPLES = 24


def joined(blocks: Iterable[str]) -> str:
    """The blocks as one text, in which every line has its line end."""
    return f"\n{BREAK}".join(blocks) + "\n"


def lines_of(text: str) -> list[str]:
    return [line + "\n" for line in text.split("\n")[:-1]]


@dataclass(frozen=True)
class Outline:
    runs: tuple[str, ...]
    """Whole lines, with a gap between each two runs. Only the first and the last may be empty."""

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.runs))

    @cached_property
    def samples(self) -> list[str]:
        """Lines that lie evenly spread over the text."""
        text = "".join(self.runs)
        places = [len(text) * (2 * n + 1) // (2 * _SAMPLES) for n in range(_SAMPLES) if text]
        return [text[text.rfind("\n", 0, at) + 1 : text.find("\n", at)] for at in places]

    @cached_property
    def anchors(self) -> list[str]:
        """The line before each gap, by which it is known again in a narrower outline."""
        return [run[run.rfind("\n", 0, -1) + 1 :].rstrip() for run in self.runs[:-1]]

    def gaps_in(self, text: str) -> list[str] | None:
        """What a text has in each gap, or None if it does not fit."""
        first, last = self.runs[0], self.runs[-1]
        if len(self.runs) == 1:
            return [] if text == first else None
        end, stop = len(first), len(text) - len(last)
        if end > stop or not text.startswith(first) or not text.endswith(last):
            return None
        gaps = []
        for run in self.runs[1:-1]:
            start = end - 1
            while True:
                start = text.find(run[:64], start + 1, stop)
                if start < 0:
                    return None
                if _starts_line(text, start) and text.startswith(run, start, stop):
                    break
            gaps.append(text[end:start])
            end = start + len(run)
        return [*gaps, text[end:stop]] if _starts_line(text, stop) else None

    def filled(self, gaps: Sequence[str]) -> str:
        return "".join(run + gap for run, gap in zip(self.runs, (*gaps, ""), strict=True))

    def narrowed(self, text: str) -> "Outline":
        """The outline that fits this text too."""
        return outline_of(common_runs([lines_of(run) for run in self.runs], lines_of(text)))


def outline_of(runs: Sequence[Sequence[str]]) -> Outline:
    """Gaps take in the blank lines around them and the scraps between them, so that a section
    moves as a whole and processes that saw different texts reach the same outline.
    """
    kept, last = [], len(runs) - 1
    for number, lines in enumerate(runs):
        filled = [at for at, line in enumerate(lines) if not line.isspace()]
        start = filled[0] if number and filled else 0
        end = len(lines) if number == last and (filled or not last) else max(filled, default=-1) + 1
        is_scrap = not any(_WORD.search(line) and not line[0].isspace() for line in lines)
        if number in (0, last) or not is_scrap or sum(map(len, lines)) > 400:
            kept.append("".join(lines[start:end]))
    return Outline(tuple(kept))


def outline_without(lines: Sequence[str], volatile: Iterable[int]) -> Outline:
    runs, start = [], 0
    for at in sorted(volatile):
        runs.append(lines[start:at])
        start = at + 1
    return outline_of([*runs, lines[start:]])


def _starts_line(text: str, at: int) -> bool:
    return at == 0 or text[at - 1] == "\n"
