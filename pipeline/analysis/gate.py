"""Decides a release for CI."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from werwatch.pipeline.analysis.comparison import Comparison
from werwatch.pipeline.errors import InputError
from werwatch.pipeline.formats.columns import tidy
from werwatch.pipeline.slices import Slice
from werwatch.pipeline.stats.difference import Difference, checked_margin, together
from werwatch.pipeline.wording import points

Outcome = Literal["pass", "fail", "inconclusive"]

_LARGEST_BARE_SHARE = 0.5
_LEAST_ANSWERED = 0.9
_HANDFUL = 5


def parse_share(written: str) -> float:
    """Read `0.03` or `3%`."""
    try:
        text = written.strip().replace(",", ".")
        if not text.endswith("%") and float(text) >= _LARGEST_BARE_SHARE:
            raise ValueError  # more likely meant as points or per cent, and it would pass almost anything
        return checked_margin(float(text[:-1]) / 100 if text.endswith("%") else float(text))
    except ValueError:
        raise InputError(f'"{written}" is not a share of the base rate, such as 0.03 or 3%') from None


class SliceLimit(NamedTuple):
    """The most by which a slice may get worse, as a share of its own base rate.

    No `value` means each of the column's.
    """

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

    def covers(self, each: Slice) -> bool:
        return each.column == self.column and (self.value is None or self.value.casefold() == each.value.casefold())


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

    def __bool__(self) -> bool:
        return self.outcome == "pass"


def gate(comparisons: Sequence[Comparison], limits: Sequence[SliceLimit] = ()) -> Gate:
    """Pass only when the new side is shown to be no more than the margin worse, on every test set."""
    if not isinstance(comparisons, Sequence) or not comparisons:
        raise InputError("a gate takes a list of one or more comparisons")
    views, doubts = [], list[str]()
    for comparison in comparisons:
        views.append((f"on {comparison.testset}", comparison))
        doubts += comparison.new.doubts
        if (answered := float(comparison.answered.mean())) < _LEAST_ANSWERED:
            doubts.append(f"on {comparison.testset}, both sides have outputs for only {answered:.0%} of the utterances")
        # What the base left unanswered counts against it, which could hide a regression.
        if comparison.base.total("missing") + comparison.base.total("empty") and comparison.where_both_answered:
            views.append((f"on {comparison.testset}, where both have outputs,", comparison.where_both_answered))
    checks = [_within_margin(f"{view.metric} {where}", view.measure()) for where, view in views]
    checks += [check for limit in limits for check in _within_limit([view for _, view in views], limit)]
    checks += [Check("inconclusive", f"It cannot pass, because {doubt}.") for doubt in doubts]
    return Gate(comparisons, list(dict.fromkeys(checks)))


def _within_margin(subject: str, difference: Difference) -> Check:
    allowed = difference.allowed
    change = f"{subject} changes by {points(difference.delta)} points ({difference.interval_text})"
    margin = f"the margin of {difference.margin * 100:.3g}%, or {points(allowed)} points"
    if difference.interval and difference.interval[1] <= allowed:
        return Check("pass", f"{change}, which is within {margin}.")
    if difference.verdict == "worse" and difference.delta > allowed:
        return Check("fail", f"{change}: it is worse, and most likely by more than {margin}.")
    return Check("inconclusive", f"{change}, which may or may not be within {margin}.")


def _within_limit(comparisons: Sequence[Comparison], limit: SliceLimit) -> list[Check]:
    """Slices are small and their intervals wide, so one passes unless its own estimate is over the limit."""
    checked_margin(limit.limit)
    name, checks, is_found = limit.column if limit.value is None else f"{limit.column} = {limit.value}", [], False
    for comparison in comparisons:
        changes = [each for each in comparison.slices if limit.covers(each.slice)]
        is_found |= bool(changes)
        # Only the limited slices are being tested, so the correction is for their number alone.
        for change, difference in zip(changes, together([change.difference for change in changes]), strict=True):
            if not change.weight and change.extra_errors > _HANDFUL:
                checks.append(
                    Check(
                        "fail",
                        f"Where {change.slice}, {change.extra_errors:,.0f} more tokens are inserted into silence.",
                    )
                )
            elif difference.delta > (allowed := limit.limit * difference.base_rate):
                reason = (
                    f"Where {change.slice}, the change of {points(difference.delta)} "
                    f"points is over the limit of {points(allowed)}"
                )
                checks.append(
                    Check("fail", f"{reason}.")
                    if difference.verdict == "worse"
                    else Check("inconclusive", f"{reason}, but may be chance.")
                )
    if not is_found:
        slices = [change.slice for comparison in comparisons for change in comparison.slices]
        known = sorted({str(each) for each in slices if each.column == limit.column}) or sorted(
            {each.column for each in slices}
        )
        raise InputError(f"there is no slice {name}; there are: {', '.join(known[:10]) or 'none'}")
    return checks or [Check("pass", f"No slice of {name} is over its limit of {limit.limit * 100:.3g}%.")]
