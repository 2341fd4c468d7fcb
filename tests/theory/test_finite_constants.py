"""FiniteChain's constants, dense and sparse, and its refusals."""

import numpy as np
import pytest
from scipy import sparse

from pymc_burnin.theory import FiniteChain, rosenthal_toy
from pymc_burnin.theory.finite import spectrum, structure
from tests.benchmarks.finite_chain import birth_death, cycle, random_graph, ring, torus
from tests.theory.cases import least_m, random_problem, stochastic

LAZY = [[0.75, 0.25], [0.25, 0.75]]
ROTATING = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]
# Aperiodic, yet state 1 tells exactly where the chain has just been: beta is 1.
FORCED = [[0, 1, 0], [0, 0, 1], [0.5, 0, 0.5]]
AWKWARD = {
    "independent": np.tile([0.2, 0.3, 0.5], (3, 1)),
    "repeated eigenvalue": rosenthal_toy().matrix,
    "ring": ring(12).toarray(),
    "both ends": np.kron(LAZY, np.fliplr(LAZY)),
    "nilpotent": np.array([[3, 3, 0], [1, 1, 4], [2, 2, 2]]) / 6,
    "forced": np.array(FORCED),
    "drift": birth_death(12, 0.1, 0.4).toarray(),
}


@pytest.mark.parametrize("seed", range(100))
def test_constants_of_random_chains(seed):
    matrix, _, _ = random_problem(seed, reversible=seed < 60, most_states=12)
    chain = FiniteChain(matrix)
    assert chain.reversible == (seed < 60)
    np.testing.assert_allclose(chain.pi @ matrix, chain.pi, rtol=1e-12)
    root = np.sqrt(chain.pi)
    assert chain.beta == pytest.approx(np.linalg.norm(root[:, None] * (matrix - root**2) / root, 2))
    least = least_m(matrix, chain.pi, chain.alpha, 2000)
    assert least <= chain.M * (1 + 1e-9)
    if chain.reversible:
        assert chain.Lambda == pytest.approx(np.sort(np.linalg.eigvals(matrix).real)[-2])
        assert chain.alpha == max(chain.beta, 0.05)
        assert 2 * least >= chain.M


@pytest.mark.parametrize("name", AWKWARD)
def test_alpha_and_m_are_valid_and_continuous(name):
    matrix = AWKWARD[name]
    chain = FiniteChain(matrix)
    assert chain.alpha < 1
    assert least_m(matrix, chain.pi, chain.alpha, 3000) <= chain.M * (1 + 1e-9)
    for seed in range(5):
        nearby = FiniteChain(
            stochastic(matrix + 1e-12 * np.random.default_rng(seed).random(matrix.shape))
        )
        assert (nearby.alpha, nearby.M) == pytest.approx((chain.alpha, chain.M), rel=1e-3)


@pytest.mark.parametrize("scale", [1, 1e-10])
def test_two_states_get_the_least_alpha_and_m(scale):
    chain = FiniteChain(np.eye(2) + scale * np.array([[-0.01, 0.01], [0.49, -0.49]]))
    assert (chain.gap / scale, chain.alpha, chain.M) == pytest.approx((0.5, 1 - scale / 2, 1.96))


def test_states_too_rare_for_a_float():
    chain = FiniteChain(birth_death(1000, 0.05, 0.5))
    assert chain.distance(999, log=True) == pytest.approx(999 * np.log(10) - np.log(0.9))
    assert chain.total_variation(999, chain.burn_in(999, "lp")) < 1e-9
    with pytest.raises(ValueError, match="too rare"):
        chain.burn_in(999, "l2")


@pytest.mark.parametrize("reversible", [True, False])
def test_sparse_methods_agree_with_dense_ones(reversible, monkeypatch):
    matrix = random_graph(300, reversible)
    dense = FiniteChain(matrix.toarray())
    pi, gap, m = dense.pi, dense.gap, dense.M
    for module in (spectrum, structure):
        monkeypatch.setattr(module, "MAX_DENSE_STATES", 10)
    chain = FiniteChain(sparse.coo_matrix(matrix))
    np.testing.assert_allclose(chain.pi, pi, rtol=1e-8)
    assert chain.gap == pytest.approx(gap, rel=1e-8)
    assert m <= chain.M == pytest.approx(np.sqrt(1 / pi.min() - 1))


