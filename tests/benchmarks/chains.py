"""Chains with exactly known means, on which the estimator is developed."""

import numpy as np
from scipy import linalg, special, stats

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

SETTLED = around(0, 1)


def lifted_walk(size=25, turn=0.04):
    """Metropolis that keeps its direction until a rejection or a rare turn."""
    site = np.arange(size)
    weights = np.exp(-(((site - 9) / 6) ** 2) / 2)
    moves = kernels.metropolis_matrix(weights, kernels.neighbours(size)) * 2
    up, down = np.triu(moves, 1), np.tril(moves, -1)
    lifted = np.block([[up, np.diag(1 - up.sum(axis=1))], [np.diag(1 - down.sum(axis=1)), down]])
    matrix = lifted @ ((1 - turn) * np.eye(2 * size) + turn * kernels.shift(2 * size, size))
    site = np.tile(site, 2)
    return finite("lifted_walk", matrix, [site, site > 15], size - 1, (4, 1000))


def underdamped():
    """Langevin dynamics with little friction, of which only the position is kept."""
    drift = linalg.expm(0.3 * np.array([[0, 1], [-1, -0.25]]))
    return linear("underdamped", drift, around([25, 0]), (2, 2000), view=[1, 0])


def random_scan(size=4, correlation=0.8):
    """Gibbs on one random coordinate of an equicorrelated Gaussian; the gap is Amit's (1996)."""
    precision = np.linalg.inv(correlation + (1 - correlation) * np.eye(size))
    diagonal = precision[0, 0]

    def step(rng, x):
        fresh = x - x @ precision / diagonal + rng.standard_normal(x.shape) / np.sqrt(diagonal)
        return np.where(rng.integers(size, size=(*x.shape[:2], 1)) == np.arange(size), fresh, x)

    beta = 1 - np.linalg.eigvalsh(precision)[0] / diagonal / size
    simulate = simulator(step, around(4), (4, 4000, size))
    return Case("gibbs_random_scan", simulate, beta=beta, **normal(np.ones(size)))


def hmc(name, sd, start, shape, *, answerable=True):
    """Paths of length 2, which bring a coordinate with sd near 1 / pi back to where it was."""
    sd = np.array(sd)
    step = kernels.hamiltonian(*kernels.gaussian(sd), stride=0.2, leaps=10)
    simulate = simulator(step, around(start[0] * sd, start[1] * sd), (*shape, sd.size))
    return Case(name, simulate, answerable=answerable, **normal(sd))


def mala(shape=2.0):
    """MALA on the logarithm of a gamma variable, from deep in its long left tail."""
    step = kernels.hamiltonian(
        lambda x: (shape * x - np.exp(x)).sum(axis=-1), lambda x: shape - np.exp(x), 0.45, 1
    )
    simulate = simulator(step, around(-30), (3, 1500, 1), lambda rng, x: np.dstack([x, np.exp(x)]))
    return Case("mala_skewed", simulate, **marginals(stats.loggamma(shape), stats.gamma(shape)))


def ising_ring(size=12, strength=0.7, updates=6):
    """From all spins up. On a ring the magnetisation is the slowest mode (Glauber 1963)."""
    coupling = strength * (kernels.shift(size) + kernels.shift(size, -1))
    beta = (1 - (1 - np.tanh(2 * strength)) / size) ** updates
    return spins("ising_ring", coupling, 0, around(1), (4, 1500), updates=updates, beta=beta)


def sticky_tail():
    """An independence sampler whose proposal is too light in the tail."""
    x = np.linspace(0, 5, 26)
    proposal = np.tile(special.softmax(-1.7 * x), (x.size, 1))
    matrix = kernels.metropolis_matrix(np.exp(-x), proposal)
    return finite("sticky_tail", matrix, [x, x > 2], 0, (4, 4000))


def many_rates():
    """Sums of modes whose relaxation times run from 1 to 64, so no lag shows a single rate."""
    times = 2.0 ** np.arange(7)
    view = [np.ones(times.size), times**-0.5]
    return linear("many_rates", np.diag(1 - 1 / times), around(3), (4, 3000), view=view)


def clock():
    """Three states visited in turn, with a rare pause."""
    matrix = 0.97 * kernels.shift(3) + 0.03 * np.eye(3)
    return finite("nearly_periodic", matrix, [[0, 1, 5], [1, 0, 0]], 0, (2, 1500))


