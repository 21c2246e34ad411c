"""False and caught incidents on simulated days, each drawn utterance by utterance from real recognisers' outputs.

The detector's constants were chosen with seeds below 1,000. WERWATCH_SEED overrides the one used here.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from benchmarks import measure
from werwatch.pipeline import Run, Workspace, arrays
from werwatch.pipeline.alerts.detector import detect
from werwatch.pipeline.alerts.history import History
from werwatch.pipeline.arrays import Floats, Integers, Mask
from werwatch.pipeline.references import Clusters
from werwatch.pipeline.settings import Policy
from werwatch.pipeline.slices import Slicing

SEED = int(os.environ.get("WERWATCH_SEED", "20270102"))
HEALTHY_DAYS, YEARS, TRIALS = 28, 400, 1000

EQUALS = ("whisper-large-v3", "whisper-large-v3-v20240930", "parakeet-tdt-0.6b-v2")
TWICE_AS_BAD, MUCH_WORSE = "whisper-small", "whisper-tiny"


@dataclass(frozen=True)
class Pool:
    errors: dict[str, Integers]
    tokens: Integers
    clusters: Clusters
    slicing: Slicing
    template: Run


@cache
def pool() -> Pool:
    folder = measure.corpora() / "librispeech-raw"
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace.create(scratch)
        workspace.add_testset("test-clean", folder / "ref.tsv")
        names = (*EQUALS, TWICE_AS_BAD, MUCH_WORSE)
        runs = [workspace.ingest(folder / f"{name}.json.gz", testset="test-clean", system=name) for name in names]
        scored = [workspace.utterances(run.run_id) for run in runs]
    errors = {name: each.rows["errors"].to_numpy() for name, each in zip(names, scored, strict=True)}
    references = scored[0].references
    return Pool(
        errors, scored[0].rows["ref_tokens"].to_numpy(), Clusters.of(references), Slicing.of(references), runs[0]
    )


def healthy(random: Generator, series: str, days: int) -> Integers:
    """Errors, with a row for each day and a column for each utterance."""
    errors, shape = pool().errors, (days, len(pool().tokens))
    if series == "deterministic":
        return np.tile(errors[EQUALS[0]], (days, 1))
    draws = random.random(shape)
    table = np.where(draws < 0.7, errors[EQUALS[0]], np.where(draws < 0.85, errors[EQUALS[1]], errors[EQUALS[2]]))
    if series == "jitter and bad days":
        table = np.where(random.random(shape) < random.beta(2, 30, (days, 1)), errors[TWICE_AS_BAD], table)
    return table


def damage(random: Generator, day: Integers, rise: float, among: Mask) -> None:
    """Take utterances from a much worse system, in a random order, until their errors have risen by the given share."""
    order, worse = random.permutation(np.flatnonzero(among)), pool().errors[MUCH_WORSE]
    enough = np.cumsum(worse[order] - day[order]) >= rise * day[among].sum()
    taken = order[: enough.argmax() + 1] if enough.any() else order
    day[taken] = worse[taken]


def werwatch(table: Integers) -> list[int]:
    """The days on which incidents open."""
    data, first = pool(), pool().template.date
    runs = [
        replace(
            data.template,
            run_id=n,
            file=str(n),
            date=first + timedelta(n),
            substitutions=int(day.sum()),
            deletions=0,
            insertions=0,
            sentence_errors=int(np.count_nonzero(day)),
        )
        for n, day in enumerate(table)
    ]
    by_slice = (
        np.array([data.slicing.sums(day) for day in table]),
        np.tile(data.slicing.sums(data.tokens), (len(table), 1)),
    )

    def rows(run: Run) -> pa.Table:
        return arrays.table(
            {"errors": arrays.from_numpy(table[run.run_id]), "ref_tokens": arrays.from_numpy(data.tokens)}
        )

    history = History.of(runs, data.slicing.slices, by_slice, rows, lambda: (data.clusters, data.slicing))
    return [(episode.opened_on - first).days for episode in detect([history], Policy()).episodes]


def rival(is_alarming: Callable[[Floats, float], bool]) -> Callable[[Integers], list[int]]:
    """A rule on the earlier days' totals and today's. Alarms on successive days are one incident."""

    def openings(table: Integers) -> list[int]:
        totals = table.sum(axis=1).astype(float)
        alarms = [n >= 14 and is_alarming(totals[:n], totals[n]) for n in range(len(totals))]
        return [n for n in range(1, len(totals)) if alarms[n] and not alarms[n - 1]]

    return openings


RULES = {
    "werwatch": werwatch,
    "5% worse than yesterday": rival(lambda past, today: bool(today > 1.05 * past[-1])),
    "3 sigma over 14 runs": rival(lambda past, today: bool(today > past[-14:].mean() + 3 * past[-14:].std(ddof=1))),
    "z above 5 over 100 runs": rival(
        lambda past, today: bool(today > past[-100:].mean() + 5 * past[-100:].std(ddof=1))
    ),
}

# series, what goes wrong, within how many runs, the rise on the nth bad day, and the share of speakers that it hits
FAULTS: list[tuple[str, str, int, Callable[[int], float], float]] = [
    ("deterministic", "+5%", 1, lambda n: 0.05, 1),
    ("jitter", "+10%", 2, lambda n: 0.10, 1),
    ("jitter", "+25%", 1, lambda n: 0.25, 1),
    ("jitter", "+0.3% a day", 45, lambda n: 0.003 * n, 1),
    ("jitter", "doubled in a tenth of the speakers", 2, lambda n: 1.0, 0.1),
    ("jitter and bad days", "+25%", 2, lambda n: 0.25, 1),
    ("jitter and bad days", "+0.3% a day", 60, lambda n: 0.003 * n, 1),
]


def false_incidents(series: str) -> list[list[str]]:
    random, counts, years = (
        np.random.default_rng([SEED, len(series)]),
        np.zeros((2, len(RULES))),
        YEARS if series != "deterministic" else 1,
    )
    for _ in range(years):
        table = healthy(random, series, HEALTHY_DAYS + 365)
        for place, rule in enumerate(RULES.values()):
            days = np.array(rule(table))
            counts[:, place] += (days >= HEALTHY_DAYS).sum(), (days < HEALTHY_DAYS).sum()
    later, early = ([f"{count / years:.3f}" for count in row] for row in counts)
    return [
        [series, "false incidents a year", *later],
        [series, "false incidents in its first 28 runs", early[0], "", "", ""],
    ]


def caught(fault: int) -> list[list[str]]:
    series, what, within, rise, share = FAULTS[fault]
    random, catches, speakers = np.random.default_rng([SEED, 100 + fault]), np.zeros(len(RULES)), pool().clusters
    for _ in range(TRIALS):
        table = healthy(random, series, HEALTHY_DAYS + within)
        hit = np.isin(speakers.codes, random.permutation(speakers.count)[: round(share * speakers.count)])
        for n in range(within):
            damage(random, table[HEALTHY_DAYS + n], rise(n + 1), hit)
        catches += [any(day >= HEALTHY_DAYS for day in rule(table)) for rule in RULES.values()]
    return [[series, f"{what}, caught by run {within}", *(f"{count / TRIALS:.1%}" for count in catches)]]


def results() -> Iterator[list[str]]:
    with ProcessPoolExecutor() as workers:
        parts = (
            workers.map(false_incidents, ("deterministic", "jitter", "jitter and bad days")),
            workers.map(caught, range(len(FAULTS))),
        )
        yield from (row for part in parts for rows in part for row in rows)


def main() -> None:
    measure.header("series", "measure", *RULES)
    for row in results():
        measure.row(*row)
