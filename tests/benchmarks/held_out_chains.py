"""Chains kept for a final check. Whoever tunes the estimator should not read or score them."""

import numpy as np
from scipy import linalg, stats

from tests.benchmarks import kernels
from tests.benchmarks.cases import (
    Case,
    around,
    finite,
    gaussian_sweep,
    linear,
    marginals,
    normal,
    simulator,
    spins,
)


def drifting_ring(size=14):
    """A walk with a current, seen through a sawtooth and an indicator."""
    matrix = 0.55 * kernels.shift(size) + 0.1 * kernels.shift(size, -1) + 0.35 * np.eye(size)
    site = np.arange(size)
    return finite("drifting_ring", matrix, [site, site < 3], 0, (3, 1200))


def persistent_walk(size=16):
    """The lifted walk of Diaconis, Holmes and Neal on a flat path."""
    state = np.arange(2 * size)
    turn = (1 - 1 / size) * np.eye(2 * size) + np.eye(2 * size)[::-1] / size
    matrix = 0.9 * kernels.shift(2 * size) @ turn + 0.1 * np.eye(2 * size)
    site = np.minimum(state, state[::-1])
    return finite("persistent_walk", matrix, [site, site**2], None, (8, 600))


def beta_binomial(trials=60, a=1.5, b=4.0):
    """Two-block Gibbs, of which the success probability is kept."""

    def step(rng, p):
        k = rng.binomial(trials, p)
        return rng.beta(a + k, b + trials - k)

    simulate = simulator(step, around(0.999), (2, 1500, 1))
    beta = trials / (trials + a + b)
    return Case("beta_binomial", simulate, beta=beta, **marginals(stats.beta(a, b)))


def simplex(size=8):
    """Random-scan Gibbs on a simplex: two random parts share their sum anew."""

    def step(rng, x):
        pair = rng.random(x.shape).argsort(axis=-1)[..., :2]
        total, share = np.take_along_axis(x, pair, -1).sum(axis=-1), rng.random(x.shape[:2])
        x = x.copy()
        np.put_along_axis(x, pair, np.dstack([total * share, total * (1 - share)]), -1)
        return x

    simulate = simulator(step, around(np.eye(size)[0]), (4, 800, size))
    return Case("simplex", simulate, **marginals(*[stats.beta(1, size - 1)] * size))


def half_period():
    """HMC that nearly mirrors a coordinate, so that its square hardly moves."""
    sd = np.array([1.0, 2.0])
    step = kernels.hamiltonian(*kernels.gaussian(sd), stride=0.36, leaps=8)
    simulate = simulator(step, around(6), (4, 2000, 2), lambda rng, x: np.dstack([x, x**2]))
    laws = *(stats.norm(0, s) for s in sd), *(stats.chi2(1, scale=s**2) for s in sd)
    return Case("half_period", simulate, **marginals(*laws))


def logistic_hmc(size=6):
    step = kernels.hamiltonian(
        lambda x: -2 * np.logaddexp(x / 2, -x / 2).sum(axis=-1), lambda x: -np.tanh(x / 2), 0.7, 4
    )
    simulate = simulator(step, around(0, 60), (4, 600, size))
    return Case("logistic_hmc", simulate, **marginals(*[stats.logistic()] * size))


def unequal_mala():
    sd = np.geomspace(4, 1, 12)
    step = kernels.hamiltonian(*kernels.gaussian(sd), stride=1.0, leaps=1)
    return Case("unequal_mala", simulator(step, around(0, sd), (2, 3000, sd.size)), **normal(sd))


def student_walk(freedom=7):
    step = kernels.random_walk(
        lambda x: -(freedom + 1) / 2 * np.log1p(x**2 / freedom).sum(axis=-1), 1.8
    )
    simulate = simulator(step, around(12), (4, 4000, 2))
    return Case("student_walk", simulate, **marginals(*[stats.t(freedom)] * 2))


def ising_lattice():
    """A 3 by 4 torus in a field, started against the field."""
    rows, columns = (kernels.shift(n) + kernels.shift(n, -1) for n in (3, 4))
    coupling = 0.3 * (np.kron(rows, np.eye(4)) + np.kron(np.eye(3), columns))
    return spins("ising_lattice", coupling, 0.08, around(-1), (6, 1500), updates=8)


def holding_tails():
    """Fresh proposals that are narrower than the target on both sides."""
    x = np.linspace(-2.6, 2.6, 27)
    proposal = np.exp(-((x / 0.66) ** 2) / 2)
    matrix = kernels.metropolis_matrix(
        np.exp(-(x**2) / 2), np.tile(proposal / proposal.sum(), (x.size, 1))
    )
    return finite("holding_tails", matrix, [x, x**2], None, (8, 5000))


def rough_field(size=24):
    """Points of a string, whose modes relax at rates that grow as the square of their order."""
    order = np.arange(1, size + 1)
    view = np.sin(np.outer([0.3, 0.8, 1.5], order)) / order
    drift = np.diag(np.exp(-(order**2) / 50))
    return linear("rough_field", drift, around(0, 5), (5, 2000), view=view)


