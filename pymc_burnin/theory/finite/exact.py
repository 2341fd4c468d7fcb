"""The exact error formula, summed by doubling so that its cost grows with log n."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from pymc_burnin.theory.arguments import Floats
from pymc_burnin.theory.finite.structure import MAX_DENSE_STATES, Sparse

# Products of smaller entries are subnormal numbers, which slow the arithmetic many times over.
NEGLIGIBLE = 1e-150
# Once the density is this close to 1, every error is within this share of its stationary value.
FORGOTTEN = 1e-12
# About a minute of stepping, in nonzero entries visited; a step's overhead is worth STEP_OVERHEAD.
MAX_WORK, STEP_OVERHEAD = 2e10, 5000
# The search for the best burn-in holds one number for each state and step: 800 MB at most.
MAX_STORED = 10**8


def sum_moments(matrix: Sparse, pi: Floats, g: Floats, counts: Any) -> tuple[Floats, Floats]:
    """Return the first two moments of the sum of g over n draws, by n in `counts` and by start."""
    first, second = np.zeros((2, counts.size, g.size))
    if g.size > MAX_DENSE_STATES:
        walk = _lengthen(matrix, g, np.zeros_like(g), np.zeros_like(g))
        for row, moments in _pick(walk, counts, matrix, "n"):
            first[row], second[row] = moments
        return first, second
    # For a block of 2**k draws: the moments of its sum, and E[sum; the state that follows it].
    block_first, block_second, joint = g, g * g, g[:, None] * matrix.toarray()
    for has_bit, power, mixed in _binary_powers(matrix, counts):
        second[has_bit] = block_second + 2 * first[has_bit] @ joint.T + second[has_bit] @ power.T
        first[has_bit] = block_first + first[has_bit] @ power.T
        block_second = block_second + 2 * (joint @ block_first) + power @ block_second
        block_first = block_first + power @ block_first
        block_first -= pi @ block_first  # rounding in the mean would double with each block
        if mixed:
            joint = np.outer(joint.sum(axis=1), power[0]) + power[0] @ joint
        else:
            joint = joint @ power + power @ joint
            joint[np.abs(joint) < NEGLIGIBLE] = 0
    return first, second


def laws_after(matrix: Sparse, start: Floats, steps: Any, name: str) -> Floats:
    """Return ``start P**k`` for each k in `steps`, which errors call `name`."""
    laws = np.tile(start, (steps.size, 1))
    if start.size > MAX_DENSE_STATES:
        for row, law in _pick(_advance(matrix, start), steps, matrix, name):
            laws[row] = law
    else:
        for has_bit, power, _ in _binary_powers(matrix, steps):
            laws[has_bit] = laws[has_bit] @ power
    return laws


def errors_by_burn_in(
    matrix: Sparse, pi: Floats, g: Floats, start: Floats, budget: int
) -> tuple[Floats, Floats]:
    """Return the mean squared error and bias at n0 = 0, 1, ..., as far as n0 can still help."""
    limit = min(_step_limit(matrix), MAX_STORED // g.size)
    offsets, forgotten_at = [], budget
    for n0, offset in enumerate(islice(_advance(matrix, start - pi), budget)):
        if n0 >= limit:
            raise ValueError(
                f"budget must be at most {limit} for a chain that remembers its start "
                f"for so long, got {budget}."
            )
        offset -= offset.sum() * pi  # in place, so that rounding does not build up
        offsets.append(offset)
        if n0 < forgotten_at and (np.abs(offset) <= FORGOTTEN * pi + NEGLIGIBLE).all():
            forgotten_at = n0
        # A short average can beat a longer one, if the chain alternates: then try every n0.
        if n0 > forgotten_at and budget > 2 * n0 + g.size:
            break
    counts = budget - np.arange(len(offsets))
    first, second = sum_moments(matrix, pi, g, counts[-1:])
    moments = zip(reversed(offsets), _lengthen(matrix, g, first[0], second[0]), strict=False)
    squares, sums = np.array([((pi + u) @ b, u @ a) for u, (a, b) in moments])[::-1].T
    return np.maximum(squares, 0) / counts / counts, sums / counts


def _binary_powers(matrix: Sparse, counts: Any) -> Iterator[tuple[Any, Floats, bool]]:
    """Yield which counts have bit k, ``P**(2**k)``, and whether its rows have become equal."""
    power, mixed = matrix.toarray(), False
    for bit in range(int(counts.max(initial=0)).bit_length()):
        if bit and not mixed:
            mixed = bool((np.abs(power - power[0]) <= FORGOTTEN * power[0]).all())
            power = power @ power
            power[power < NEGLIGIBLE] = 0
            power /= power.sum(axis=1, keepdims=True)
        yield (counts >> bit) % 2 == 1, power, mixed


def _lengthen(
    matrix: Sparse, g: Floats, first: Floats, second: Floats
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the moments of a sum, then of the sums with one more draw each."""
    while True:
        yield first, second
        rest = matrix @ first
        first, second = g + rest, g * (g + 2 * rest) + matrix @ second


def _advance(matrix: Sparse, law: Floats) -> Iterator[Floats]:
    reverse = matrix.T.tocsr()
    while True:
        yield law
        law = reverse @ law


def _pick(walk: Iterator[Any], steps: Any, matrix: Sparse, name: str) -> Iterator[tuple[int, Any]]:
    """Enumerate the items of `walk` at increasing, distinct positions."""
    if steps.max(initial=0) > _step_limit(matrix):
        raise ValueError(
            f"{name} must be at most {_step_limit(matrix)} for a matrix of this size, which "
            f"(above {MAX_DENSE_STATES} states) is followed step by step, got {steps.max()}."
        )
    for row, skipped in enumerate(np.diff(steps, prepend=-1) - 1):
        yield row, next(islice(walk, skipped, None))


def _step_limit(matrix: Sparse) -> int:
    return int(MAX_WORK / (matrix.nnz + STEP_OVERHEAD))
