"""From each column's spectrum and transient to its bound, through the formulas of `theory`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.checks.divergences import divergence_bias
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.spectrum.scalars import Scalars
from pymc_burnin.estimation.transient.cut import MODE, Transient


@dataclass(frozen=True)
class ErrorCurve:
    """Each column's mean squared error for any number of kept draws, in units of `scale`.

    The column acts as a single rate whose variance gives it the measured stationary error.
    """

    chains: int
    scale: Array
    variance: Array
    rate: Array
    chi: Array  # the start distance that leaves the transient's bias, at `decay_rate`
    decay_rate: Array
    leftover: Array  # sum over the kept draws of any transient that an imposed cut leaves in
    floor: Array  # the bias that divergences and stalls stand for, which more draws do not shrink

    @classmethod
    def of(
        cls, run: Run, scalars: Scalars, transients: Sequence[Transient], mean: Array, n0: int
    ) -> ErrorCurve:
        """Bound the `mean` of the draws from `n0` on, which need not be where they settle."""
        gap = 1 / scalars.time
        variance = scalars.density / (run.kept * theory.stationary_mse(run.kept, gap))
        bias, decay_time = _remaining(scalars, transients, max(n0, run.cut.draw))
        decay_rate = np.exp(-1 / decay_time)
        chi = np.sqrt(bias / theory.squared_bias_bound(run.draws - n0, 0, decay_rate, 1))
        # A skewed probability may be 1 in a visit that the run has yet to make, as a rare event is.
        skewed = (scalars.tail_shape > 0) & scalars.in_unit_interval
        leftover = skewed * scalars.time / run.chains
        if n0 < run.cut.draw:
            leftover += np.nan_to_num(np.abs(mean - scalars.mean)) * (run.draws - n0)
        leftover /= np.where(scalars.sd > 0, scalars.sd, np.inf)
        floor = divergence_bias(run, scalars)
        return cls(run.chains, scalars.sd, variance, 1 - gap, chi, decay_rate, leftover, floor)

    @classmethod
    def blank(cls, chains: int, scale: Array) -> ErrorCurve:
        """Stand in for the curve of draws that could not be measured."""
        return cls(chains, scale, *np.zeros((len(fields(cls)) - 2, len(scale))))

    def through(self, rows: Array, rmse: Array, rate: float, n: int) -> ErrorCurve:
        """Give `rows` the curve of a pure mode at `rate` that has this `rmse` at `n` kept draws."""
        scale = np.where(self.scale > 0, self.scale, 1)  # a proof can bound what never moved
        mse = np.maximum((rmse / scale) ** 2 - self.floor**2, 0) * self.chains
        pure = (scale, mse / theory.stationary_mse(n, 1 - rate), rate, 0, 0, 0, self.floor)
        own = (getattr(self, field.name) for field in fields(self)[1:])
        merged = (np.where(rows, np.asarray(new), old) for new, old in zip(pure, own, strict=True))
        return ErrorCurve(self.chains, *merged)

    def __getitem__(self, rows: Array) -> ErrorCurve:
        return ErrorCurve(self.chains, *(getattr(self, f.name)[rows] for f in fields(self)[1:]))

    def parts(self, n: Array | int) -> tuple[Array, Array]:
        """Return the stationary part and the squared bias, which the chains share."""
        stationary = self.variance * theory.stationary_mse(n, 1 - self.rate) / self.chains
        start = theory.squared_bias_bound(n, 0, self.decay_rate, self.chi)
        return stationary, start + (self.leftover / n) ** 2 + self.floor**2

    def rmse(self, n: Array | int) -> Array:
        """Return the bound in each column's own units."""
        bound: Array = self.scale * np.sqrt(np.add(*self.parts(n)))
        return bound


def _remaining(scalars: Scalars, transients: Sequence[Transient], cut: int) -> tuple[Array, Array]:
    """Return each column's squared bias after a cut, in its variance, and that bias's decay time.

    It is what the column's own transient leaves, or its share of the slowest mode's if larger.
    """
    bias, time = np.zeros(len(scalars.sd)), scalars.time.copy()
    for transient in transients:
        rows = slice(None) if transient.column == MODE else [transient.column]
        if transient.column >= MODE:
            share = scalars.loading**2 if transient.column == MODE else 1 / transient.noise.variance
            left = share * transient.squared_bias(cut)
            time[rows] = np.where(left > bias[rows], transient.time(cut), time[rows])
            bias[rows] = np.maximum(left, bias[rows])
    return bias, time
