"""Rosenthal's toy chain, the Gaussian AR(1) chain, and simulation."""

import numpy as np
import pytest
from scipy import integrate, stats

from pymc_burnin import theory
from pymc_burnin.adapters.finite_chain import FiniteChain
from tests.theory.cases import EXACT, least_m, number, random_problem

TOY = theory.rosenthal_toy()
TOY_FUNCTIONS = {"x": lambda x: x, "x^2": np.square, "sign": lambda x: np.where(x < 0, -1, 1)}


def toy_with_atom():
    """Add the point 0, which has no stationary mass to speak of, and return K(0, .) too."""
    matrix = np.pad(TOY.matrix, (0, 1))
    matrix[0, -1] = 1e-40
    matrix[-1] = np.append(TOY.matrix[-1] * (TOY.points < 0), 0.5)
    return FiniteChain(matrix), np.append(TOY.points, 0), matrix[-1]


@pytest.mark.parametrize("case", EXACT["toy"]["cases"])
def test_toy_errors_are_those_of_the_continuous_chain(case):
    chain, points, from_zero = toy_with_atom()
    start = {
        "pi": chain.pi,
        "uniform[-1,0)": 2 * chain.pi * (points < 0),
        "uniform[-1/2,1/2]": np.append(TOY.start, 0),
        "K(0,.)": from_zero,
    }[case["nu"]]
    mse = chain.mse(TOY_FUNCTIONS[case["f"]](points), start, case["n"], case["n0"])
    assert mse == pytest.approx(number(case["mse"]), rel=1e-12)


def test_the_start_of_the_slides_breaks_their_toy_bound():
    (case,) = (case for case in EXACT["counterexamples"] if case.get("model") == "toy")
    chain, points, from_zero = toy_with_atom()
    mse = chain.mse(10 * (points == 0), from_zero, case["n"], case["n0"])
    assert mse == pytest.approx(number(case["true_mse"]))
    assert theory.burn_in_mse_bound(case["n"], TOY.alpha) == number(case["claimed"]) < mse


def test_toy_constants_burn_in_and_bound():
    chain = FiniteChain(TOY.matrix)
    assert chain.beta == pytest.approx(number(EXACT["toy"]["beta"]))
    assert chain.Lambda == pytest.approx(number(EXACT["toy"]["Lambda"]))
    assert chain.distance(TOY.start) == pytest.approx(1)
    assert theory.burn_in_l2(TOY.alpha, TOY.M, 1) == chain.burn_in(TOY.start) == 2
    n = np.arange(1, 100)
    np.testing.assert_allclose(theory.burn_in_mse_bound(n, TOY.alpha), 4 / n + 8 / n**2)
    fine = theory.rosenthal_toy(20).matrix
    least = least_m(fine, FiniteChain(fine).pi, TOY.alpha, 20)
    assert least == pytest.approx(EXACT["toy"]["least_M"], abs=0.01)


@pytest.mark.parametrize("n", [1, 10, 50])
def test_simulation_confirms_the_toy(n):
    chain = FiniteChain(TOY.matrix)
    f = (TOY.points**2 - 1 / 3) / np.sqrt(4 / 45)
    draws = chain.simulate(TOY.start, 2 + n, 10_000, f=f, random_seed=n).posterior["f"]
    squared = draws.values[:, 2:].mean(axis=1) ** 2
    assert abs(squared.mean() - chain.mse(f, TOY.start, n, 2)) < 4 * stats.sem(squared)
    assert squared.mean() < 4 / n + 8 / n**2


def test_simulation_confirms_the_pooled_error():
    matrix, f, _ = random_problem(4, reversible=False)
    chain = FiniteChain(matrix)
    draws = chain.simulate(0, 4, 20_000, f=f, random_seed=1).posterior["f"].values
    squared = (draws[:, 1:].reshape(-1, 4 * 3).mean(axis=1) - chain.pi @ f) ** 2
    assert abs(squared.mean() - chain.mse(f, 0, 3, 1, chains=4)) < 4 * stats.sem(squared)


def test_simulation_is_seeded_and_takes_only_possible_steps():
    chain = FiniteChain(np.roll(np.eye(3), 1, axis=1))
    assert chain.simulate(1, 5, 1).posterior["state"].values.tolist() == [[1, 2, 0, 1, 2]]
    first, again, other = (FiniteChain(TOY.matrix).simulate(0, random_seed=s) for s in (1, 1, 2))
    assert first.identical(again)
    assert not first.identical(other)


def test_error_table_has_a_row_for_each_pair():
    chain = FiniteChain(TOY.matrix)
    table = chain.error_table(TOY.points, TOY.start, [[10], [100]], [0, 2])
    assert table.index.tolist() == [(10, 0), (10, 2), (100, 0), (100, 2)]
    assert table.loc[100, 0].to_dict() == pytest.approx(chain.bounds(TOY.points, TOY.start, 100, 0))


@pytest.mark.parametrize("case", EXACT["ar1"]["log_one_plus_chi2"])
def test_ar1_distance(case):
    log_chi = theory.ar1_log_chi(case["rho"], case["z"], case["k"])
    # The stored values come from 120 digits, so one of 2e-121 reads 0.
    assert np.logaddexp(0, 2 * log_chi) == pytest.approx(case["value"], rel=1e-12, abs=1e-120)


@pytest.mark.parametrize("case", EXACT["ar1"]["restart"])
def test_ar1_restarted_recipe(case):
    rho, z = case["rho"], case["z"]
    assert 1 + theory.burn_in_lp(rho, theory.ar1_log_chi(rho, z, 1), log=True) == case["naive_m1"]
    assert theory.ar1_burn_in(rho, z) == theory.ar1_burn_in(-rho, z) == case["best"]
    assert theory.ar1_burn_in(rho, z, sharp=True) == case["best_sharpened"]


@pytest.mark.parametrize("case", EXACT["ar1"]["mse_f_x"])
def test_ar1_error(case):
    mse = theory.ar1_mse(case["rho"], case["z"], case["n"], case["n0"])
    assert mse == pytest.approx(case["value"], rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("rho", [-0.8, 0, 0.6])
def test_ar1_error_is_the_sum_of_second_moments(rho):
    for n0 in (0, 3):
        i, j = np.ogrid[n0 : n0 + 5, n0 : n0 + 5]
        moments = rho ** np.abs(i - j) * (1 + rho ** (2 * np.minimum(i, j)) * (3**2 - 1))
        assert theory.ar1_mse(rho, 3, 5, n0) == pytest.approx(moments.mean())


@pytest.mark.parametrize("q", [1, 3, 7.5, np.inf])
def test_ar1_density_norms_match_quadrature(q):
    x = np.linspace(-30, 30, 60_001)

    def log_norm(z):
        log_density = stats.norm(0.7**2 * z, np.sqrt(1 - 0.7**4)).logpdf(x) - stats.norm.logpdf(x)
        if q == np.inf:
            return log_density.max()
        return np.log(integrate.trapezoid(np.exp(q * log_density + stats.norm.logpdf(x)), x)) / q

    in_two_dimensions = theory.ar1_log_density_norm(0.7, np.hypot(1, 2), 2, q, dim=2)
    assert in_two_dimensions == pytest.approx(log_norm(1) + log_norm(2), abs=1e-6)
