"""The candidate spectra: one AR(1) rate, two, or a whole range, as power in each bin.

A rate r is held as its log integrated time, ``log((1 + r) / (1 - r))``.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.cosine import Frequencies
from pymc_burnin.theory import stationary_mse

# Spacing of the rates: 5% in time, finer than any fit resolves.
STEP = 0.05
# From r = -0.96 up to a relaxation time of this many runs, which is a fixed offset.
FASTEST = -4.0
SLOWEST_RUNS = 100
# A second rate is unlikely, before the data, if the chains together span fewer of its relaxation
# times than this: a bound is conditional on the trace having met its slow modes.
PLAUSIBLE_RELAXATIONS = 30
# Share of the pairs spent on such rates, so that a trace can still show one.
IMPLAUSIBLE_SAMPLES = 0.15
# Prior odds of two rates, and of a range of rates, against one: none is favoured.
PAIR_ODDS = RANGE_ODDS = 1.0
# Ranges have one shape parameter that matters less than a pair's, and need fewer samples.
PAIRS_PER_RANGE = 4
# Within a range, a rate's share of the variance goes as one of these powers of its time.
TILTS = np.linspace(-0.4, 0.4, 5)
# A range stands for rates about a factor 2 apart, the slowest of them half a factor inside its end.
RANGE_INSET = round(np.log(2) / 2 / STEP)
# The fast rate of a pair is at least -0.5, and the slow one at least twice as slow.
FASTEST_IN_PAIR = -1.1
MIN_SEPARATION = 0.7
# A slow part that adds under a fifth to the error of the mean neither shows nor matters.
MIN_SLOW_RATIO = 0.2
# A fast part with under a thirtieth of the variance is left to the choice of band.
MAX_SLOW_VARIANCE_RATIO = 30.0
# Frequencies at which a bin's expected power is sampled.
BIN_SAMPLES = 12


@dataclass(frozen=True)
class Mixtures:
    """Candidates, the single rates first. Each is scaled to power 1 at frequency 0."""

    singles: int
    inverse: Array  # (bin, candidate): 1 / expected power
    log_power: Array  # (bin, candidate)
    log_prior: Array
    times: Array  # (candidate, 3): 1, the log of the slower relaxation time, its square


@lru_cache(maxsize=8)
def mixtures(grid: Frequencies, chains: int, pairs: int) -> Mixtures:
    """Tabulate every single rate, and even samples of `pairs` pairs and of some ranges."""
    log_times = np.arange(FASTEST, np.log(2 * SLOWEST_RUNS * grid.length), STEP)
    gaps = 2 / (1 + np.exp(log_times))
    power = _expected_power(gaps, grid)
    plausible = np.log(2 * min(chains * grid.length / PLAUSIBLE_RELAXATIONS, grid.length / 3))
    families = [
        (power.astype(np.float32), np.arange(gaps.size), np.full(gaps.size, -np.log(gaps.size)))
    ]
    for build, count, odds, inset in (
        (_pairs, pairs, PAIR_ODDS, 0),
        (_ranges, pairs // PAIRS_PER_RANGE, RANGE_ODDS, RANGE_INSET),
    ):
        slow, fast, shape = _sample(count, plausible, log_times[-1])
        log_prior = np.log(odds / count) - np.maximum(log_times[slow] - plausible, 0)
        families.append((build(power, slow, fast, shape), np.maximum(slow - inset, 0), log_prior))
    power, slow, log_prior = (np.hstack(part) for part in zip(*families, strict=True))
    power /= power[0].copy()
    slowest = -np.log(np.minimum(gaps, 1))[slow]
    times = np.column_stack([np.ones_like(slowest), slowest, slowest**2]).astype(np.float32)
    return Mixtures(gaps.size, 1 / power, np.log(power), log_prior.astype(np.float32), times)


def _sample(count: int, plausible: float, slowest: float) -> tuple[Array, Array, Array]:
    """Return the positions of slow and fast rates, and a number in [0, 1) for the shape."""
    u, v, shape = _even_sample(count)
    lowest = FASTEST_IN_PAIR + MIN_SEPARATION
    knots = [lowest, max(plausible, lowest + 1), slowest]
    slow_time = np.interp(u, [0, 1 - IMPLAUSIBLE_SAMPLES, 1], knots)
    # Most fast parts are nearly white, so the prior leans that way.
    fast_time = FASTEST_IN_PAIR + v**2 * (slow_time - lowest)
    slow, fast = (np.rint((t - FASTEST) / STEP).astype(int) for t in (slow_time, fast_time))
    return slow, fast, shape


def _pairs(power: Array, slow: Array, fast: Array, shape: Array) -> Array:
    most = MAX_SLOW_VARIANCE_RATIO * power[0, slow] / power[0, fast]
    ratio = (MIN_SLOW_RATIO * (most / MIN_SLOW_RATIO) ** shape).astype(np.float32)
    relative = (power / power[0]).astype(np.float32)
    mixed: Array = ratio * relative.take(slow, axis=1) + relative.take(fast, axis=1)
    return mixed


def _ranges(power: Array, slow: Array, fast: Array, shape: Array) -> Array:
    weights = np.exp(np.outer(TILTS, STEP * np.arange(power.shape[1])))
    sums = np.cumsum(power[:, None] * weights, axis=2).reshape(len(power), -1)
    row = (shape * TILTS.size).astype(int) * power.shape[1]
    mixed = sums.take(row + slow, axis=1) - sums.take(row + fast, axis=1)
    return (mixed / mixed[0]).astype(np.float32)  # type: ignore[no-any-return]


def _expected_power(gaps: Array, grid: Frequencies) -> Array:
    """Expected squared cosine coefficient of a unit AR(1) chain, as ``(bin, rate)``."""
    n = grid.length
    offsets = np.diff(grid.edges)[1:, None] * (np.arange(BIN_SAMPLES) + 0.5) / BIN_SAMPLES
    k, where = np.unique(grid.edges[1:-1, None] + offsets.astype(int), return_inverse=True)
    rate = 1 - gaps
    sine = np.sin(np.pi * k / (2 * n))[:, None] ** 2
    d = gaps**2 + 4 * rate * sine
    ends = 1 - np.where(k % 2, -1, 1)[:, None] * rate**n
    power = gaps * (2 - gaps) / d - 4 * rate * gaps**2 * (1 - sine) * ends / (n * d**2)
    binned = power[where.reshape(-1, BIN_SAMPLES)].mean(axis=1)
    return np.vstack([n * stationary_mse(n, gaps), binned])


@lru_cache(maxsize=4)
def _even_sample(count: int) -> Array:
    """Roberts' low-discrepancy sequence in the unit cube."""
    root = 1.2207440846057596  # of x**4 = x + 1
    points: Array = (0.5 + np.outer(root ** -np.arange(1.0, 4), np.arange(1, count + 1))) % 1
    return points
