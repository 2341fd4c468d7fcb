"""Transition steps and matrices from which the simulated chains are built."""

import numpy as np


def gaussian(sd=1.0):
    """The log density and its gradient of independent centred normals."""
    return (lambda x: -((x / sd) ** 2).sum(axis=-1) / 2), (lambda x: -x / sd**2)


def accept(rng, log_ratio, proposed, current):
    taken = -rng.standard_exponential(log_ratio.shape) < log_ratio
    return np.where(taken[..., None], proposed, current)


def autoregression(rho):
    return lambda rng, x: rho * x + np.sqrt(1 - rho**2) * rng.standard_normal(x.shape)


def random_walk(logp, scale):
    def step(rng, x):
        y = x + scale * rng.standard_normal(x.shape)
        return accept(rng, logp(y) - logp(x), y, x)

    return step


def hamiltonian(logp, gradient, stride, leaps):
    """Leapfrog HMC with a fixed path length. With one leap it is MALA."""

    def step(rng, x):
        first = rng.standard_normal(x.shape)
        y, momentum = x, first
        for _ in range(leaps):
            momentum = momentum + stride / 2 * gradient(y)
            y = y + stride * momentum
            momentum = momentum + stride / 2 * gradient(y)
        kinetic = (momentum**2 - first**2).sum(axis=-1) / 2
        return accept(rng, logp(y) - logp(x) - kinetic, y, x)

    return step


def ensemble(logp, move):
    """Move each half of the walkers with the help of the other half.

    ``move(rng, x, partner)`` returns a proposal and its log Hastings factor, and each call of
    ``partner()`` picks a random walker of the other half for every walker.
    """

    def advance(rng, x, others):
        def partner():
            picks = rng.integers(others.shape[1], size=(*x.shape[:2], 1))
            return np.take_along_axis(others, picks, axis=1)

        y, log_factor = move(rng, x, partner)
        return accept(rng, logp(y) - logp(x) + log_factor, y, x)

    def step(rng, state):
        first, second = np.split(state, 2, axis=1)
        first = advance(rng, first, second)
        return np.concatenate([first, advance(rng, second, first)], axis=1)

    return step


def metropolis_matrix(weights, proposal):
    """Metropolis-Hastings for a proposal matrix whose rows sum to at most 1."""
    flow = weights[:, None] * proposal
    matrix = np.minimum(flow, flow.T) / weights[:, None]
    return matrix + np.diag((1 - matrix.sum(axis=1)).clip(0))


def neighbours(size):
    """Propose one site to the left or right."""
    return (np.eye(size, k=1) + np.eye(size, k=-1)) / 2


def shift(size, by=1):
    """Move round a ring."""
    return np.roll(np.eye(size), by, axis=1)


def rotation(radius, angle):
    return radius * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def random_basis(size, seed):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((size, size)))[0]
