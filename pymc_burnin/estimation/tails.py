"""Whether a column has a variance, and how much its tail leaves that variance in doubt."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array

NORMAL_KURTOSIS = 3.0
# A sample with an infinite variance has a kurtosis far above this; the rest need no sorting.
SUSPECT_KURTOSIS = 12.0
# The variance is finite only if the tail's Pareto shape is under 1/2.
MAX_SHAPE = 0.5
# The shape must exceed it by this many standard errors, or log-normal draws would be refused;
# and by somewhat more when many columns are tested.
SHAPE_ERRORS = 2.0
# The shape is read from the largest 3 sqrt(N) draws, as in Pareto-smoothed importance sampling,
# and again from this share of them: a narrow spike beside a slab passes the second reading.
TAIL_ROOTS = 3
FAR_TAIL_SHARE = 0.2
# Stretches of the run whose variances are compared.
BATCHES = 64


@dataclass(frozen=True)
class Tails:
    shape: Array  # Pareto shape where it rules out a variance, else 0
    kurtosis: Array
    doubt: Array  # relative variance of the variance, beyond that of normal draws


def tails(values: Array, time: Array, rivals: int) -> Tails:
    """Examine standardised columns whose relaxation times are `time`."""
    kurtosis, doubt = variance_doubt(values)
    shape = np.zeros(len(values))
    suspects = np.flatnonzero(kurtosis > SUSPECT_KURTOSIS)
    if suspects.size:
        flat = values[suspects].reshape(suspects.size, -1)
        shape[suspects] = _infinite_variance(flat, time[suspects], rivals)
    return Tails(shape, kurtosis, doubt)


def variance_doubt(values: Array) -> tuple[Array, Array]:
    """Return the kurtosis of standardised series, and the doubt that it casts on the variance."""
    squares = np.square(values).reshape(len(values), -1)
    size = squares.shape[1]
    kurtosis = np.vecdot(squares, squares) / size
    starts = np.linspace(0, size, min(BATCHES, size), endpoint=False).astype(int)
    batches = np.add.reduceat(squares, starts, axis=1) / np.diff(starts, append=size)
    excess = 1 - NORMAL_KURTOSIS / np.maximum(kurtosis, NORMAL_KURTOSIS)
    return kurtosis, excess * batches.var(axis=1, ddof=1) / len(starts)


def _infinite_variance(values: Array, time: Array, rivals: int) -> Array:
    """Return Hill's estimate of the shape where it is clearly too large."""
    size = values.shape[1]
    depth = max(2, int(min(TAIL_ROOTS * np.sqrt(size), size / 5)))
    distance = np.abs(values - np.median(values, axis=1, keepdims=True))
    top = np.sort(np.partition(distance, -depth - 1, axis=1)[:, -depth - 1 :], axis=1)
    # A column that is nearly always at its median, such as a rare indicator, has no tail there.
    logs = np.log(np.where(top[:, :1] > 0, top, 1))
    far = max(2, int(FAR_TAIL_SHARE * depth))
    shape, far_shape = (logs[:, -k:].mean(axis=1) - logs[:, -k - 1] for k in (depth, far))
    # Extremes come in clusters, though shorter ones than the relaxation time.
    margin = np.sqrt(SHAPE_ERRORS**2 + np.log(rivals)) * MAX_SHAPE * np.sqrt(time / depth)
    return np.where((shape > MAX_SHAPE + margin) & (far_shape > MAX_SHAPE), shape, 0)
