"""FiniteChain's exact errors, and the bounds beside them."""

import numpy as np
import pytest

from pymc_burnin import theory
from pymc_burnin.theory import FiniteChain
from tests.benchmarks.finite_chain import ring
from tests.theory.cases import EXACT, enumerate_errors, number, random_problem, stored_problem

FLIP = [[0, 1], [1, 0]]
COUNTEREXAMPLES = {case["id"].split("_")[0]: case for case in EXACT["counterexamples"]}
random_problems = pytest.mark.parametrize(
    ("seed", "reversible"), [(seed, seed < 50) for seed in range(80)]
)


def close(expected):
    return pytest.approx(number(expected), rel=1e-11, abs=1e-14)


@pytest.mark.parametrize("record", EXACT["finite_chains"], ids=lambda record: record["name"])
def test_stored_chains(record):
    chain, f, start = stored_problem(record)
    assert chain.pi == close(record["pi"])
    assert chain.reversible == record["reversible"]
    assert chain.beta == close(record["beta"])
    assert not chain.reversible or chain.Lambda == close(record["Lambda_mean_zero"])
    assert chain.distance(start) == close(record["density_sup_distance"])
    assert chain.distance(start, 2) ** 2 == close(record["chi_squared"])
    assert chain.pi @ f == close(record["mean"])
    assert chain.mse(f, chain.pi, 1, 0) == close(record["variance"])
    for case in record["cases"]:
        n, n0 = case["n"], case["n0"]
        assert chain.mse(f, start, n, n0) == close(case["mse"])
        assert chain.mse(f, chain.pi, n, n0) == close(case["stationary_mse"])
        assert chain.mse(f, start, n, n0 + 1) == close(case["mse_convention_B"])
        assert chain.mse(f, start, n, n0, chains=4) == close(case["mse_4_chains"])
        assert chain.bias(f, start, n, n0) == close(case["bias"])
        squared_bias = theory.squared_bias_bound(n, n0, record["beta"], chain.distance(start, 2))
        assert number(record["variance"]) * squared_bias == close(case["squared_bias_bound"])
        for order, terms in case["lp_second_term_uncentred_f"].items():
            p = float(order)
            norm = np.abs(f).max() if p == np.inf else (chain.pi @ np.abs(f) ** p) ** (1 / p)
            distance = chain.distance(start, p / (p - 2) if p < 4 else 2)
            for name, sharp in [("slides", False), ("sharpened", True)]:
                term = theory.start_term_lp(n, n0, record["beta"], distance, p, sharp=sharp)
                assert norm**2 * term == close(terms[name])


@pytest.mark.parametrize("name", [name for name, case in COUNTEREXAMPLES.items() if "P" in case])
def test_counterexamples_to_the_slides_are_bounded_here(name):
    case = COUNTEREXAMPLES[name]
    chain, f, start = stored_problem(case)
    table = chain.bounds(f, start, case["n"], case["n0"])
    assert chain.pi == close(case["pi"])
    assert table["exact"] == close(case["true_mse"])
    assert table["exact"] <= min(table.values()) * (1 + 1e-12)


def test_claims_of_the_counterexamples_follow_from_the_unrepaired_formulas():
    problems = {name: stored_problem(case) for name, case in COUNTEREXAMPLES.items() if "P" in case}

    def mse(name, n, n0, stationary=False):
        chain, f, start = problems[name]
        return chain.mse(f, chain.pi if stationary else start, n, n0)

    variance = mse("P1", 1, 0, stationary=True)
    chi = problems["P1"][0].distance(0, 2)
    claims = {
        "E1": mse("E1", 1, 0 + 1),
        "E1b": mse("E1b", 1, 1 + 1),
        "E2": theory.stationary_mse(2, gap=1),
        "E3": mse("E3", 1, 0, stationary=True),
        "E3b": theory.burn_in_mse_bound(1, 0.1),
        "E4": theory.burn_in_mse_bound(1, 0),
        "P1": variance * theory.mse_bound_lp(1, 0, 0, chi),
        "P2": mse("P2", 1, 0) * theory.stationary_mse(2, gap=1),
    }
    for name, claim in claims.items():
        assert claim == close(COUNTEREXAMPLES[name]["claimed"]), name


@pytest.mark.parametrize("name", ["E3", "E3b", "E4"])
def test_repaired_l2_theorem_holds_at_the_constants_that_broke_it(name):
    case = COUNTEREXAMPLES[name]
    chain, f, start = stored_problem(case)
    alpha, squared_norm = number(case["alpha"]), chain.pi @ f**2
    constants = alpha, number(case["M"]), chain.distance(start)
    assert chain.mse(f, start, 1, 0) <= squared_norm * theory.mse_bound_l2(1, 0, *constants)
    after_recipe = chain.mse(f, start, 1, theory.burn_in_l2(*constants))
    assert after_recipe <= squared_norm * theory.burn_in_mse_bound(1, alpha)


