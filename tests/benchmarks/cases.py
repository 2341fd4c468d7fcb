"""A simulated chain with the truth about it, and the families whose truth is a calculation.

A start is ``start(rng, shape)`` and a step is ``step(rng, state)``. States are arrays
(run, chain, coordinate), so all runs advance at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

LEVELS = np.array([0.05, 0.95])
# Without reversibility the norm of P - S can lie far above the rate at which the chain forgets.
# It is a fair truth for an estimated relaxation time only while their two gaps nearly agree.
GAP_AGREEMENT = 0.9


@dataclass(frozen=True)
class Case:
    """A sampler, its start and the truth about it."""

    name: str
    simulate: Callable[[np.random.Generator, int], np.ndarray]  # -> (run, chain, draw, variable)
    mean: np.ndarray | float = 0.0
    sd: np.ndarray | float = 1.0
    beta: float | None = None  # the norm of P - S on L2
    answerable: bool = True  # 60 relaxation times after the transient, 10 in each chain
    quantiles: np.ndarray | None = None  # (level, variable): the least x with F(x) >= level


def simulator(step, start, shape, observe=lambda rng, state: state):
    """Record what is observed of each state, the start first; `shape` is (chain, draw, state)."""
    chains, draws, size = shape

    def simulate(rng, runs):
        state = start(rng, (runs, chains, size))
        for draw in range(draws):
            seen = observe(rng, state)
            if draw == 0:
                trace = np.empty((runs, chains, draws, seen.shape[-1]))
            trace[:, :, draw] = seen
            state = step(rng, state)
        return trace

    return simulate


def around(centre=0.0, spread=0.0):
    """A Gaussian start, or a point."""
    return lambda rng, shape: np.asarray(centre) + spread * rng.standard_normal(shape)


def marginals(*laws):
    """The truth of a case from one SciPy distribution a variable."""
    return {
        "mean": np.array([law.mean() for law in laws]),
        "sd": np.array([law.std() for law in laws]),
        "quantiles": np.column_stack([law.ppf(LEVELS) for law in laws]),
    }


def normal(sd):
    """The truth of a case whose variables are centred Gaussians."""
    sd = np.asarray(sd, float)
    return {"mean": 0 * sd, "sd": sd, "quantiles": np.outer(stats.norm.ppf(LEVELS), sd)}


def tabulated(probability, values):
    """The truth of a case from its values (state, variable) on finitely many states."""
    mean = probability @ values
    quantiles = np.quantile(values, LEVELS, axis=0, weights=probability, method="inverted_cdf")
    return {"mean": mean, "sd": np.sqrt(probability @ (values - mean) ** 2), "quantiles": quantiles}


def fair_norm(operator):
    """The norm of an operator given in an orthonormal basis, if near its spectral radius."""
    norm, radius = np.linalg.norm(operator, 2), np.abs(np.linalg.eigvals(operator)).max()
    return float(norm) if 1 - norm >= GAP_AGREEMENT * (1 - radius) else None


def linear(name, drift, start, shape, *, view=None, answerable=True):
    """x -> drift @ x + noise, which keeps N(0, I), seen as view @ x; `shape` is (chain, draw)."""
    size = len(drift)
    view = np.eye(size) if view is None else np.atleast_2d(view)
    variances, axes = np.linalg.eigh(np.eye(size) - drift @ drift.T)
    noise = axes * np.sqrt(variances.clip(0))

    def step(rng, x):
        return x @ drift.T + rng.standard_normal(x.shape) @ noise.T

    simulate = simulator(step, start, (*shape, size), lambda rng, x: x @ view.T)
    truth = normal(np.linalg.norm(view, axis=1))
    return Case(name, simulate, beta=fair_norm(drift), answerable=answerable, **truth)


def gaussian_sweep(name, covariance, start, shape, relaxation=1.0):
    """Fixed-scan Gibbs, over-relaxed when `relaxation` exceeds 1. The start is whitened."""
    precision, root = np.linalg.inv(covariance), np.linalg.cholesky(covariance)
    solved = np.tril(precision, -1) + np.diag(np.diag(precision)) / relaxation
    sweep = np.eye(len(root)) - np.linalg.solve(solved, precision)
    return linear(name, np.linalg.solve(root, sweep @ root), start, shape, view=root)


def finite(name, matrix, values, first, shape, *, answerable=True):
    """A transition matrix; chains start in the states `first` in turn, or settled if None."""
    size = len(matrix)
    values = np.column_stack(values).astype(float)
    pi = np.linalg.solve(np.eye(size) - matrix.T + 1, np.ones(size)).clip(1e-300)
    # Row i of the cumulated matrix is shifted to [i, i + 1], so that one search serves all states.
    ladder = (matrix.cumsum(axis=1).clip(max=1) + np.arange(size)[:, None]).ravel()

    def start(rng, shape):
        if first is None:
            return rng.choice(size, shape, p=pi)
        return np.broadcast_to(np.resize(first, shape[1:]), shape)

    def step(rng, state):
        return np.searchsorted(ladder, state + rng.random(state.shape), "right") % size

    simulate = simulator(step, start, (*shape, 1), lambda rng, state: values[state[..., 0]])
    beta = fair_norm(np.sqrt(pi)[:, None] * (matrix - pi) / np.sqrt(pi))
    return Case(name, simulate, beta=beta, answerable=answerable, **tabulated(pi, values))


def spins(name, coupling, field, start, shape, *, updates, beta=None, answerable=True):
    """Ising heat bath, `updates` random sites a draw; shows magnetisation, energy and a spin."""
    size = len(coupling)

    def observe(rng, s):
        energy = -((s @ coupling / 2 + field) * s).sum(axis=-1)
        return np.stack([s.mean(axis=-1), energy.round(9), s[..., 0]], axis=-1)

    def step(rng, state):
        s = state.reshape(-1, size).copy()
        for site in rng.integers(size, size=(updates, len(s))):
            up = special.expit(2 * ((coupling[site] * s).sum(axis=-1) + field))
            s[np.arange(len(s)), site] = np.where(rng.random(len(s)) < up, 1, -1)
        return s.reshape(state.shape)

    values = observe(None, 2.0 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1)
    truth = tabulated(special.softmax(-values[:, 1]), values)
    simulate = simulator(step, start, (*shape, size), observe)
    return Case(name, simulate, beta=beta, answerable=answerable, **truth)