def urn(balls=10, pause=0.02):
    """Ehrenfest's urn, whose parity flips at almost every draw."""
    k = np.arange(balls + 1)
    moves = np.diag(1 - k[:-1] / balls, 1) + np.diag(k[1:] / balls, -1)
    matrix = (1 - pause) * moves + pause * np.eye(k.size)
    return finite("urn", matrix, [k, k % 2, k == 5], 0, (4, 1000))


def calm_and_storm(switch=0.012, storm=4.0):
    """Noise about a constant level, with a scale that switches between two values."""

    def step(rng, stormy):
        return np.where(rng.random(stormy.shape) < switch, 1 - stormy, stormy)

    def observe(rng, stormy):
        y = np.where(stormy, storm, 1) * rng.standard_normal(stormy.shape)
        return np.dstack([y, y**2])

    second, fourth = (1 + storm**2) / 2, 3 * (1 + storm**4) / 2
    simulate = simulator(step, around(1), (4, 3000, 1), observe)
    sd = np.sqrt([second, fourth - second**2])
    return Case("calm_and_storm", simulate, np.array([0, second]), sd, 1 - 2 * switch)


def queue(size=16):
    """A queue that starts full and seldom grows long again."""
    k = np.arange(size)
    matrix = kernels.metropolis_matrix(0.5**k, kernels.neighbours(size))
    return finite("queue", matrix, [k, k >= 6, k == 0], size - 1, (4, 5000))


def hidden_pair(size=150):
    """A slowly turning pair of modes among many variables of very different scales."""
    drift = linalg.block_diag(kernels.rotation(0.96, 0.05), np.diag(np.full(size - 2, 0.3)))
    view = np.geomspace(1e-3, 1e3, size)[:, None] * kernels.random_basis(size, seed=9)
    return linear("hidden_pair", drift, around(12 * np.eye(size)[0], 1), (3, 1000), view=view)


def evolving_walkers(size=4):
    """Ter Braak's differential evolution, from a wide cloud."""

    def leap(rng, x, partner):
        return x + 0.8 * (partner() - partner()) + 0.01 * rng.standard_normal(x.shape), 0

    step = kernels.ensemble(kernels.gaussian()[0], leap)
    simulate = simulator(step, around(5, 10), (16, 1200, size))
    return Case("evolving_walkers", simulate, **normal(np.ones(size)))


def shared_noise(rho=0.9, share=0.5):
    """Chains that have half of their noise in common."""

    def step(rng, x):
        own, common = rng.standard_normal(x.shape), rng.standard_normal(x[:, :1].shape)
        return rho * x + np.sqrt(1 - rho**2) * (np.sqrt(1 - share) * own + np.sqrt(share) * common)

    simulate = simulator(step, around(4), (10, 1500, 2))
    return Case("shared_noise", simulate, beta=rho, **normal(np.ones(2)))


def exponential_slice():
    """One short chain of the slice sampler; its eigenvalues are 1, 1/2, 1/3, ..."""

    def step(rng, x):
        return rng.random(x.shape) * (x + rng.standard_exponential(x.shape))

    simulate = simulator(step, around(1e5), (1, 300, 1))
    return Case("exponential_slice", simulate, beta=0.5, **marginals(stats.expon()))


def three_wells():
    x = np.linspace(-1.5, 1.5, 31)
    weights = np.exp(7 * np.cos(2 * np.pi * x) + 0.7 * x)
    matrix = kernels.metropolis_matrix(weights, kernels.neighbours(x.size))
    return finite("three_wells", matrix, [x], [5, 15, 25], (6, 2000), answerable=False)


def stuck_scale(rho=0.9998):
    """Every chain is centred, but each has a variance of its own that barely changes."""

    def observe(rng, h):
        y = np.exp(h / 2) * rng.standard_normal(h.shape)
        return np.dstack([y, y**2])

    start = around([[-2], [-1], [0], [1]])
    simulate = simulator(kernels.autoregression(rho), start, (4, 1000, 1), observe)
    mean, sd = np.array([0, np.exp(0.5)]), np.sqrt([np.exp(0.5), 3 * np.exp(2) - np.e])
    return Case("stuck_scale", simulate, mean, sd, rho, answerable=False)


def long_way_home():
    """Random-walk Metropolis that has covered half of the way when the run ends."""
    simulate = simulator(kernels.random_walk(kernels.gaussian()[0], 0.5), around(400), (2, 1500, 2))
    return Case("long_way_home", simulate, answerable=False, **normal(np.ones(2)))


CORRELATED = 0.97 + 0.03 * np.eye(3)
SLOW_TURN = kernels.rotation(0.9997, 0.002)
CASES = [
    drifting_ring(),
    persistent_walk(),
    gaussian_sweep("over_relaxed", CORRELATED, around(15), (4, 800), relaxation=1.85),
    beta_binomial(),
    simplex(),
    half_period(),
    logistic_hmc(),
    unequal_mala(),
    student_walk(),
    ising_lattice(),
    holding_tails(),
    rough_field(),
    urn(),
    calm_and_storm(),
    queue(),
    hidden_pair(),
    evolving_walkers(),
    shared_noise(),
    exponential_slice(),
    three_wells(),
    stuck_scale(),
    long_way_home(),
    linear("part_of_a_turn", SLOW_TURN, around(2), (1, 1200), answerable=False),
]