@pytest.mark.parametrize(
    ("matrix", "gap"),
    [
        (torus(60), np.sin(np.pi / 60) ** 2 / 2),
        (birth_death(4000, 0.2, 0.3), 0.5 - 2 * np.sqrt(0.06) * np.cos(np.pi / 4000)),
        (sparse.kron(torus(60), [[1e-5, 1 - 1e-5], [1 - 1e-5, 1e-5]]), 2e-5),
        (sparse.kron(ring(4), sparse.kron(torus(6), torus(6))), np.sin(np.pi / 6) ** 2 / 2),
        ((cycle(4000) + cycle(4000).T) / 2, 0),
    ],
    ids=["torus", "path", "set by the lower end", "few eigenvalues", "periodic"],
)
def test_gap_of_large_sparse_chains(matrix, gap):
    assert FiniteChain(matrix).gap == pytest.approx(gap, rel=1e-7)


@pytest.mark.parametrize("period", [2, 5])
def test_periodic_chain_has_no_gap(period):
    chain = FiniteChain(cycle(period))
    assert (chain.period, chain.beta, chain.gap) == (period, 1, 0)
    for ask in (lambda: chain.alpha, lambda: chain.burn_in(0, "lp")):
        with pytest.raises(ValueError, match=f"periodic, with period {period}"):
            ask()


def test_matrix_is_neither_modified_nor_shared():
    matrix = sparse.csr_array(([0.5, 0.25, 0.25, 1.0, 0.0], [1, 0, 1, 0, 1], [0, 3, 5]))
    chain = FiniteChain(matrix)
    assert matrix.data.tolist() == [0.5, 0.25, 0.25, 1.0, 0.0]
    matrix.data[:] = 0
    assert chain.Lambda == pytest.approx(-0.75)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: FiniteChain([[0.5, 0.5], [0.5, 0.4]]), "row 1 sums to 0.9"),
        (lambda: FiniteChain([[1.5, -0.5], [0.5, 0.5]]), "matrix .* got -0.5"),
        (lambda: FiniteChain([[np.nan, 1], [0.5, 0.5]]), "matrix .* got nan"),
        (lambda: FiniteChain([[0.5, 0.5]]), r"square .* shape \(1, 2\)"),
        (lambda: FiniteChain([[1], [0.5, 0.5]]), "matrix must be a real number or an array"),
        (lambda: FiniteChain([[1, 0], [0.5, 0.5]]), "reducible to 2 classes"),
        (lambda: FiniteChain(ROTATING).Lambda, "not reversible"),
        (lambda: FiniteChain(ROTATING).burn_in(0, "l2"), "not reversible"),
        (lambda: FiniteChain(FORCED).burn_in(0, "lp"), "beta = 1"),
        (lambda: FiniteChain(np.kron(LAZY, [[1, 1e-17], [1e-17, 1]])).gap, "cannot resolve"),
        (lambda: FiniteChain(LAZY).burn_in(0, "l1"), "recipe .* got 'l1'"),
        (lambda: FiniteChain(LAZY).bounds([0, 1], 0, 1, 0, p=2), "p must be above 2, got 2"),
        (lambda: FiniteChain(LAZY).distance(2), "start must be a state from 0 to 1, got 2"),
        (lambda: FiniteChain(LAZY).distance([0.5, 0.6]), "start must sum to 1, got 1.1"),
        (lambda: FiniteChain(LAZY).mse([0, 1, 2], 0, 1, 0), r"f .* 2 states, got shape \(3,\)"),
        (lambda: FiniteChain(LAZY).mse([0, np.inf], 0, 1, 0), "f must be finite, got inf"),
        (lambda: FiniteChain(LAZY).mse([0, 1], 0, 0, 0), "n must .* got 0"),
    ],
)
def test_bad_input_names_the_cause(ask, message):
    with pytest.raises(ValueError, match=message):
        ask()
