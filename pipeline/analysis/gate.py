"""Decides a release for CI."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from werwatch.pipeline.analysis.comparison import Comparison
from werwatch.pipeline.errors import InputError
from werwatch.pipeline.formats.columns import tidy
from werwatch.pipeline.stats.difference import Difference, checked_margin, together
from werwatch.pipeline.wording import points

Outcome = Literal["pass", "fail", "inconclusive"]


def parse_share(written: str) -> float:
    """Read `0.03` or `3%`."""
    try:
        text = written.strip().replace(",", ".")
        return checked_margin(float(text[:-1]) / 100 if text.endswith("%") else float(text))
    except ValueError:
        raise InputError(f'"{written}" is not a share of the base rate, such as 0.03 or 3%') from None


class SliceLimit(NamedTuple):
    """The most by which a slice may get worse, as a share of its own base rate. No `value` means each of the column's."""

    column: str
    value: str | None
    limit: float

    @classmethod
    def parse(cls, written: str) -> "SliceLimit":
        """Read `noise=car:10%` or `speaker:25%`."""
        if (found := re.fullmatch(r"([^=]+?)(?:=(.+))?:([^:]+)", written)) is None:
            raise InputError(
                f'a slice limit is COLUMN:LIMIT or COLUMN=VALUE:LIMIT, such as noise=car:10%, not "{written}"'
            )
        return cls(tidy(found[1]), found[2] and found[2].strip(), parse_share(found[3]))


class Check(NamedTuple):
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Gate:
    comparisons: Sequence[Comparison]
    checks: list[Check]

    @property
    def outcome(self) -> Outcome:
        outcomes = {check.outcome for check in self.checks}
        return "fail" if "fail" in outcomes else "inconclusive" if "inconclusive" in outcomes else "pass"


def gate(comparisons: Sequence[Comparison], limits: Sequence[SliceLimit] = ()) -> Gate:
    """Pass only when the new side is shown to be no more than the margin worse, on every test set."""
    checks = []
    for comparison in comparisons:
        subject = f"{comparison.metric} on {comparison.testset}"
        checks.append(_within_margin(subject, comparison.difference))
        # Outputs that the base lacks count against it, which could hide a regression.
        if comparison.base.coverage < 1 and (both := comparison.where_both_answered):
            checks.append(_within_margin(f"{subject}, where both have outputs,", both))
    for limit in limits:
        checks += _within_limit(comparisons, limit)
    return Gate(comparisons, checks)


def _within_margin(subject: str, difference: Difference) -> Check:
    allowed = difference.margin * difference.base_rate
    change = f"{subject} changes by {points(difference.delta)} points ({difference.interval_text})"
    margin = f"the margin of {points(allowed)}"
    if difference.interval and difference.interval[1] <= allowed:
        return Check("pass", f"{change}, which is within {margin}.")
    if difference.verdict == "worse" and difference.delta > allowed:
        return Check("fail", f"{change}, which is beyond {margin}.")
    return Check("inconclusive", f"{change}, which may or may not be within {margin}.")


def _within_limit(comparisons: Sequence[Comparison], limit: SliceLimit) -> list[Check]:
    """Slices are small and their intervals wide, so one passes unless its own estimate is over the limit."""
    name = limit.column if limit.value is None else f"{limit.column} = {limit.value}"
    changes = [
        change
        for comparison in comparisons
        for change in comparison.slices
        if change.slice.column == limit.column and limit.value in (None, change.slice.value)
    ]
    if not changes:
        columns = sorted({change.slice.column for comparison in comparisons for change in comparison.slices})
        raise InputError(f"there is no slice {name}; the columns with slices are: {', '.join(columns) or 'none'}")
    checks = []
    for change, difference in zip(changes, together([change.difference for change in changes]), strict=True):
        if difference.delta > (allowed := limit.limit * difference.base_rate):
            is_real = difference.verdict == "worse"
            reason = f"Where {change.slice}, the change of {points(difference.delta)} points is over the limit of {points(allowed)}"
            checks.append(
                Check("fail", f"{reason}.") if is_real else Check("inconclusive", f"{reason}, but may be chance.")
            )
    return checks or [Check("pass", f"No slice of {name} is over its limit of {limit.limit * 100:.3g}%.")]
