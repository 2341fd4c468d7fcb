"""The rate of a series and the error of its mean, from Whittle's likelihood of its spectrum."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.cosine import Frequencies
from pymc_burnin.estimation.mixtures import Mixtures, mixtures

# Limits are one-sided, at 95%.
LIMIT_RISK = 0.05
Z_LIMIT = float(-ndtri(LIMIT_RISK))
# A fit this improbable is redone without its highest frequencies, which the mean does not feel.
# The narrower fit must lower the deviance by this much a bin: a misfit at low frequencies is noise.
MISFIT_RISK = 0.005
DEVIANCE_PER_BIN = 3.0
BINS_DROPPED = 2
MIN_BINS = 6
# Log Bayes factor from which a second, slower rate counts as seen: 55 to 1.
SECOND_RATE_EVIDENCE = 4.0
# Likelihoods computed at once, so that they stay in cache.
BATCH_VALUES = 2**16
# Smallest power beside a series' largest that single precision can carry through the fit.
POWER_FLOOR = 1e-12
LOG_WEIGHT_FLOOR = -50.0


class Resolution(NamedTuple):
    """How closely a fit follows the spectrum. A sharper likelihood needs more candidates."""

    bin_freedom: int  # the most coefficients that one bin counts for
    pairs: int


# Real spectra are not exact mixtures. For the error of a mean each bin is held to 25%, so that the
# crowded high frequencies cannot overrule the low ones. A rate is read from the whole shape.
FOR_ERRORS = Resolution(bin_freedom=32, pairs=2048)
FOR_RATES = Resolution(bin_freedom=200, pairs=16384)


@dataclass(frozen=True)
class Fit:
    """Posterior means and sds, per series. Times are relaxation times, in logarithms."""

    log_density: Array  # of (draws in all chains) x (stationary MSE of their mean)
    log_density_sd: Array
    evidence: Array  # log Bayes factor of two rates over one
    one_rate: Array  # (series, 2): the time if there is one rate
    two_rates: Array  # the slower time if there are two

    def __getitem__(self, rows: Array | slice) -> "Fit":
        return Fit(*(getattr(self, field.name)[rows] for field in fields(self)))

    def log_time(self, rivals: int = 1) -> tuple[Array, Array]:
        """Return the slowest time that is seen, and its sd. More `rivals` need more evidence."""
        seen = self.evidence > SECOND_RATE_EVIDENCE + np.log(rivals)
        mean, sd = np.where(seen[:, None], self.two_rates, self.one_rate).T
        return mean, sd

    def time(self, rivals: int = 1) -> Array:
        time: Array = np.exp(self.log_time(rivals)[0])
        return time

    def time_upper(self, rivals: int = 1) -> Array:
        mean, sd = self.log_time(rivals)
        limit: Array = np.exp(mean + Z_LIMIT * sd)
        return limit

    def time_lower(self, rivals: int, extra_variance: Array | float = 0.0) -> Array:
        """Return lower limits that hold for all of `rivals` series at once."""
        mean, sd = self.log_time(rivals)
        spread = np.sqrt(sd**2 + extra_variance)
        limit: Array = np.exp(np.maximum(mean + ndtri(LIMIT_RISK / rivals) * spread, 0))
        return limit

    def density_upper(self, extra_variance: Array | float = 0.0) -> Array:
        spread = np.sqrt(self.log_density_sd**2 + extra_variance)
        limit: Array = np.exp(self.log_density + Z_LIMIT * spread)
        return limit


def fit_spectrum(
    coefficients: Array, grid: Frequencies, resolution: Resolution = FOR_ERRORS
) -> Fit:
    """Fit each series, given its cosine coefficients as ``(series, chain, frequency)``."""
    chains = coefficients.shape[1]
    power = grid.power(coefficients).astype(float)
    freedom = chains * grid.counts.astype(float)
    # Centring took one degree of freedom from the chain means.
    freedom[0] -= 1
    power[:, 0] *= chains / max(chains - 1, 1)
    freedom /= np.hypot(1, freedom / resolution.bin_freedom)
    level = np.maximum(power.max(axis=1), np.finfo(np.float32).tiny)
    power = np.maximum(power / level[:, None], POWER_FLOOR)

    table = mixtures(grid, chains, resolution.pairs)
    bins, rows = len(freedom), np.arange(len(power))
    fit, deviance = _fit_band(power, freedom, table)
    best = deviance - DEVIANCE_PER_BIN * bins
    while bins - BINS_DROPPED >= MIN_BINS:
        rows = rows[deviance > chdtri(bins - 3, MISFIT_RISK)]
        if rows.size == 0:
            break
        bins -= BINS_DROPPED
        narrower, deviance = _fit_band(power[rows, :bins], freedom[:bins], table)
        better = deviance - DEVIANCE_PER_BIN * bins < best[rows]
        best[rows[better]] = deviance[better] - DEVIANCE_PER_BIN * bins
        for field in fields(fit):
            getattr(fit, field.name)[rows[better]] = getattr(narrower, field.name)[better]
    fit.log_density[:] += np.log(level)
    return fit


def _fit_band(power: Array, freedom: Array, table: Mixtures) -> tuple[Fit, Array]:
    """Average over the candidates; also return the deviance of the best."""
    bins, total = len(freedom), freedom.sum()
    weighted = (power * (freedom / total)).astype(np.float32)
    penalty = (freedom / 2).astype(np.float32) @ table.log_power[:bins] - table.log_prior
    step = max(1, BATCH_VALUES // penalty.size)
    sums = np.vstack(
        [
            _posterior_sums(
                weighted[start : start + step] @ table.inverse[:bins], penalty, total, table
            )
            for start in range(0, len(power), step)
        ],
        dtype=float,
    )
    one, two, (first, second, anchor, best) = sums[:, :3], sums[:, 3:6], sums[:, 6:].T
    shift, spread = _mean_and_sd(np.column_stack([one[:, 0] + two[:, 0], first, second])).T
    fit = Fit(
        # Given a candidate, the scale is inverse chi-squared on `total` degrees of freedom.
        log_density=anchor + shift + 1 / total,
        log_density_sd=np.sqrt(spread**2 + 2 / total),
        evidence=np.log(two[:, 0] / one[:, 0]),
        one_rate=_mean_and_sd(one),
        two_rates=_mean_and_sd(two),
    )
    return fit, -np.log(power) @ freedom - 2 * best


def _posterior_sums(scale: Array, penalty: Array, total: float, table: Mixtures) -> Array:
    """Weigh the candidates, given each one's best `scale` for each series.

    The columns are the moments of the time under one rate and under several, those of the log
    scale about the best candidate's, and that candidate's log scale and log likelihood.
    """
    log_scale = np.log(scale, out=scale)
    log_weight = log_scale * np.float32(-total / 2)
    log_weight -= penalty
    rows, top = np.arange(len(scale)), log_weight.argmax(axis=1)
    peak, anchor = log_weight[rows, top], log_scale[rows, top]
    log_weight -= peak[:, None]
    weight = np.exp(np.maximum(log_weight, LOG_WEIGHT_FLOOR, out=log_weight), out=log_weight)
    one = weight[:, : table.singles] @ table.times[: table.singles]
    two = weight[:, table.singles :] @ table.times[table.singles :]
    log_scale -= anchor[:, None]
    first = np.vecdot(weight, log_scale)
    second = np.vecdot(weight, np.square(log_scale, out=log_scale))
    return np.column_stack([one, two, first, second, anchor, peak - table.log_prior[top]])


def _mean_and_sd(sums: Array) -> Array:
    """Turn the sums of weights, of weighted values and of weighted squares into moments."""
    mean = sums[:, 1] / sums[:, 0]
    return np.column_stack([mean, np.sqrt(np.maximum(sums[:, 2] / sums[:, 0] - mean**2, 0))])
