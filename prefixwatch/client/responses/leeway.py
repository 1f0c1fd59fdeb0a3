"""Says how far apart two wordings of one question may lie.

Where hundreds of stored questions are about failed payments, "My payment failed" can mean many
things, and its small words decide which. So a pair earns room with each word that it shares, and
loses room as the stored questions resemble it. The weights were fitted on half of BANKING77.
"""

import math

from prefixwatch.client.responses import english
from prefixwatch.client.responses.question import read_question
from prefixwatch.client.responses.signatures import Crowd

_LEAST = 0.1
_ASSUMED = 1000
"""So many unlike questions count as stored too, since a few alike ones are no crowd."""


def leeway(asked: str, stored: str, crowd: Crowd) -> float:
    """The share of the allowed distance that the pair gets."""
    a, b = read_question(asked), read_question(stored)
    if a.words == b.words:
        return 1
    ours, theirs = set(a.content), set(b.content)
    shared = (ours & theirs) - english.PARTICLES
    evidence = len(shared) - len(ours ^ theirs) / 2 + min(len(a.words), len(b.words)) / 5
    return min(max((evidence - _vagueness(shared, crowd)) / 2.8, _LEAST), 1)


def _vagueness(shared: set[str], crowd: Crowd) -> float:
    """In words. It grows with the stored questions that are close, or have even the rarest word."""
    rarest = min((crowd.sharing[word] for word in shared), default=crowd.stored)
    stored = crowd.stored + _ASSUMED
    crowding = math.log1p(240 * crowd.close / stored) + math.log1p(120 * rarest / stored)
    return max(crowding - 0.2, 1)  # A short question is somewhat vague even where it is alone.
