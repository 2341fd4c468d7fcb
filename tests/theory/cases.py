"""Exact values, random chains and brute-force references for the theory's tests."""

import itertools
import json
from fractions import Fraction
from pathlib import Path

import numpy as np

from pymc_burnin.theory import FiniteChain

EXACT = json.loads(Path(__file__).with_name("exact_values.json").read_text())


def number(entry):
    """Read a stored number, rational or matrix of them."""
    if isinstance(entry, list):
        return np.array([number(item) for item in entry])
    if isinstance(entry, dict):
        return entry["value"]
    return float(Fraction(entry)) if "/" in str(entry) else float(entry)


def stored_problem(record):
    return FiniteChain(number(record["P"])), number(record["f"]), number(record["nu"])


def stochastic(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def random_problem(seed, reversible, most_states=7):
    """Return a matrix, f and a start: some slow, some alternating, some with rare states."""
    rng = np.random.default_rng(seed)
    states = rng.integers(2 if reversible else 3, most_states + 1)
    weights = np.exp(rng.choice([0.3, 1, 2.5]) * rng.standard_normal((states, states)))
    weights[np.diag_indices(states)] *= rng.choice([0.05, 1, 30])
    start = rng.dirichlet(np.ones(states)) if seed % 2 else np.eye(states)[0]
    f = rng.standard_normal(states) if seed % 3 else np.eye(states)[0]
    return stochastic(weights + weights.T if reversible else weights), f, start


def enumerate_errors(matrix, f, start, n, n0):
    """Return the mean squared error and bias by summing over every path."""
    states = len(matrix)
    balance = np.vstack([matrix.T - np.eye(states), np.ones(states)])
    pi = np.linalg.lstsq(balance, np.eye(states + 1)[-1])[0]
    paths = np.array(list(itertools.product(range(states), repeat=n0 + n)))
    chances = start[paths[:, 0]] * matrix[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    errors = f[paths[:, n0:]].mean(axis=1) - pi @ f
    return chances @ errors**2, chances @ errors


def least_m(matrix, pi, alpha, steps):
    """Return the largest L1 norm of (P**n - S) / alpha**n over n < steps."""
    power, step, largest = np.eye(len(pi)) - pi, (matrix - pi) / alpha, 0
    for _ in range(steps):
        largest = max(largest, (pi @ np.abs(power) / pi).max())
        power = power @ step
    return largest
