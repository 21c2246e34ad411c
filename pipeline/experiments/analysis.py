"""What an experiment's traffic shows: each arm against the control, and whether the split can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from werwatch.pipeline import arrays
from werwatch.pipeline.arrays import Floats, Integers
from werwatch.pipeline.errors import InputError
from werwatch.pipeline.experiments import traffic
from werwatch.pipeline.experiments.design import Design
from werwatch.pipeline.formats.source import ReadOptions
from werwatch.pipeline.metrics import ERROR_RATE
from werwatch.pipeline.references import Clusters
from werwatch.pipeline.scoring.counts import Counts
from werwatch.pipeline.slices import Slice, Slicing
from werwatch.pipeline.stats.difference import MARGIN, Difference, together
from werwatch.pipeline.stats.estimate import ALPHA, Estimate, Sample, unpaired
from werwatch.pipeline.stats.sequential import Sequential
from werwatch.pipeline.stats.significance import split_p_value
from werwatch.pipeline.text.normalisation import NO_RULES, Normalisation, Rules
from werwatch.pipeline.text.script import script_of
from werwatch.pipeline.wording import listed, p_value, plural

_BROKEN_SPLIT_P_VALUE = 0.001
_MOST_IN_SEVERAL_ARMS = 0.02
_LEAST_UNITS, _FEW_UNITS = 5, 30
_EXPECTED_EFFECT = 0.10
"""The share of the control's rate for which always-valid intervals are tightest."""


class Arm(NamedTuple):
    name: str
    units: int
    share: float
    intended_share: float
    counts: Counts


class BySlice(NamedTuple):
    slice: Slice
    arm: str
    difference: Difference