def test_bias_does_not_average_out():
    case = EXACT["multi_chain_naive_division"]
    chain, f, start = stored_problem(case)
    n, n0, chains = case["n"], case["n0"], case["chains"]
    one_chain = theory.burn_in_mse_bound(n, number(case["alpha"]))
    assert one_chain / chains == close(case["theorem_bound_over_chains"])
    table = chain.bounds(f, start, n, n0, chains)
    assert table["exact"] == close(case["true_mse"])
    assert one_chain / chains < table["exact"] <= table["burn_in_theorem"] < one_chain


@random_problems
def test_exact_formula_equals_enumeration(seed, reversible):
    matrix, f, start = random_problem(seed, reversible, most_states=4)
    chain = FiniteChain(matrix)
    for n, n0 in [(1, 0), (2, 1), (3, 3), (5, 2), (7, 0)]:
        mse, bias = enumerate_errors(matrix, f, start, n, n0)
        assert chain.mse(f, start, n, n0) == pytest.approx(mse, rel=1e-8)
        assert chain.bias(f, start, n, n0) == pytest.approx(bias, rel=1e-8, abs=1e-11)


@random_problems
def test_exact_error_is_below_every_bound(seed, reversible):
    matrix, f, start = random_problem(seed, reversible)
    chain = FiniteChain(matrix)
    n, n0, chains = np.ix_([1, 2, 5, 40, 10**6], [0, 1, 2, 10, 300, 10**6], [1, 4, 1000])
    for p in (2.2, 3, 4, np.inf):
        table = chain.bounds(f, start, n, n0, chains, p=p)
        assert len(table) == (5 if reversible else 3)
        for name, bound in table.items():
            assert (table["exact"] <= bound * (1 + 1e-9)).all(), name


def test_bounds_are_attained_by_two_states_after_a_long_burn_in():
    table = FiniteChain([[0.9, 0.1], [0.3, 0.7]]).bounds([5, 7], 1, 20, 200)
    assert [table["l2"], table["lp"], table["lp_sharp"]] == pytest.approx([table["exact"]] * 3)


@pytest.mark.parametrize("gap", [1e-18, 1e-9, 0.3, 1.5])
def test_exact_error_keeps_its_precision_in_long_runs(gap):
    chain = FiniteChain([[1 - gap / 2, gap / 2], [gap / 2, 1 - gap / 2]])
    n = np.array([1, 1000, 10**9 + 7, 10**15])
    mse = chain.mse([1e9 - 1, 1e9 + 1], 0, n, 0)
    np.testing.assert_allclose(mse, theory.stationary_mse(n, gap), rtol=1e-10)


def test_periodic_chain_has_an_exact_error_and_no_bound():
    chain = FiniteChain(FLIP)
    assert chain.mse([1, -1], 0, [10**9, 10**9 + 1], 3) == pytest.approx([0, 1e-18], abs=1e-25)
    assert list(chain.bounds([1, -1], 0, 5, 0)) == ["exact"]
    assert chain.best_burn_in([1, -1], 0, 11) == 1


@random_problems
def test_best_burn_in_agrees_with_trying_every_one(seed, reversible):
    matrix, f, start = random_problem(seed, reversible)
    chain, budget, chains = FiniteChain(matrix), [1, 9, 300][seed % 3], [1, 20][seed // 2 % 2]
    errors = chain.mse(f, start, budget - np.arange(budget), np.arange(budget), chains)
    assert errors[chain.best_burn_in(f, start, budget, chains)] == pytest.approx(errors.min())


def test_best_burn_in_of_a_huge_budget():
    chain, f = FiniteChain([[0.999, 0.001], [0.1, 0.9]]), [0, 1]
    best = chain.best_burn_in(f, 1, 10**7)
    assert best == np.argmin(chain.mse(f, 1, 10**7 - np.arange(500), np.arange(500))) > 0


def test_total_variation_by_step():
    steps = np.array([0, 7, 1, 7, 20])
    distances = FiniteChain([[0.9, 0.1], [0.3, 0.7]]).total_variation(1, steps)
    np.testing.assert_allclose(distances, 0.75 * 0.6**steps)


def test_large_chains_are_followed_step_by_step():
    # In 30 steps a walk cannot tell a ring of 4,000 states from one of 100.
    small, large = FiniteChain(ring(100)), FiniteChain(ring(4000))
    n, n0 = [1, 20, 5], [4, 0, 10]
    expected = small.mse(np.cos(np.pi * np.arange(100) / 2), 0, n, n0)
    f = np.cos(np.pi * np.arange(4000) / 2)
    np.testing.assert_allclose(large.mse(f, 0, n, n0), expected)
    with pytest.raises(ValueError, match=r"n must be at most \d+ .* got 1000000000"):
        large.mse(f, 0, 10**9, 0)
