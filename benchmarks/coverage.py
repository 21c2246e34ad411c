"""How often the 95% intervals hold the truth, on simulated error counts with speaker effects."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from benchmarks import measure
from werwatch.pipeline import Comparison, Design
from werwatch.pipeline.analysis.side import Side
from werwatch.pipeline.arrays import Floats, Integers
from werwatch.pipeline.experiments.analysis import Result
from werwatch.pipeline.scoring.scorer import Scorer
from werwatch.pipeline.stats.estimate import Sample
from werwatch.pipeline.stats.significance import bootstrap
from werwatch.pipeline.text.normalisation import Normalisation

REPLICATIONS = 2000
BASE_RATE, NEW_RATE = 0.08, 0.085
DESIGN = Design(("a", "b"), "speaker")


def effects(random: Generator, spread: float, count: int) -> Floats:
    """Log-normal multipliers with a mean of one."""
    return random.lognormal(-(spread**2) / 2, spread, count)


def scored(random: Generator, tokens: Integers, rates: Floats, **columns: object) -> pa.Table:
    errors, none, blank = (
        random.poisson(tokens * rates),
        np.zeros_like(tokens),
        pa.repeat("", len(tokens)).cast("large_string"),
    )
    counts = {"ref_tokens": tokens, "errors": errors, "substitutions": errors, "deletions": none, "insertions": none}
    return pa.table({"id": blank, "text": blank, "hyp": blank} | counts | columns)


def sample(rows: pa.Table) -> Sample:
    return Sample(*(rows[name].to_numpy().astype(float) for name in ("errors", "ref_tokens")))


def holds(interval: tuple[float, float] | None) -> bool:
    return interval is not None and interval[0] <= NEW_RATE - BASE_RATE <= interval[1]


def paired(random: Generator, speakers: int) -> tuple[bool, bool]:
    """Speakers differ in difficulty, and in how each system takes to them."""
    who = np.repeat(np.arange(speakers), random.integers(20, 60, speakers))
    tokens, difficulty = random.integers(3, 25, len(who)), effects(random, 0.4, speakers)
    base, new = (
        scored(random, tokens, rate * (difficulty * effects(random, 0.2, speakers))[who], speaker=who)
        for rate in (BASE_RATE, NEW_RATE)
    )
    comparison = Comparison("", "WER", base, Scorer(Normalisation()), Side.of("", [base]), Side.of("", [new]))
    return holds(comparison.difference.interval), holds(bootstrap(sample(base), sample(new), 500))


def unpaired(random: Generator, speakers: int, one_in: int = 2) -> tuple[bool, bool]:
    """One speaker in `one_in` has the new arm, and some speak far more than others."""
    who = np.repeat(np.arange(speakers), 1 + (20 * effects(random, 0.8, speakers)).astype(int))
    is_new = who % one_in == 0
    rates = np.where(is_new, NEW_RATE, BASE_RATE) * effects(random, 0.4, speakers)[who]
    rows = scored(
        random, random.integers(3, 25, len(who)), rates, speaker=who, arm=np.array(DESIGN.arms)[is_new.astype(int)]
    )
    resampled = []
    for arm in (sample(rows.filter(is_new == side)) for side in (0, 1)):
        drawn = random.integers(len(arm), size=(500, len(arm)))
        resampled.append(arm.counts[drawn].sum(1) / arm.sizes[drawn].sum(1))
    low, high = np.quantile(resampled[1] - resampled[0], [0.025, 0.975])
    return holds(Result(DESIGN, rows, Normalisation(), False).differences["b"].interval), holds((low, high))


def names_a_winner(random: Generator, users: int) -> tuple[bool, bool]:
    """Two equal arms, with users who return, read on each of 60 days: with always-valid intervals, and with
    plain ones.
    """
    who = random.choice(users, 60 * 200, p=(keenness := effects(random, 1, users)) / keenness.sum())
    arms = np.array(DESIGN.arms)[random.integers(2, size=users)][who]
    rows = scored(
        random, random.integers(3, 25, len(who)), BASE_RATE * effects(random, 0.4, users)[who], speaker=who, arm=arms
    )
    days = [(date(2026, 1, 1) + timedelta(day), 200 * (day + 1)) for day in range(60)]
    valid, plain = (
        any(
            each["b"].verdict in ("better", "worse")
            for _, each in Result(DESIGN, rows, Normalisation(), mode, days).timeline()
        )
        for mode in (True, False)
    )
    return valid, plain


def main() -> None:
    random = np.random.default_rng(2027)
    measure.header("design", "speakers", "werwatch's coverage", "the utterance bootstrap's")
    designs: list[tuple[str, Callable[[Generator, int], tuple[bool, bool]], tuple[int, ...]]] = [
        ("paired", paired, (10, 40)),
        ("unpaired, split 50/50", unpaired, (40, 200)),
        ("unpaired, split 90/10", partial(unpaired, one_in=10), (100, 300)),
    ]
    for design, trial, sizes in designs:
        for speakers in sizes:
            shares = np.mean([trial(random, speakers) for _ in range(REPLICATIONS)], axis=0)
            measure.row(design, speakers, *(f"{share:.1%}" for share in shares))
    print()
    measure.header("A/A read daily for 60 days", "names a winner", "would with plain intervals")
    for users in (300, 5000):
        shares = np.mean([names_a_winner(random, users) for _ in range(REPLICATIONS // 2)], axis=0)
        measure.row(f"{users:,} users", *(f"{share:.1%}" for share in shares))