@dataclass(frozen=True)
class Result:
    """`rows` is scored traffic. `days` gives each day, and how many rows had arrived by its end."""

    design: Design
    rows: pa.Table
    normalisation: Normalisation
    always_valid: bool
    days: Sequence[tuple[date, int]] = ()
    remarks: tuple[str, ...] = ()

    @cached_property
    def metric(self) -> str:
        return self.normalisation.metric(script_of(arrays.contiguous(self.rows["text"])))

    @cached_property
    def _unit_column(self) -> str:
        return traffic.unit_column(self.rows, self.design.unit, "the traffic")

    @cached_property
    def _units(self) -> Clusters:
        return Clusters.by(self.rows[self._unit_column], "unit")

    @cached_property
    def _arms(self) -> Integers:
        """Each row's place among the design's arms, or -1."""
        places = {arm.casefold(): place for place, arm in enumerate(self.design.arms)}
        written = arrays.contiguous(self.rows["arm"]).dictionary_encode()
        known = [places.get(arm.casefold(), -1) for arm in written.dictionary.to_pylist()]
        return np.take(known, arrays.to_numpy(written.indices))

    def _totals(self, values: Floats, rows: Integers) -> Floats:
        """Sums over some rows, with a row for each arm and a column for each unit."""
        arms, units = len(self.design.arms), self._units.count
        cells = (self._arms[rows] + 1) * units + self._units.codes[rows]
        return np.bincount(cells, values[rows], (arms + 1) * units).reshape(arms + 1, units)[1:].astype(np.float64)

    @cached_property
    def _columns(self) -> tuple[Floats, Floats, Floats]:
        """Each row's errors, its reference tokens, and 1."""
        return *ERROR_RATE.by_utterance(self.rows), np.ones(len(self.rows))

    @cached_property
    def _overall(self) -> list[Floats]:
        return [self._totals(values, np.arange(len(self.rows))) for values in self._columns]

    def _against_control(self, counts: Floats, sizes: Floats, present: Floats) -> dict[str, Difference]:
        design = self.design
        samples = {
            arm: Sample(counts[place][seen], sizes[place][seen])
            for place, (arm, seen) in enumerate(zip(design.arms, present > 0, strict=True))
        }
        base, differences = samples.pop(design.control), {}
        for arm, new in samples.items():
            absolute, relative = unpaired(base, new), unpaired(base, new, relative=True)
            if min(len(base), len(new)) < _LEAST_UNITS:
                absolute, relative = Estimate(absolute.value, 0, 0), Estimate(relative.value, 0, 0)
            if self.always_valid:
                absolute = Sequential.of(absolute, _EXPECTED_EFFECT * (base.rate or new.rate))
                relative = Sequential.of(relative, _EXPECTED_EFFECT)
            differences[arm] = Difference(base.rate, new.rate, absolute, relative, len(base) + len(new), design.margin)
        return differences

    @cached_property
    def arms(self) -> list[Arm]:
        units = (self._overall[2] > 0).sum(axis=1).tolist()
        return [
            Arm(
                name,
                units[place],
                units[place] / max(sum(units), 1),
                intended,
                Counts.of(self.rows.filter(arrays.from_numpy(self._arms == place))),
            )
            for place, (name, intended) in enumerate(zip(self.design.arms, self.design.shares, strict=True))
        ]

    @property
    def srm_p_value(self) -> float:
        """For a sample ratio mismatch: the arms' units against the intended split."""
        return split_p_value([arm.units for arm in self.arms], self.design.shares)

    @cached_property
    def units_in_several_arms(self) -> list[str]:
        shared = (self._overall[2] > 0).sum(axis=0) > 1
        return list(
            pc.unique(self.rows[self._unit_column].filter(arrays.from_numpy(shared[self._units.codes]))).to_pylist()
        )

    @cached_property
    def withheld(self) -> str | None:
        """Why the split is broken, if it is."""
        if (self._arms < 0).any():
            strays = pc.unique(self.rows["arm"].filter(arrays.from_numpy(self._arms < 0))).to_pylist()
            return f"the traffic has arms that were not declared ({listed(strays[:3])})"
        if self.srm_p_value < _BROKEN_SPLIT_P_VALUE:
            found = listed(
                [
                    f"{arm.name} has {arm.share:.0%} of the units in place of {arm.intended_share:.0%}"
                    for arm in self.arms
                ]
            )
            return f"the split is broken, since {found} ({p_value(self.srm_p_value)})"
        if len(self.units_in_several_arms) > _MOST_IN_SEVERAL_ARMS * self._units.count:
            return (
                f"the split is broken, since {len(self.units_in_several_arms):,} of "
                f"{self._units.count:,} units were in more than one arm"
            )
        _, tokens, utterances = self._overall
        blanks = self._totals((self._columns[1] == 0).astype(np.float64), np.arange(len(self.rows)))
        for what, counts, sizes in (
            ("utterances a unit", utterances, np.ones_like(tokens)),
            ("blank references an utterance", blanks, utterances),
        ):
            for arm, each in self._against_control(counts, sizes, utterances).items():
                if each.absolute.p_value < _BROKEN_SPLIT_P_VALUE:
                    return (
                        f"the split is broken, since {arm} has {each.new_rate:.3g} {what} "
                        f"and {self.design.control} has {each.base_rate:.3g}"
                    )
        return None

    @cached_property
    def differences(self) -> dict[str, Difference]:
        """Each other arm minus the control."""
        found = self._against_control(*self._overall)
        return {
            arm: replace(each, withheld=self.withheld)
            for arm, each in zip(found, together(list(found.values())), strict=True)
        }

    @property
    def leading_arm(self) -> str:
        """The arm that the summary is about: the best of those that are better, else of the worse, else of the rest."""
        order = {"better": 0, "worse": 1, "inconclusive": 2, "same": 3}
        return min(
            self.differences, key=lambda arm: (order[self.differences[arm].verdict], self.differences[arm].delta)
        )

    def timeline(self) -> Iterator[tuple[date, dict[str, Difference]]]:
        """The cumulative differences as they stood at the end of each day."""
        totals, start = [np.zeros_like(total) for total in self._overall], 0
        for day, end in self.days:
            totals = [
                total + self._totals(values, np.arange(start, end))
                for total, values in zip(totals, self._columns, strict=True)
            ]
            start = end
            yield day, self._against_control(*totals)

    @cached_property
    def _slicing(self) -> Slicing:
        apart = {"hyp", "arm", "speaker", self._unit_column, *traffic.SCORED}
        return Slicing.of(
            self.rows.select([name for name in self.rows.column_names if name not in apart or name == "id"])
        )

    def _by_slice(self, differences: Sequence[dict[str, Difference]]) -> list[BySlice]:
        """Corrected for their number, and the surest first."""
        found = [
            BySlice(each, *item)
            for each, by_arm in zip(self._slicing.slices, differences, strict=True)
            for item in by_arm.items()
        ]
        adjusted = together([each.difference for each in found])
        rows = [
            each._replace(difference=replace(one, withheld=self.withheld))
            for each, one in zip(found, adjusted, strict=True)
        ]
        return sorted(rows, key=lambda each: (each.difference.absolute.p_value, -abs(each.difference.delta)))

    @cached_property
    def slices(self) -> list[BySlice]:
        """The difference in error rate within each slice."""
        return self._by_slice(
            [
                self._against_control(*(self._totals(values, rows) for values in self._columns))
                for rows in self._slicing.rows()
            ]
        )

    @cached_property
    def balance(self) -> list[BySlice]:
        """The difference in each slice's share of the utterances, which a fair split leaves to chance."""
        everything = self._overall[2]
        return self._by_slice(
            [
                self._against_control(self._totals(self._columns[2], rows), everything, everything)
                for rows in self._slicing.rows()
            ]
        )

    @property
    def summary(self) -> str:
        if self.withheld:
            return f"There is no verdict: {self.withheld}."
        sentences = []
        for arm in sorted(self.differences, key=lambda arm: arm != self.leading_arm):
            difference = self.differences[arm]
            sentences.append(f"{difference.sentence(self.design.control, arm)}.")
            if needed := difference.units_needed:
                sentences.append(
                    f"About {needed:,} units in these two arms would decide it; there are {difference.units:,}."
                )
            elif difference.interval is None:
                sentences.append(f"An interval needs {_LEAST_UNITS} or more units in each arm.")
        return " ".join(sentences)

    @property
    def checks(self) -> list[str]:
        """The split check, units in several arms and balance, each in a sentence."""
        fit = "do not fit" if self.srm_p_value < _BROKEN_SPLIT_P_VALUE else "fit"
        shared = self.units_in_several_arms
        uneven = list(dict.fromkeys(str(each.slice) for each in self.balance if each.difference.p_value < ALPHA))
        return [
            f"The arms' units ({self.design.unit}) {fit} the intended split: {p_value(self.srm_p_value)}.",
            f"Seen in more than one arm: {plural(len(shared), 'unit')}"
            + (f", such as {listed(shared[:3])}." if shared else "."),
            *([f"The arms differ by more than chance in {listed(uneven[:5])}."] if uneven else []),
            *(["The metadata is balanced between the arms."] if self.balance and not uneven else []),
        ]

    @property
    def notes(self) -> list[str]:
        kind = (
            "stay valid however often they are read"
            if self.always_valid
            else "hold for one reading only, not for daily ones"
        )
        few = [arm.name for arm in self.arms if 0 < arm.units < _FEW_UNITS]
        rough = [f"with fewer than {_FEW_UNITS} units in {listed(few)}, the intervals are rough"] if few else []
        return [*self.remarks, *rough, f"these intervals {kind}"]

    def as_dict(self, most: int = 20) -> dict[str, Any]:
        def rows(found: list[BySlice]) -> list[dict[str, Any]]:
            return [each._asdict() | {"arm": arm} | difference.as_dict() for each, arm, difference in found[:most]]

        return self.differences[self.leading_arm].as_dict() | {
            "summary": self.summary,
            "arm": self.leading_arm,
            "control": self.design.control,
            "unit": self.design.unit,
            "metric": self.metric,
            "always_valid": self.always_valid,
            "withheld": self.withheld,
            "srm_p_value": self.srm_p_value,
            "units_in_several_arms": len(self.units_in_several_arms),
            "notes": self.notes,
            "arms": [
                {"arm": arm.name, "units": arm.units, "share": arm.share, "intended_share": arm.intended_share}
                | arm.counts.as_dict()
                | {"difference": self.differences[arm.name].as_dict() if arm.name in self.differences else None}
                for arm in self.arms
            ],
            "balance": rows(self.balance),
            "slices": rows(self.slices),
        }


def ab_file(
    path: str | Path,
    unit: str,
    *,
    control: str | None = None,
    split: dict[str, float] | None = None,
    margin: float = MARGIN,
    always_valid: bool = False,
    profile: str = "default",
    rules: Rules = NO_RULES,
    options: ReadOptions | None = None,
) -> Result:
    """Analyse one file of traffic.

    Without `split` its arms are taken as meant to be equal; the first by name is control.
    """
    normalisation = Normalisation(profile, rules=rules)
    rows = traffic.score(traffic.read(path, unit, options or ReadOptions()), normalisation)
    written = {arm.casefold(): arm for arm in pc.unique(rows["arm"]).to_pylist()[::-1]}
    arms = list(split) if split else [written[arm] for arm in sorted(written)]
    if not split and not 2 <= len(arms) <= 50:
        raise InputError(
            f"{path}: it has {plural(len(arms), 'arm')}; an experiment needs 2 to 50, "
            "named with --split if one is empty"
        )
    design = Design(tuple(arms), unit, control or "", tuple(split[arm] for arm in arms) if split else (), margin)
    return Result(design, rows, normalisation, always_valid)
