"""The closed formulas, against exact values and high-precision arithmetic."""

import subprocess
import sys

import mpmath
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from pymc_burnin import theory
from tests.theory.cases import EXACT, number

seeded = settings(derandomize=True, deadline=None, max_examples=300)


def column(records, key):
    return number([record[key] for record in records])


def test_stationary_mse_reproduces_exact_values():
    n, gap, value = (column(EXACT["stationary_worst_case"], key) for key in ("n", "gap", "value"))
    np.testing.assert_allclose(theory.stationary_mse(n, gap), value, rtol=1e-12)


@seeded
@given(log_n=st.floats(0, 15), log_gap=st.floats(-18, 0), mirrored=st.booleans())
@example(log_n=0.31, log_gap=-18, mirrored=True)
@example(log_n=0.48, log_gap=-18, mirrored=True)
@example(log_n=3, log_gap=-4.3, mirrored=False)
@example(log_n=3, log_gap=-4.302, mirrored=False)
def test_stationary_mse_is_accurate_for_every_gap(log_n, log_gap, mirrored):
    n, gap = int(10**log_n), 2 - 10**log_gap if mirrored else 10**log_gap
    with mpmath.workdps(100):
        top = 1 - mpmath.mpf(gap)
        exact = (1 + top) / (n * (1 - top)) - 2 * top * (1 - top**n) / (n * (1 - top)) ** 2
    np.testing.assert_allclose(theory.stationary_mse(n, gap), float(exact), rtol=1e-12)


@pytest.mark.parametrize("case", EXACT["burn_in_l2"])
def test_l2_recipe(case):
    assert theory.burn_in_l2(*number([case["alpha"], case["M"], case["D"]])) == case["n0"]


@pytest.mark.parametrize("case", EXACT["burn_in_lp"])
def test_lp_recipe(case):
    constants = number([case["beta"], case["density_norm"], case["p"]])
    assert theory.burn_in_lp(*constants) == case["n0_slides"]
    assert theory.burn_in_lp(*constants, sharp=True) == case["n0_sharpened"]


def test_burn_in_adds_no_step_at_a_tie():
    steps = np.arange(200)
    assert (theory.burn_in_l2(0.5, 1, 2.0**steps) == steps).all()


@seeded
@given(beta=st.floats(0.01, 0.9999), log_distance=st.floats(-5, 1e5), p=st.floats(2.01, 9))
def test_recipe_is_the_least_burn_in_that_earns_the_theorem(beta, log_distance, p):
    n0 = theory.burn_in_lp(beta, log_distance, p, log=True)
    before, after = theory.start_term_lp(10, [max(n0 - 1, 0), n0], beta, log_distance, p, log=True)
    assert after <= 2 / (10 * (1 - beta)) ** 2 * (1 + 1e-9)
    assert n0 == 0 or before > 2 / (10 * (1 - beta)) ** 2
    bound = theory.mse_bound_lp(10, n0, beta, log_distance, p, log=True)
    assert bound <= theory.burn_in_mse_bound(10, beta)


def test_l2_bound_is_the_slides_formula():
    assert theory.start_term_l2(10, 2, 0.5, 3, 2) == pytest.approx(2 * 3 * 2 * 0.25 / 25)
    assert theory.mse_bound_l2(10, 2, 0.5, 3, 2) == pytest.approx(0.2600390625 + 0.12)


def test_constants_too_large_for_a_float():
    assert theory.mse_bound_l2(10, 0, 0.5, 1, 5000, log=True) == np.inf
    term = theory.start_term_l2(10, 7000, 0.5, 1, 7000 * np.log(2), log=True)
    assert term == pytest.approx(2 / 25)
    assert theory.pooled_mse(np.inf, np.inf, [1, 4]).tolist() == [np.inf, np.inf]


def test_arrays_broadcast_and_scalars_stay_python_numbers():
    bounds = theory.mse_bound_lp([[10], [100]], 3, [0, 0.5, 0.9], 2, [2.5, 4, np.inf])
    assert bounds.shape == (2, 3)
    assert bounds[1, 2] == pytest.approx(theory.mse_bound_lp(100, 3, 0.9, 2, np.inf))
    assert type(theory.burn_in(0.5, 3)) is int
    assert type(theory.stationary_mse(3, 1e-9)) is float


