"""What an app has allowed."""

import os
from dataclasses import dataclass

from prefixwatch.core.plan import Fix

_LONGEST_HOLD = 10.0


@dataclass(frozen=True, slots=True)
class Options:
    relocate: bool = False
    stagger: bool | float = False
    holdout: float = 0

    def __post_init__(self) -> None:
        if not 0 <= self.holdout <= 1:
            raise ValueError("holdout is a share of conversations: give 0.05 for 5%")
        if not 0 <= self.stagger <= 600:
            raise ValueError("stagger is True, or the most seconds that a call may wait, up to 600")

    @property
    def longest_hold(self) -> float:
        return _LONGEST_HOLD if self.stagger is True else self.stagger

    @property
    def allowed(self) -> frozenset[Fix]:
        asked = {Fix.RELOCATE: self.relocate, Fix.STAGGER: self.stagger}
        return frozenset(fix for fix in Fix if asked.get(fix, True))


def is_off() -> bool:
    return os.environ.get("PREFIXWATCH_OPTIMIZE", "").strip().lower() in ("off", "0", "false", "no")
