"""Time FiniteChain on large and small matrices: python -m tests.benchmarks.finite_chain."""

import time
import timeit

import numpy as np
from scipy import sparse

from pymc_burnin.theory import FiniteChain, stationary_mse


def normalised(weights):
    return sparse.diags_array(1 / weights.sum(axis=1)) @ weights


def cycle(states):
    return sparse.eye_array(states, k=1) + sparse.eye_array(states, k=1 - states)


def ring(states):
    """A lazy walk on a ring, whose gap is sin(pi / states)**2."""
    return (2 * sparse.eye_array(states) + cycle(states) + cycle(states).T) / 4


def torus(side):
    """A walk that moves one of two rings, so has half their gap."""
    return sparse.kronsum(ring(side), ring(side)) / 2


def random_graph(states, reversible):
    rng = np.random.default_rng(0)
    weights = sparse.random_array((states, states), density=4 / states, rng=rng)
    weights = weights + cycle(states) + sparse.eye_array(states)
    return normalised(weights + weights.T if reversible else weights)


def birth_death(states, up, down):
    """A walk on a path, whose gap is up + down - 2 sqrt(up down) cos(pi / states)."""
    moves = sparse.diags_array([down, up], offsets=[-1, 1], shape=(states, states))
    return moves + sparse.diags_array(1 - moves.sum(axis=1))


def report(label, compute, truth=None):
    began = time.perf_counter()
    value = compute()
    line = f"{label:<44}{time.perf_counter() - began:7.2f} s   {value:.6e}"
    print(line if truth is None else f"{line}   relative error {value / truth - 1:.0e}", flush=True)


def time_exact_error(states=1000, n=10**9):
    print(f"Exact error, {states} states, n = {n:.0e}, n0 = 1000")
    wave = np.sqrt(2) * np.cos(2 * np.pi * np.arange(states) / states)
    dense = normalised(np.random.default_rng(0).random((states, states)))
    report("dense, not reversible", lambda: FiniteChain(dense).mse(wave, 0, n, 1000))
    report(
        "ring, stationary start",
        lambda: FiniteChain(ring(states)).mse(wave, np.full(states, 1 / states), n, 1000),
        stationary_mse(n, np.sin(np.pi / states) ** 2),
    )


def time_sparse_gap(states=100_000, side=317):
    print(f"Gap, {states} states or more, sparse")
    path_gap = 0.5 - 2 * np.sqrt(0.06) * np.cos(np.pi / states)
    for label, matrix, truth in [
        ("random graph, reversible", random_graph(states, True), None),
        ("random graph, not reversible", random_graph(states, False), None),
        ("torus", torus(side), np.sin(np.pi / side) ** 2 / 2),
        ("birth and death with drift", birth_death(states, 0.2, 0.3), path_gap),
    ]:
        report(label, lambda matrix=matrix: FiniteChain(matrix).gap, truth)


def time_small_envelopes():
    print("From a dense matrix to (alpha, M), best of 20")
    for states in (2, 8, 64):
        weights = np.random.default_rng(0).random((states, states))
        for label, matrix in [
            ("fast, reversible", normalised(weights + weights.T)),
            ("fast, not reversible", normalised(weights)),
            ("slow, reversible", birth_death(states, 0.25, 0.25).toarray()),
        ]:
            runs = timeit.repeat(lambda matrix=matrix: FiniteChain(matrix).M, number=1, repeat=20)
            print(f"{f'{states} states, {label}':<44}{1000 * min(runs):7.2f} ms")


if __name__ == "__main__":
    time_exact_error()
    time_sparse_gap()
    time_small_envelopes()
