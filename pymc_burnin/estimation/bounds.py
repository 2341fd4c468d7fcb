"""From each column's measured spectrum to its bounds, through the formulas of `theory`."""

from dataclasses import dataclass, fields

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.arrival import SLOW_TRANSIENT
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.errors import Errors
from pymc_burnin.estimation.findings import Evidence, Finding

# A transient slower than the stationary rate is followed below the noise by a forecast, whose
# decay time is known to a third. That leaves about this many times the displacement aimed at.
FORECAST_ERROR = 2.0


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
        forecast = np.where(
            decay_time > SLOW_TRANSIENT * errors.time, FORECAST_ERROR, decay_time > 0
        )
        chi = np.maximum(errors.displacement, forecast) / np.sqrt(chains)
        return cls(chains, errors.scale, variance, 1 - gap, chi, errors.offset * kept)

    def overruled(self, rows: Array, norm: Array, rate: float, rmse: Array, n: int) -> "ErrorCurve":
        """Give `rows` the theorem's curve, which passes through `rmse` at `n` kept draws."""
        start = (rmse / norm) ** 2 - theory.stationary_mse(n, 1 - rate) / self.chains
        theorem = (norm, 1, rate, 0, n * np.sqrt(np.maximum(start, 0)))
        own = (getattr(self, field.name) for field in fields(self)[1:])
        merged = (
            np.where(rows, np.asarray(new), old) for new, old in zip(theorem, own, strict=True)
        )
        return ErrorCurve(self.chains, *merged)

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


def withhold(bound: Array, errors: Errors, findings: list[Finding]) -> Array:
    """Replace the bounds that the findings void by inf, and those with nothing to bound by nan."""
    if any(finding.voids_run for finding in findings):
        return np.where(errors.missing, np.nan, np.inf)
    bound = np.where(errors.missing | (errors.scale == 0), np.nan, bound)
    bound[[f.column or 0 for f in findings if f.evidence is Evidence.TAIL]] = np.inf
    return bound