@pytest.mark.parametrize("case", EXACT["confidence"]["cases"])
def test_half_widths(case):
    prob, chains = 1 - case["delta"], case["chains"]
    median = theory.median_half_width(1, chains, prob)
    assert median == pytest.approx(case["median_factor"], rel=1e-12)
    pooled = theory.chebyshev_half_width(np.sqrt(theory.pooled_mse(1, 0, chains)), prob)
    assert pooled == pytest.approx(case["pooled_mean_factor_if_unbiased"], rel=1e-12)
    # At Chebyshev's chance of a miss for each chain, half of them miss with chance delta.
    assert stats.binom.sf((chains - 1) // 2, chains, median**-2) == pytest.approx(case["delta"])


@pytest.mark.parametrize("case", EXACT["fixed_budget"]["cases"])
def test_best_split_of_a_budget(case):
    budget, constants = case["N"], (case["beta"], 1, case["C"])
    best = theory.split_l2(budget, *constants)
    assert (best.n0, best.n0 + best.n) == (case["optimal_n0"], budget)
    assert best.mse == pytest.approx(case["optimal_bound"], rel=1e-11)
    n0 = theory.burn_in_l2(*constants)
    assert n0 == case["suggested_n0"]
    if n0 < budget:
        n = budget - n0
        bound = 2 / (n * (1 - case["beta"])) + theory.start_term_l2(n, n0, *constants)
        assert bound == pytest.approx(case["suggested_bound"], rel=1e-11)


@seeded
@given(st.integers(1, 400), st.floats(0, 0.999), st.floats(0, 1e9), st.floats(2.1, 5))
def test_split_agrees_with_trying_every_burn_in(budget, beta, distance, p):
    n0 = np.arange(budget)
    n = budget - n0
    bounds = 2 / (n * (1 - beta)) + theory.start_term_lp(n, n0, beta, distance, p)
    assert theory.split_lp(budget, beta, distance, p).mse == pytest.approx(bounds.min())


@pytest.mark.parametrize("chains", [1, 50])
def test_plans_are_the_shortest_that_meet_the_target(chains):
    targets = np.array([0.3, 0.01, 1e-5])
    for plan, bound, recipe, constants in [
        (theory.plan_l2, theory.mse_bound_l2, theory.burn_in_l2, (0.9, 3, 40)),
        (theory.plan_lp, theory.mse_bound_lp, theory.burn_in_lp, (0.9, 40, 3)),
    ]:
        n0, n, mse = plan(targets, *constants, chains=chains)
        lengths = np.array([n - 1, n])
        shared = theory.squared_bias_bound(lengths, n0, 0.9, 40)
        shorter, enough = theory.pooled_mse(bound(lengths, n0, *constants), shared, chains)
        assert (n0 == recipe(*constants)).all()
        assert ((enough <= targets**2) & (targets**2 < shorter)).all()
        np.testing.assert_allclose(mse, enough)


def test_least_draws_broadcasts_targets_against_the_callable():
    least = theory.least_draws(lambda n: np.array([0, 3, 2.0**40]) / n, [[1], [0.25]])
    assert least.tolist() == [[1, 3, 2**40], [1, 12, 2**42]]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.stationary_mse, (10, 0), r"gap must lie in \(0, 2\], got 0\."),
        (theory.stationary_mse, (10, [1, 2.5]), "gap .* got 2.5"),
        (theory.stationary_mse, (2.5, 1), "n must be a whole number .* got 2.5"),
        (theory.stationary_mse, (10, "fast"), "gap must be a real number .* got 'fast'"),
        (theory.stationary_mse, (10, 1j), "gap must be a real number .* got 1j"),
        (theory.burn_in, (np.nan, 1), "rate .* got nan"),
        (theory.burn_in, (0.5, np.inf), "log_c .* got inf"),
        (theory.burn_in, (1 - 1e-15, 1e6), r"burn-in .* at most 2\*\*53"),
        (theory.burn_in_l2, (1, 1, 1), r"alpha must lie in \[0, 1\), got 1\."),
        (theory.burn_in_l2, (0.5, -2, 1), "M .* got -2"),
        (theory.burn_in_l2, (0.5, 1, np.inf), "distance must be finite .* got inf"),
        (theory.burn_in_lp, (-0.1, 1), "beta .* got -0.1"),
        (theory.burn_in_lp, (0.5, 1, 2), r"p must be above 2, got 2\."),
        (theory.mse_bound_l2, (10, -1, 0.5, 1, 1), "n0 .* got -1"),
        (theory.pooled_mse, (1, 1, 0), "chains .* got 0"),
        (theory.chebyshev_half_width, (1, 95), "prob .* got 95"),
        (theory.median_half_width, (-1, 3), "rmse .* got -1"),
        (theory.plan_l2, (-0.1, 0.5, 1, 1), "target_rmse .* got -0.1"),
        (theory.least_draws, (lambda n: 1 + 1 / n, 0.5), "target_mse must be met .* got 0.5"),
        (theory.ar1_burn_in, (1, 0), "rho .* got 1"),
    ],
)
def test_bad_input_names_the_argument_and_its_value(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_formulas_load_nothing_heavier_than_numpy():
    # An empty stand-in for the parent package keeps its own imports out of the count.
    script = (
        "import sys, types; parent = sys.modules['pymc_burnin'] = types.ModuleType('pymc_burnin');"
        f"parent.__path__ = [{theory.__path__[0] + '/..'!r}]; import pymc_burnin.theory;"
        "print(sorted({'scipy', 'xarray', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
