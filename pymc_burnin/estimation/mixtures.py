"""The candidate spectra: one or two AR(1) rates, as expected power in each frequency bin.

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
# Prior odds of two rates against one.
PAIR_ODDS = 0.5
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
    """Tabulate every single rate, and an even sample of `pairs` two-rate mixtures."""
    log_times = np.arange(FASTEST, np.log(2 * SLOWEST_RUNS * grid.length), STEP)
    gaps = 2 / (1 + np.exp(log_times))
    power = _expected_power(gaps, grid)
    at_zero = power[0].copy()
    power /= at_zero

    u, v, w = _even_sample(pairs)
    lowest = FASTEST_IN_PAIR + MIN_SEPARATION
    plausible = np.log(2 * min(chains * grid.length / PLAUSIBLE_RELAXATIONS, grid.length / 3))
    knots = [lowest, max(plausible, lowest + 1), log_times[-1]]
    slow_time = np.interp(u, [0, 1 - IMPLAUSIBLE_SAMPLES, 1], knots)
    # Most fast parts are nearly white, so the prior leans that way.
    fast_time = FASTEST_IN_PAIR + v**2 * (slow_time - lowest)
    slow, fast = (np.rint((t - FASTEST) / STEP).astype(int) for t in (slow_time, fast_time))
    most = MAX_SLOW_VARIANCE_RATIO * at_zero[slow] / at_zero[fast]
    ratio = MIN_SLOW_RATIO * (most / MIN_SLOW_RATIO) ** w
    share = (ratio / (1 + ratio)).astype(np.float32)
    power = power.astype(np.float32)
    power = np.hstack([power, share * power[:, slow] + (1 - share) * power[:, fast]])

    relaxation = -np.log(np.minimum(gaps, 1))
    slowest = np.r_[relaxation, relaxation[slow]]
    times = np.column_stack([np.ones_like(slowest), slowest, slowest**2]).astype(np.float32)
    pair_prior = np.log(PAIR_ODDS / pairs) - np.maximum(slow_time - knots[1], 0)
    log_prior = np.r_[np.full(gaps.size, -np.log(gaps.size)), pair_prior].astype(np.float32)
    return Mixtures(gaps.size, 1 / power, np.log(power), log_prior, times)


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


@lru_cache(maxsize=2)
def _even_sample(count: int) -> Array:
    """Roberts' low-discrepancy sequence in the unit cube."""
    root = 1.2207440846057596  # of x**4 = x + 1
    points: Array = (0.5 + np.outer(root ** -np.arange(1.0, 4), np.arange(1, count + 1))) % 1
    return points
