"""The stationary noise that a transient is judged against, read from the end of the run."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import EPSILON, Array, mean_square
from pymc_burnin.estimation.risks import FAR, MAX_CUT_SHARE
from pymc_burnin.estimation.whittle.cosine import transform
from pymc_burnin.estimation.whittle.coupling import coupling
from pymc_burnin.estimation.whittle.fit import fit_average, fit_spectrum
from pymc_burnin.theory.stationary import variance_of_mean


@dataclass(frozen=True)
class Noise:
    """One chain's noise, as the AR(1) chain that has its variance and its density at 0."""

    since: int  # the first draw that it was read from
    centre: float
    variance: float
    density: float
    time: float  # the slowest relaxation time in it
    freedom: float  # with which the density is known
    chains: float  # the number of independent chains that the average is worth

    def variance_of_sum(self, length: Array) -> Array:
        """Return the variance of the sum of `length` consecutive draws of one chain."""
        gap = np.array(2 / (1 + self.density / self.variance))
        of_mean = self.variance * variance_of_mean(np.maximum(length, 1.0), gap)
        return np.asarray(length**2 * of_mean)


def noise_of(series: Array) -> list[Noise]:
    """Read each series' noise from its second half; from its end, if that half is still far out.

    The series are standardised by the end of the run.
    """
    half, end = series.shape[2] // 2, int(MAX_CUT_SHARE * series.shape[2])
    since = np.where(mean_square(series[..., half:]) > FAR, end, half)
    noises: dict[int, Noise] = {}
    for start in set(since.tolist()):
        rows = np.flatnonzero(since == start)
        noises.update(zip(rows.tolist(), _fit(series[rows, :, start:], start), strict=True))
    return [noises[row] for row in range(len(series))]


def _fit(late: Array, since: int) -> list[Noise]:
    # What the chains share of a trend may be the transient, and must not pass for noise.
    position = np.arange(late.shape[2]) - (late.shape[2] - 1) / 2
    average = late.mean(axis=1)
    centre, slope = average.mean(axis=1), average @ position / (position @ position)
    late -= (centre[:, None] + np.outer(slope, position))[:, None]
    variance = np.maximum(mean_square(late), EPSILON).astype(float)

    coefficients, grid = transform(late)
    fit, together = fit_spectrum(coefficients, grid), coupling(coefficients)
    density, spread = np.maximum(np.exp(fit.log_density), EPSILON * variance), fit.log_density_sd
    if (coupled := together > 1).any():
        shared = fit_average(coefficients[coupled], grid)
        together[coupled] = np.maximum(np.exp(shared.log_density) / density[coupled], 1)
        spread[coupled] = shared.log_density_sd
    figures = centre, variance, density, fit.time(), 2 / spread**2, late.shape[1] / together
    return [Noise(since, *row) for row in np.column_stack(figures).tolist()]