def volatility(rho=0.97):
    """Uncorrelated draws, and their sizes, under a slowly changing variance."""

    def observe(rng, h):
        y = np.exp(h / 2) * rng.standard_normal(h.shape)
        return np.dstack([y, np.abs(y)])

    mean = np.array([0, np.exp(1 / 8) * np.sqrt(2 / np.pi)])
    simulate = simulator(kernels.autoregression(rho), around(5), (4, 2500, 1), observe)
    return Case("volatility", simulate, mean, np.sqrt(np.exp(1 / 2) - mean**2), rho)


def rare_event(rho=0.8, level=2.5):
    """An event of probability 0.006, beside the variable that defines it."""
    step = kernels.autoregression(rho)
    simulate = simulator(step, SETTLED, (4, 5000, 1), lambda rng, x: np.dstack([x > level, x]))
    truth = marginals(stats.bernoulli(stats.norm.sf(level)), stats.norm())
    return Case("rare_event", simulate, beta=rho, **truth)


def thinned_counts(rho=0.9, rate=0.7):
    """Poisson counts, half of them zero, by binomial thinning and immigration."""

    def step(rng, k):
        return rng.binomial(k.astype(int), rho) + rng.poisson(rate * (1 - rho), k.shape)

    simulate = simulator(step, around(200), (1, 3000, 1))
    return Case("thinned_counts", simulate, beta=rho, **marginals(stats.poisson(rate)))


def gamma_chains(rho=0.9, shape=0.8):
    """Many short, dispersed chains of the autoregressive gamma process."""

    def step(rng, x):
        return rng.gamma(shape + rng.poisson(rho * x / (1 - rho)), 1 - rho)

    simulate = simulator(step, lambda rng, size: rng.exponential(10, size), (32, 300, 2))
    return Case("short_gamma_chains", simulate, beta=rho, **marginals(*[stats.gamma(shape)] * 2))


def hidden(name, slow, size, start, *, answerable=True):
    """One slow mode spread thinly over many fast variables."""
    rates = np.r_[slow, np.linspace(-0.2, 0.5, size - 1)]
    first = around(np.eye(size)[0] * start[0], np.r_[start[1], np.ones(size - 1)])
    view = kernels.random_basis(size, seed=5)
    return linear(name, np.diag(rates), first, (4, 1000), view=view, answerable=answerable)


def stretch_walkers():
    """Goodman and Weare's ensemble, from a small ball beside the mode."""

    def stretch(rng, x, partner):
        z, pivot = (1 + rng.random((*x.shape[:2], 1))) ** 2 / 2, partner()
        return pivot + z * (x - pivot), (x.shape[-1] - 1) * np.log(z[..., 0])

    step = kernels.ensemble(kernels.gaussian()[0], stretch)
    simulate = simulator(step, around(3, 0.01), (24, 1000, 3))
    return Case("stretch_walkers", simulate, **normal(np.ones(3)))


def opposite_phases(size=12):
    """A cold magnet in a weak field, with chains started in both phases."""
    coupling, start = 0.35 * (1 - np.eye(size)), around([[1], [1], [-1], [-1]])
    return spins("opposite_phases", coupling, 0.05, start, (4, 1000), updates=6, answerable=False)


def tiny_steps():
    step = kernels.random_walk(kernels.gaussian()[0], 0.02)
    simulate = simulator(step, around(1), (4, 2000, 3))
    return Case("tiny_steps", simulate, answerable=False, **normal(np.ones(3)))


BANDED = linalg.toeplitz(0.9 ** np.arange(6))
CASES = [
    lifted_walk(),
    underdamped(),
    linear("spiral", kernels.rotation(0.96, 2.0), around(0, 8), (3, 1000)),
    gaussian_sweep("gibbs_fixed_scan", BANDED, around(0, 10), (4, 1000)),
    random_scan(),
    hmc("hmc_healthy", np.linspace(0.9, 1.8, 10), (0, 1), (4, 500)),
    hmc("hmc_nearly_resonant", [0.341, 1, 1.5], (4, 0), (4, 2000)),
    mala(),
    ising_ring(),
    sticky_tail(),
    many_rates(),
    clock(),
    volatility(),
    rare_event(),
    thinned_counts(),
    gamma_chains(),
    hidden("hidden_in_120", 0.97, 120, (8, 0)),
    stretch_walkers(),
    opposite_phases(),
    tiny_steps(),
    hmc("hmc_resonant", [0.324, 1, 1.5], (0, 2), (4, 1000), answerable=False),
    hidden("hidden_and_unmixed", 0.9995, 40, (0, 4), answerable=False),
]
