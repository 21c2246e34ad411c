"""The statistics, against SciPy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from werwatch.pipeline.stats import significance
from werwatch.pipeline.stats.difference import Difference
from werwatch.pipeline.stats.estimate import Estimate, Sample, paired, unpaired
from werwatch.pipeline.stats.sequential import Sequential

SEEDS = range(5)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_paired_interval_is_a_regression_s_with_clustered_errors(seed):
    random = np.random.default_rng(seed)
    speakers, tokens = random.integers(12, size=300), random.integers(1, 20, 300).astype(float)
    base, new = random.poisson(0.1 * tokens), random.poisson(0.12 * tokens)
    fit = sm.WLS((new - base) / tokens, np.ones(300), tokens).fit(
        cov_type="cluster", cov_kwds={"groups": speakers}, use_t=True
    )
    ours = paired(*(Sample(np.bincount(speakers, errors), np.bincount(speakers, tokens)) for errors in (base, new)))
    assert [*ours.interval, ours.p_value] == pytest.approx([*fit.conf_int()[0], fit.pvalues[0]])


@pytest.mark.parametrize("seed", SEEDS)
def test_with_equal_sizes_the_unpaired_interval_is_welch_s(seed):
    random = np.random.default_rng(seed)
    base, new = random.poisson(3, 15).astype(float), random.poisson(5, 40).astype(float)
    theirs, ours = (
        stats.ttest_ind(new, base, equal_var=False),
        unpaired(Sample(base, np.ones(15)), Sample(new, np.ones(40))),
    )
    assert [*ours.interval, ours.p_value] == pytest.approx([*theirs.confidence_interval(), theirs.pvalue])


def test_the_relative_interval_is_the_bootstrap_s():
    random = np.random.default_rng(0)
    base, sizes = random.poisson(30, 400).astype(float), np.full(400, 300.0)
    new = base + random.poisson(6, 400) - random.poisson(3, 400)
    theirs = stats.bootstrap(
        (base, new), lambda old, fresh, axis: fresh.sum(axis) / old.sum(axis) - 1, paired=True, rng=0
    )
    assert paired(Sample(base, sizes), Sample(new, sizes), relative=True).interval == pytest.approx(
        theirs.confidence_interval, abs=0.002
    )
    absolute = paired(Sample(base, sizes), Sample(new, sizes)).interval
    assert significance.bootstrap(Sample(base, sizes), Sample(new, sizes)) == pytest.approx(absolute, abs=0.0002)


@pytest.mark.parametrize("seed", SEEDS)
def test_holm_mcnemar_wilcoxon_and_the_split_check(seed):
    random = np.random.default_rng(seed)
    p_values, (fixed, broken), moves = (
        random.random(9) ** 3,
        random.integers(30, size=2).tolist(),
        random.normal(0.3, 1, 25),
    )
    assert significance.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert significance.mcnemar(fixed, broken) == pytest.approx(mcnemar([[0, fixed], [broken, 0]]).pvalue)
    assert significance.wilcoxon(moves) == pytest.approx(stats.wilcoxon(moves).pvalue)
    expected = (fixed + broken) * np.array([0.5, 0.3, 0.2])
    assert significance.split_p_value([fixed, broken, 0], [5, 3, 2]) == pytest.approx(
        stats.chisquare([fixed, broken, 0], expected).pvalue
    )


def test_the_sequence_has_the_published_boundary_and_a_p_value_to_match():
    n, sigma, rho, alpha = 5000, 2.0, 0.04, 0.05
    published = sigma * np.sqrt(2 * (n * rho**2 + 1) / (n**2 * rho**2) * np.log(np.sqrt(n * rho**2 + 1) / alpha))
    at_the_edge = Sequential(published, sigma / np.sqrt(n), 1e9, rho * sigma)
    assert at_the_edge.interval == pytest.approx((0, 2 * published), abs=1e-6)
    assert at_the_edge.p_value == pytest.approx(alpha, rel=1e-4)


@pytest.mark.parametrize(
    ("delta", "error", "verdict"),
    [
        (0.01, 0.002, "worse"),
        (-0.01, 0.002, "better"),
        (0.001, 0.0001, "worse"),
        (0.0005, 0.001, "same"),
        (0.002, 0.002, "inconclusive"),
    ],
)
def test_verdicts(delta, error, verdict):
    estimate = Estimate(delta, error, 39)
    assert Difference(0.1, 0.1 + delta, estimate, estimate, 40).verdict == verdict


def test_the_data_said_to_be_needed_has_the_power_promised():
    estimate = Estimate(0.004, 0.004, 39)
    needed = Difference(0.1, 0.104, estimate, estimate, 40).units_needed
    assert sm.stats.TTestPower().power(0.004 / (0.004 * np.sqrt(40)), needed, 0.05) == pytest.approx(0.8, abs=0.02)
