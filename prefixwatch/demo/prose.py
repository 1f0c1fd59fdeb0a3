"""Filler text for simulated prompts. Only its length and its sameness matter."""

from random import Random

_WORDS = (  # noqa: SIM905
    "account address agent answer approve balance billing cancel change check confirm contract "
    "credit customer delivery detail discount document error escalate explain invoice item limit "
    "message note order payment plan policy price product question reason receipt refund renew "
    "reply request return review rule search service shipment status summary ticket update verify"
).split()
_WORDS_PER_LINE = 12
_TOKENS_PER_LINE = 23


def prose(random: Random, tokens: int) -> str:
    lines = range(max(1, tokens // _TOKENS_PER_LINE))
    return "\n".join(
        " ".join(random.choices(_WORDS, k=_WORDS_PER_LINE)).capitalize() + "." for _ in lines
    )
