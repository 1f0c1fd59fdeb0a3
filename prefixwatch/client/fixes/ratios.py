"""What reads and writes cost, as multiples of a model's input price.

`python -m prefixwatch.analytics.fixes.ratios` writes ratios.json from genai-prices.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

TABLE = Path(__file__).with_suffix(".json")


class Ratios(NamedTuple):
    read: float
    write: float
    write_long: float


@cache
def _table() -> dict[str, dict[str, Ratios]]:
    return msgspec.json.decode(TABLE.read_bytes(), type=dict[str, dict[str, Ratios]])


def ratios_for(model: str, family: str) -> Ratios:
    """A model that is not listed gets the least favourable ratios of its family."""
    listed = _table()[family]
    name = model.lower().replace(".", "-")
    known = [each for each in listed if re.search(rf"{re.escape(each)}(?!-?\d\b)", name)]
    if known:
        return listed[max(known, key=len)]
    return Ratios(*map(max, zip(*listed.values(), strict=True)))
