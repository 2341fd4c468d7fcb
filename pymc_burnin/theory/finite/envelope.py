"""A pair (alpha, M) with ``||P**n - S|| <= M alpha**n`` on L1 for every n >= 0.

The least such M jumps where eigenvalues meet, so an estimate of it need not converge.
The pair here is a continuous function of the matrix.
"""

import math

import numpy as np

from pymc_burnin.theory.arguments import Floats

# M cannot be continuous at alpha = 0. This floor widens 1 / (1 - alpha) by about 5% at most.
LEAST_ALPHA = 0.05
# Powers examined between n and 2n. More would tighten M a little, and cost time in proportion.
POWERS_PER_OCTAVE = 4
# The contraction in L1 that counts as mixing; the rate read from it costs a factor 4 in M.
MIXED = 0.25
# 2**53 steps, beyond which a rate rounds to 1.
MAX_SQUARINGS = 53


def envelope(step: Floats, root: Floats, beta: float, reversible: bool) -> tuple[float, float]:
    """Return (alpha, M) from P - S on L2(pi), sqrt(pi) and the norm beta of the former."""
    alpha = max(beta, LEAST_ALPHA)
    if reversible:
        return alpha, _constant_at(alpha, step, root)
    # Without reversibility the chain can mix much faster than beta says, even at beta = 1.
    # A geometric mean of two valid pairs is valid, and passes continuously between them.
    mixing_alpha = _mixing_rate(step, root)
    mixing_m = 2 / MIXED
    if alpha == 1:
        return mixing_alpha, mixing_m
    weight = 1.0 if alpha <= mixing_alpha else math.log(alpha) / math.log(mixing_alpha)
    return (
        alpha**weight * mixing_alpha ** (1 - weight),
        _constant_at(alpha, step, root) ** weight * mixing_m ** (1 - weight),
    )


def _constant_at(alpha: float, step: Floats, root: Floats) -> float:
    """Bound the L1 norms of all powers of ``step / alpha``, a contraction on L2.

    Early powers are examined, until a bound on all the later ones adds nothing.
    """
    power = np.eye(root.size) - np.outer(root, root)
    constant = _l1_norm(power, root)
    tail, tail_from_double = _tail_bounds(power, root)
    tail = min(tail, tail_from_double)
    power = stride = step / alpha
    n = length = 1
    while tail > constant:
        # P**n - S never grows on L1, which covers the powers up to the next one examined.
        constant = max(constant, min(tail, _l1_norm(power, root) / alpha ** (length - 1)))
        power, n = power @ stride, n + length
        if n.bit_count() == 1:
            tail = min(tail, tail_from_double)
            tail_from_here, tail_from_double = _tail_bounds(power, root)
            tail = min(tail, tail_from_here)
        if n == 2 * POWERS_PER_OCTAVE * length:
            stride, length = stride @ stride, 2 * length
    return max(constant, 1.0)


def _tail_bounds(power: Floats, root: Floats) -> tuple[float, float]:
    """From a contraction's n-th power, bound the L1 norms of those from n on, and from 2n on.

    Both are Cauchy-Schwarz. The second is exact once a single mode remains.
    """
    squares = power * power
    widest_column = float((np.sqrt(squares.sum(axis=0)) / root).max())
    return widest_column, widest_column * float(root @ np.sqrt(squares.sum(axis=1)))


def _mixing_rate(step: Floats, root: Floats) -> float:
    """Return the best rate that one of the powers 1, 2, 4, ... proves, by submultiplicativity."""
    rate = 1.0
    for squarings in range(MAX_SQUARINGS):
        norm = _l1_norm(step, root)
        rate = min(rate, max(norm, MIXED) ** 0.5**squarings)
        if norm <= MIXED:
            break
        step = step @ step
    return rate


def _l1_norm(operator: Floats, root: Floats) -> float:
    return float((root @ np.abs(operator) / root).max())
