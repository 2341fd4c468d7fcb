"""Targets for quantiles, against the exact variance of a sample quantile."""

import numpy as np
import pytest
from scipy import stats

import pymc_burnin as pb
from tests.traces import ar

LAGS = np.arange(1, 25)


def exact_draws(prob, rate, target):
    """Draws in each of 4 chains of a Gaussian AR(1) at which a quantile has this standard error."""
    z = stats.norm.ppf(prob)
    both = [stats.multivariate_normal(cov=[[1, r], [r, 1]]).cdf([z, z]) for r in rate**LAGS]
    variance = prob * (1 - prob) + 2 * np.sum(np.array(both) - prob**2)
    return variance / (stats.norm.pdf(z) * target) ** 2 / 4


@pytest.mark.parametrize("rate", [0.0, 0.7])
@pytest.mark.parametrize("prob", [0.025, 0.5, 0.9])
def test_draws_for_a_quantile_are_a_little_over_the_exact_number(prob, rate):
    runs = (pb.diagnose({"x": 3 * ar(rate, 4, 4000, seed=seed)}) for seed in range(7))
    needed = np.median([pb.draws_needed(found, 0.005, quantiles=[prob]) for found in runs])
    of_mean = (1 + rate) / (1 - rate) / 0.005**2 / 4
    assert 1 < needed / max(exact_draws(prob, rate, 0.005), of_mean) < 1.9


@pytest.fixture(scope="module")
def found():
    return pb.diagnose({"x": 3 * ar(0.3, 4, 4000), "y": ar(0.8, 4, 4000, seed=1)})


def test_the_hardest_quantile_decides(found):
    each = [pb.draws_needed(found, 0.01, quantiles=[prob]) for prob in (0.025, 0.5, 0.975)]
    assert pb.draws_needed(found, 0.01, quantiles=[0.025, 0.5, 0.975]) == max(each)
    assert pb.draws_needed(found, 0.01, quantiles=[]) == pb.draws_needed(found, 0.01) <= min(each)


def test_the_present_bound_of_a_quantile_needs_the_present_draws(found):
    bound = float(pb.estimate_quantile(found, 0.975).rmse_bound["x"])
    assert pb.draws_needed(found, {"x": bound}, quantiles=[0.975]) == pytest.approx(4000, abs=1)
    assert found.shortfall({"x": bound / 2}, [0.975]) == pytest.approx(2)


@pytest.mark.parametrize("seed", range(4))
def test_the_present_bound_in_sds_needs_the_present_draws(seed):
    found = pb.diagnose({"x": 3 * ar(0.85, seed=seed), "y": ar(0.2, seed=9)})
    for name, row in pb.summary(found).iterrows():
        needed = pb.draws_needed(found, row["rmse_bound"] / row["sd"], name)
        assert needed == pytest.approx(1000 - found.n0, abs=1)


def test_var_names_choose_what_is_held_to_the_target(found):
    in_units = {"x": 0.01 * float(found.sd["x"])}
    only = pb.draws_needed(found, 0.01, "x", quantiles=[0.9])
    assert only == pytest.approx(pb.draws_needed(found, in_units, quantiles=[0.9]), rel=0.01)
    assert only < pb.draws_needed(found, 0.01, quantiles=[0.9]) / 2


def test_a_quantile_beyond_the_draws_has_no_answer(found):
    with pytest.raises(pb.NoAnswerError, match="beyond this quantile"):
        pb.draws_needed(found, 0.01, quantiles=[1e-5])


@pytest.mark.parametrize("quantiles", [[0], [97.5], [0.5, np.nan], ["median"]], ids=str)
def test_a_quantile_is_a_probability(found, quantiles):
    with pytest.raises(ValueError, match="between 0 and 1"):
        pb.draws_needed(found, 0.01, quantiles=quantiles)
