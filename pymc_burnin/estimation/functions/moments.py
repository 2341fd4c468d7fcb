"""The mean and sd of columns of any magnitude, and their standardised draws."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import EPSILON, Array, each, grand_mean, mean_square

# One sum, such as that of a simplex, is off by at most this many units in its last place.
ROUNDING_ULPS = 8
_DOUBLE = np.finfo(float)


@dataclass(frozen=True)
class Moments:
    """Per column."""

    mean: Array  # nan if a value is missing
    sd: Array  # 0 if constant
    first_missing: Array  # position in the flattened (chain, draw), or -1
    in_unit_interval: Array


def standardise(block: Array, epsilon: Array, start: int = 0) -> tuple[Array, Moments]:
    """Return the draws in sds of those from `start` on, in single precision, and the moments.

    The block is overwritten. Constant columns and those with a missing value become zeros. A
    column that only stops moving after `start` is measured by its range.
    """
    chains, draws = block.shape[1:]
    low, high = block.min(axis=(1, 2)), block.max(axis=(1, 2))
    missing, first_missing = ~(np.isfinite(low) & np.isfinite(high)), np.full(len(block), -1)
    if missing.any():
        first_missing[missing] = np.isfinite(block[missing]).reshape(-1, chains * draws).argmin(1)
        block[missing] = low[missing] = high[missing] = 0
    in_unit_interval = (low >= 0) & (high <= 1)

    # Squares of extreme values leave the range of a float. Scaling by a power of 2 is exact.
    exponent = np.frexp(np.maximum(-low, high))[1]
    exponent[np.abs(exponent) < _DOUBLE.maxexp // 4] = 0
    if (extreme := np.flatnonzero(exponent)).size:
        block[extreme] = np.ldexp(block[extreme], -each(exponent[extreme]))
        low, high = np.ldexp(low, -exponent), np.ldexp(high, -exponent)
    # Rounding that is carried from draw to draw adds up as a random walk.
    rounding = ROUNDING_ULPS * np.maximum(epsilon, ROUNDING_ULPS * _DOUBLE.eps * np.sqrt(draws))
    constant = high - low <= rounding * np.maximum(-low, high)

    mean = np.where(constant, block[:, 0, 0], grand_mean(block[..., start:]))
    block -= each(mean)
    count = chains * (draws - start)
    sd = np.sqrt(mean_square(block[..., start:]) * count / max(count - 1, 1)) * ~constant
    moving = sd > rounding * np.abs(mean) if start else sd > 0
    unit = np.where(constant, np.inf, np.where(moving, sd, high - low))
    # Beyond this many sds a sum of squares could overflow in single precision.
    if (wild := np.flatnonzero(high - low > unit / EPSILON**2)).size:
        block[wild] = block[wild].clip(*np.multiply.outer([-1, 1], each(unit[wild] / EPSILON**2)))
    series = np.multiply(block, each(1 / unit), out=block).astype(np.float32, copy=False)
    with np.errstate(over="ignore"):
        mean, sd = (np.where(missing, np.nan, np.ldexp(x, exponent)) for x in (mean, sd))
    return series, Moments(mean, sd, first_missing, in_unit_interval)
