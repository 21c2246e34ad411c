"""Rates and paired differences of rates, with cluster-robust uncertainty.

A rate is a ratio of sums, so its variance is the ratio estimator's (Cochran 1977, chapter 6). Taking speakers as the
sampled units allows for one speaker's errors moving together (Liu and Peng 2020).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from werwatch.pipeline.arrays import Floats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value with a Student t distribution. With no degrees of freedom, nothing is known of its uncertainty."""

    value: float
    standard_error: float
    degrees_of_freedom: float

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.degrees_of_freedom < 1:
            return None
        reach = float(special.stdtrit(self.degrees_of_freedom, (1 + CONFIDENCE) / 2)) * self.standard_error
        return self.value - reach, self.value + reach

    @property
    def p_value(self) -> float:
        """Two-sided, against a true value of zero."""
        if self.degrees_of_freedom < 1 or self.value == 0:
            return 1.0
        t = abs(self.value) / self.standard_error if self.standard_error else math.inf
        return 2 * float(special.stdtr(self.degrees_of_freedom, -t))


def ratio(counts: Floats, sizes: Floats) -> Estimate:
    """The pooled rate of clusters with these counts and sizes."""
    return paired_difference(np.zeros_like(counts), sizes, counts, sizes)


def paired_difference(base: Floats, base_sizes: Floats, new: Floats, new_sizes: Floats) -> Estimate:
    """New minus base, where each cluster is in both. The sizes differ only if the references have alternations."""
    clusters = len(base)
    if not base_sizes.sum() or not new_sizes.sum():
        return Estimate(0.0, 0.0, 0)
    base_rate, new_rate = base.sum() / base_sizes.sum(), new.sum() / new_sizes.sum()
    influence = (new - new_rate * new_sizes) / new_sizes.sum() - (base - base_rate * base_sizes) / base_sizes.sum()
    variance = float(influence @ influence) * clusters / max(clusters - 1, 1)
    return Estimate(float(new_rate - base_rate), math.sqrt(variance), clusters - 1)
