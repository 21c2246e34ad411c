"""An experiment as it was intended."""

import hashlib
import math
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from werwatch.pipeline.errors import InputError
from werwatch.pipeline.stats.difference import MARGIN, checked_margin


@dataclass(frozen=True)
class Design:
    """`split` weighs the arms in order; they are equal without it.

    `unit` is the column by which traffic was assigned.
    """

    arms: tuple[str, ...]
    unit: str
    control: str = ""
    split: tuple[float, ...] = ()
    margin: float = MARGIN

    def __post_init__(self) -> None:
        if len({arm.casefold() for arm in self.arms}) != len(self.arms) or len(self.arms) < 2:
            raise InputError(f"an experiment needs two or more different arms, not {list(self.arms)}")
        if self.control and self.control not in self.arms:
            raise InputError(f'the control "{self.control}" is not among the arms {list(self.arms)}')
        if self.split and (len(self.split) != len(self.arms) or not all(0 < w < math.inf for w in self.split)):
            raise InputError(f"the split must give a positive weight to each of the arms {list(self.arms)}")
        checked_margin(self.margin)
        object.__setattr__(self, "control", self.control or self.arms[0])

    @property
    def shares(self) -> list[float]:
        weights = self.split or (1,) * len(self.arms)
        return [weight / sum(weights) for weight in weights]

    def assign(self, experiment: str, unit: str) -> str:
        """A unit's arm: the same on any machine and any day, and independent of its arm in other experiments."""
        digest = hashlib.sha256(f"{experiment}:{unit}".encode()).digest()
        return self.arms[bisect_right(list(accumulate(self.shares))[:-1], int.from_bytes(digest[:8], "big") / 2**64)]
