"""Says how far apart two wordings of one question may lie.

"My payment failed" can mean many things, and its small words decide which. So a pair earns room
with each word of content that it shares, and less where the stored questions are much like it.
The weights were fitted on half of BANKING77; docs/benchmarks.md has the result.
"""

import math

from prefixwatch.client.responses import english
from prefixwatch.client.responses.question import read_question
from prefixwatch.client.responses.signatures import Crowd

_LEAST = 0.1
# Few stored questions cannot show that one is unusual, so these count as stored too.
_ASSUMED, _ASSUMED_CLOSE, _ASSUMED_SHARING = 100, 1, 3.5


def leeway(asked: str, stored: str, crowd: Crowd) -> float:
    """The share of the allowed distance that the pair gets."""
    a, b = read_question(asked), read_question(stored)
    if a.words == b.words:
        return 1
    ours, theirs = set(a.content), set(b.content)
    shared = (ours & theirs) - english.PARTICLES
    evidence = len(shared) - len(ours ^ theirs) / 2 + min(len(a.words), len(b.words)) / 8
    return min(max((evidence - _vagueness(shared, crowd) + 0.3) / 2.5, _LEAST), 1)


def _vagueness(shared: set[str], crowd: Crowd) -> float:
    """In words. It grows with the stored questions that are close, or have even the rarest word."""
    rarest = min((crowd.sharing[word] for word in shared), default=crowd.stored)
    stored = crowd.stored + _ASSUMED
    close, sharing = (crowd.close + _ASSUMED_CLOSE) / stored, (rarest + _ASSUMED_SHARING) / stored
    return math.log1p(200 * close) + math.log1p(100 * sharing)
