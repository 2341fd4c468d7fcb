"""From each column's measured spectrum to its bounds, through the formulas of `theory`."""

from dataclasses import dataclass, fields

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.constants import Constants, Settings
from pymc_burnin.estimation.errors import Errors


@dataclass(frozen=True)
class ErrorCurve:
    """Each column's mean squared error for any number of kept draws, in units of `scale`.

    The column acts as a single rate whose variance gives it the measured stationary error.
    """

    chains: int
    scale: Array
    variance: Array
    rate: Array
    chi: Array  # displacement of the first kept draw, in sds of one chain
    leftover: Array  # sum over the kept draws of any transient that an imposed cut leaves in

    @classmethod
    def of(
        cls, errors: Errors, chains: int, settled: int, kept: int, decay_time: Array
    ) -> "ErrorCurve":
        """`settled` draws were measured. A cut transient was taken to decay in `decay_time`."""
        gap = 1 / np.maximum(errors.time, decay_time)
        variance = errors.stationary * chains / theory.stationary_mse(settled, gap)
        # The recipe stops at one sd of the chain average; a smaller value there is luck.
        chi = np.maximum(errors.displacement, decay_time > 0) / np.sqrt(chains)
        return cls(chains, errors.scale, variance, 1 - gap, chi, errors.offset * kept)

    def __getitem__(self, rows: Array) -> "ErrorCurve":
        return ErrorCurve(self.chains, *(getattr(self, f.name)[rows] for f in fields(self)[1:]))

    def parts(self, n: Array | int) -> tuple[Array, Array]:
        """Return the stationary part and the burn-in part, which holds the chains' shared bias."""
        one_chain = self.variance * theory.stationary_mse(n, 1 - self.rate)
        bias = self.variance * theory.squared_bias_bound(n, 0, self.rate, self.chi)
        bias = bias + (self.leftover / n) ** 2
        stationary = one_chain / self.chains
        return stationary, theory.pooled_mse(one_chain + bias, bias, self.chains) - stationary

    def rmse(self, n: Array | int) -> Array:
        """Return the bound in each column's own units."""
        bound: Array = self.scale * np.sqrt(np.add(*self.parts(n)))
        return bound


def restarted_theorem(n: int, beta: float, chains: int) -> float:
    """Return the theorem's pooled MSE for unit variance, once the recipe has brought K to 1."""
    if beta >= 1:
        return np.inf
    one_chain = theory.mse_bound_l2(n, 0, beta, M=1, distance=1)
    return float(theory.pooled_mse(one_chain, theory.squared_bias_bound(n, 0, beta, 1), chains))


def recipe_n0(constants: Constants, settings: Settings) -> float:
    """Return the slides' burn-in for these constants; inf if they allow none."""
    rate = constants.alpha if settings.recipe == "l2" else constants.beta
    if rate.value >= 1 or np.isinf(constants.distance.value):
        return np.inf
    if settings.recipe == "l2":
        more = theory.burn_in_l2(rate.value, constants.M.value, constants.distance.value)
    else:
        more = theory.burn_in_lp(rate.value, constants.distance.value, settings.p)
    return constants.restart + float(more)


def recipe_theorem(
    n: int, n0: int, constants: Constants, settings: Settings, beta_upper: float, chains: int
) -> tuple[float, float]:
    """Return the pooled MSE as multiples of the variance and of the squared norm, to be added."""
    rate = constants.alpha if settings.recipe == "l2" else constants.beta
    upper = max(rate.value, beta_upper) if rate.source == "estimated" else rate.value
    elapsed, distance = max(n0 - constants.restart, 0), constants.distance.value
    if upper >= 1 or np.isinf(distance):
        return np.inf, np.inf
    if settings.recipe == "l2":
        start = theory.start_term_l2(n, elapsed, upper, constants.M.value, distance)
    else:
        start = theory.start_term_lp(n, elapsed, upper, distance, settings.p)
    bias = theory.squared_bias_bound(n, elapsed, upper, distance)
    # Lambda gives the stationary error only if the chain is reversible, which "l2" assumes.
    sharper = settings.recipe == "l2" and constants.Lambda.source != "estimated"
    stationary = theory.stationary_mse(n, 1 - (constants.Lambda.value if sharper else upper))
    return float(theory.pooled_mse(stationary, bias, chains)), float(start) / chains
