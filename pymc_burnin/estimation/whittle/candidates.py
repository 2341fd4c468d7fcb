"""The candidate spectra: one AR(1) rate, two, or a whole range, as power in each bin.

A rate r is held as its log integrated time, ``log((1 + r) / (1 - r))``.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.risks import MIN_CHAIN_RELAXATIONS, MIN_RELAXATIONS
from pymc_burnin.estimation.whittle.cosine import Frequencies
from pymc_burnin.theory.stationary import variance_of_mean

# Rates are 5% apart in time, finer than any fit resolves.
STEP = 0.05
# They run from r = -0.96 up to a time of 100 runs, which acts as a fixed offset.
FASTEST, SLOWEST_RUNS = -4.0, 100
# In a mixture the fast rate is at least -0.5, and the slow one at least twice as slow.
FASTEST_IN_MIXTURE = np.log(1 / 3)
# A slow part that adds under a fifth to the squared error of the mean neither shows nor matters,
# and a fast part with under a thirtieth of the variance is left to the choice of band.
MIN_SLOW_RATIO, MAX_SLOW_VARIANCE_RATIO = 0.2, 30.0
# Share of the mixtures spent on rates too slow to be bounded, so that a trace can still show one.
SLOW_SAMPLES = 0.15
# Frequencies at which a bin's expected power is sampled: enough for the peak of a rate near -1.
BIN_SAMPLES = 8


@dataclass(frozen=True)
class Candidates:
    """The single rates come first. Each candidate is scaled to power 1 at frequency 0."""

    singles: int
    inverse: Array  # (bin, candidate): 1 / expected power
    log_power: Array  # (bin, candidate)
    log_prior: Array
    times: Array  # (candidate, 3): 1, the log of the slowest relaxation time, its square


@cache
def even_sample(count: int) -> Array:
    """Return Halton's points as ``(3, count)``. Importing SciPy's takes half a second."""
    rows = [np.zeros(1)] * 3
    for at, base in enumerate((2, 3, 5)):
        while rows[at].size <= count:
            rows[at] = np.add.outer(rows[at], np.arange(base)).ravel() / base
    return np.stack([row[1 : count + 1] for row in rows])


@lru_cache(maxsize=8)
def candidates(grid: Frequencies, chains: int, count: int) -> Candidates:
    """Tabulate every single rate, `count` pairs and a quarter as many ranges, at equal odds."""
    log_times, gaps, singles = _single_rates(grid)
    # A bound is conditional on the trace having met its slow modes, so the prior fades past these.
    plausible = np.log(grid.length * min(chains / MIN_RELAXATIONS, 2 / MIN_CHAIN_RELAXATIONS))
    slow, fast, shape = _sample(count, plausible, log_times[-1])
    fading, few = -np.maximum(log_times[slow] - plausible, 0), count // 4

    power = np.hstack(
        [singles, _pairs(singles, slow, fast, shape), _ranges(singles, slow[:few], fast[:few])],
        dtype=np.float32,
    )
    power /= power[0].copy()
    families = np.zeros(gaps.size), fading, fading[:few]
    log_prior = np.concatenate([part - np.log(part.size) for part in families], dtype=np.float32)
    slowest = -np.log(np.minimum(gaps, 1), dtype=np.float32)
    # A range stands for rates an octave apart, the slowest of them half an octave inside its end.
    inside = slow[:few] - round(np.log(2) / 2 / STEP)
    slowest = np.concatenate([slowest, slowest[slow], slowest[inside]])
    times = np.column_stack([np.ones_like(slowest), slowest, slowest**2])
    return Candidates(gaps.size, 1 / power, np.log(power, out=power), log_prior, times)


@lru_cache(maxsize=4)
def _single_rates(grid: Frequencies) -> tuple[Array, Array, Array]:
    log_times = np.arange(FASTEST, np.log(2 * SLOWEST_RUNS * grid.length), STEP)
    gaps = 2 / (1 + np.exp(log_times))
    return log_times, gaps, expected_power(gaps, grid)


def _sample(count: int, plausible: float, slowest: float) -> tuple[Array, Array, Array]:
    """Return the positions of slow and fast rates, and a number in [0, 1) for their shares."""
    u, v, shape = even_sample(count)
    lowest = FASTEST_IN_MIXTURE + np.log(2)
    slow_time = np.interp(
        u, [0, 1 - SLOW_SAMPLES, 1], [lowest, max(plausible, lowest + 1), slowest]
    )
    # Most fast parts are nearly white, so the prior leans that way.
    fast_time = FASTEST_IN_MIXTURE + v**2 * (slow_time - lowest)
    slow, fast = (np.rint((t - FASTEST) / STEP).astype(int) for t in (slow_time, fast_time))
    return slow, fast, shape


def _pairs(power: Array, slow: Array, fast: Array, shape: Array) -> Array:
    most = MAX_SLOW_VARIANCE_RATIO * power[0, slow] / power[0, fast]
    ratio = (MIN_SLOW_RATIO * (most / MIN_SLOW_RATIO) ** shape).astype(np.float32)
    relative = (power / power[0]).astype(np.float32)
    return np.asarray(ratio * relative.take(slow, axis=1) + relative.take(fast, axis=1))


def _ranges(power: Array, slow: Array, fast: Array) -> Array:
    """Give each octave of rates between the two the same share of the variance."""
    sums = np.cumsum(power, axis=1)
    return np.asarray(sums.take(slow, axis=1) - sums.take(fast, axis=1))


def expected_power(gaps: Array, grid: Frequencies) -> Array:
    """Return the expected squared cosine coefficient of a unit AR(1) chain, as ``(bin, rate)``."""
    n, rate = grid.length, 1 - gaps
    offsets = np.diff(grid.edges)[1:, None] * (np.arange(BIN_SAMPLES) + 0.5) / BIN_SAMPLES
    k = grid.edges[1:-1, None] + offsets.astype(int)
    sine = np.sin(np.pi * k / (2 * n)) ** 2
    inverse = 1 / (gaps**2 + 4 * rate * sine[..., None])
    even, signed = np.vecmat([1 - sine, (1 - sine) * (-1) ** k], inverse**2)
    ends = (even - signed * rate**n) * (4 * rate * gaps**2 / n)
    power = (gaps * (2 - gaps) * inverse.sum(axis=1) - ends) / BIN_SAMPLES
    return np.vstack([n * variance_of_mean(np.array(float(n)), gaps), power])
