"""The one shape that the L2 and Lp theorems share, with the constants of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pymc_burnin.theory.arguments import (
    MAX_COUNT,
    Floats,
    as_log_norm,
    as_moment,
    as_norm,
    as_rate,
    require,
)
from pymc_burnin.theory.stationary import variance_of_mean

# Rounding in the logarithms must not add a step at an exact tie, such as C = 8 and rate = 1/2.
TIE_SLACK = 1 - 4 * np.finfo(float).eps


class Decay(NamedTuple):
    """The start's share of the error, ``2 C rate**(power n0) / (n (1 - rate))**2``."""

    rate: Floats
    log_c: Floats
    power: Floats | float = 1.0

    def remaining(self, n0: Floats) -> Floats:
        """Return ``C rate**(power n0)``, with ``0**0 = 1``."""
        with np.errstate(all="ignore"):
            log_fall = np.where(n0 > 0, self.power * n0 * np.log(self.rate), 0)
            return np.asarray(np.exp(self.log_c + log_fall))

    def start_term(self, n: Floats, n0: Floats) -> Floats:
        """Return the theorem's second term."""
        with np.errstate(over="ignore"):
            return 2 * self.remaining(n0) / (n * (1 - self.rate)) ** 2

    def mse_bound(self, n: Floats, n0: Floats) -> Floats:
        """Return both terms."""
        return variance_of_mean(n, 1 - self.rate) + self.start_term(n, n0)

    def burn_in(self) -> NDArray[np.int64]:
        """Return the least n0 that leaves at most 1 remaining."""
        with np.errstate(divide="ignore"):
            steps = np.maximum(self.log_c, 0) / (-self.power * np.log(self.rate))
        require(steps <= MAX_COUNT, "the burn-in for this rate", steps, "be at most 2**53 steps")
        # A rate of 0 still needs one step when C > 1.
        return np.asarray(np.maximum(np.ceil(steps * TIE_SLACK), self.log_c > 0), dtype=np.int64)


def l2_decay(alpha: ArrayLike, M: ArrayLike, distance: ArrayLike, log: bool) -> Decay:
    """Check the constants of the L2 theorem."""
    # The first draw has taken no step, so (alpha, M) must cover step 0: M < 1 would not.
    log_m = np.log(np.maximum(as_norm("M", M), 1))
    return Decay(as_rate("alpha", alpha), log_m + as_log_norm("distance", distance, log))


def lp_decay(beta: ArrayLike, distance: ArrayLike, p: ArrayLike, sharp: bool, log: bool) -> Decay:
    """Check the constants of the Lp theorems."""
    p = np.minimum(as_moment(p), 4)
    constant = p**2 / (p - 2)
    if not sharp:
        constant = np.where(p < 4, 16 * constant, 46)
    log_c = np.log(constant / 2) + as_log_norm("distance", distance, log)
    return Decay(as_rate("beta", beta), log_c, 2 * (p - 2) / p)
