"""`kill -9` at random moments under load, and a count of what was lost or doubled.

`PREFIXWATCH_BENCH_KILLS` sets the number, 50 by default.
"""

import os
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.support.load import audit, new_senders, stop_under_load


def main():
    kills = int(os.environ.get("PREFIXWATCH_BENCH_KILLS", 50))
    senders, random = new_senders(), Random(0)
    with TemporaryDirectory() as data, patch.dict(os.environ, PREFIXWATCH_DATA=data):
        for _ in range(kills):
            stop_under_load(senders, random)
        acknowledged, lost, doubled = audit(senders)
    print(f"{kills} kills, {acknowledged:,} records acknowledged: {lost} lost, {doubled} doubled")
    assert not (lost or doubled)
