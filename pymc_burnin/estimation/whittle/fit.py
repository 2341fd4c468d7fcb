"""The rate of a series and the error of its mean, from Whittle's likelihood of its spectrum."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from pymc_burnin.estimation.columns import BLOCK_VALUES, EPSILON, Array
from pymc_burnin.estimation.risks import LIMIT_RISK, MISFIT_RISK, Z_LIMIT
from pymc_burnin.estimation.whittle.candidates import Candidates, candidates
from pymc_burnin.estimation.whittle.cosine import Frequencies

# A spectrum that no candidate fits loses its top octaves, which the mean does not feel. Each bin
# that is dropped must take this much deviance with it, as a bin that fits does 1 time in 12.
DEVIANCE_PER_BIN = 3.0
# Twice the parameters of a pair of rates.
MIN_BINS = 6
# Log Bayes factor from which a second, slower rate counts as seen: 55 to 1, which is strong
# evidence on the scale of Kass and Raftery (1995).
SECOND_RATE_EVIDENCE = 4.0
# No mixture gives a real sampler's density at 0 more closely than this, however long the run.
MODEL_ERROR = 0.16


class Resolution(NamedTuple):
    """How closely a fit follows the spectrum. A sharper likelihood needs more candidates."""

    bin_freedom: int  # the most coefficients that one bin counts for
    pairs: int


# Real spectra are not exact mixtures. For the error of a mean each bin is held to 25%, so that the
# crowded high frequencies cannot overrule the low ones. For a rate it is held to 10%.
FOR_ERRORS = Resolution(bin_freedom=32, pairs=4096)
FOR_RATES = Resolution(bin_freedom=200, pairs=16384)
# Until several rates show, their posterior is broad, and this many pairs cover it.
FIRST_PAIRS = 256


@dataclass(frozen=True)
class Fit:
    """Posterior means and sds, per series. Times are relaxation times, in logarithms."""

    log_density: Array  # of (draws in all chains) x (stationary MSE of their mean)
    log_density_sd: Array
    evidence: Array  # log Bayes factor of several rates over one
    one_rate: Array  # (series, 2): the time if there is one rate
    slow_rate: Array  # the slowest time if there are several

    def assign(self, rows: Array, other: Fit, own: Array | slice = slice(None)) -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)[own]

    def log_time(self, tested: int = 1) -> tuple[Array, Array]:
        """Return the slowest time that is seen, and its sd. More series need more evidence."""
        seen = self.evidence > SECOND_RATE_EVIDENCE + np.log(tested)
        mean, sd = np.where(seen[:, None], self.slow_rate, self.one_rate).T
        return mean, sd

    def time(self, tested: int = 1) -> Array:
        time: Array = np.exp(self.log_time(tested)[0])
        return time

    def time_lower(self, tested: int, extra_variance: Array | float = 0.0) -> Array:
        """Return lower limits that hold for all of `tested` series at once."""
        mean, sd = self.log_time(tested)
        spread = np.sqrt(sd**2 + extra_variance)
        limit: Array = np.exp(np.maximum(mean + ndtri(LIMIT_RISK / tested) * spread, 0))
        return limit

    def time_upper(self, extra_variance: Array | float = 0.0) -> Array:
        mean, sd = self.log_time()
        limit: Array = np.exp(mean + Z_LIMIT * np.sqrt(sd**2 + extra_variance))
        return limit

    def density_upper(self, extra_variance: Array | float = 0.0) -> Array:
        spread = np.sqrt(np.maximum(self.log_density_sd, MODEL_ERROR) ** 2 + extra_variance)
        limit: Array = np.exp(self.log_density + Z_LIMIT * spread)
        return limit


def fit_spectrum(
    coefficients: Array, grid: Frequencies, resolution: Resolution = FOR_ERRORS
) -> Fit:
    """Fit each series, given its cosine coefficients as ``(series, chain, frequency)``."""
    chains = coefficients.shape[1]
    power = grid.power(coefficients).astype(float)
    freedom = chains * grid.counts.astype(float)
    freedom /= np.hypot(1, freedom / resolution.bin_freedom)
    # The chains' means measure the error itself and count in full, less one for the centring.
    freedom[0] = chains - 1
    power[:, 0] *= chains / max(chains - 1, 1)
    level = np.maximum(power.max(axis=1), np.finfo(np.float32).tiny)
    power = np.maximum(power / level[:, None], EPSILON**2)

    fit, deviance = _fit_band(power, freedom, candidates(grid, chains, FIRST_PAIRS))
    misfit = deviance > chdtri(len(freedom) - 3, MISFIT_RISK)
    if (rows := np.flatnonzero(misfit | (fit.evidence > SECOND_RATE_EVIDENCE / 2))).size:
        finer = candidates(grid, chains, resolution.pairs)
        fit.assign(rows, _fit_closely(power[rows], freedom, finer))
    fit.log_density[:] += np.log(level)
    return fit


def _fit_closely(power: Array, freedom: Array, table: Candidates) -> Fit:
    """Fit each series on as many of its lowest bins as some candidate can follow."""
    rows = np.arange(len(power))
    fit, deviance = _fit_band(power, freedom, table)
    best, tried = deviance - DEVIANCE_PER_BIN * len(freedom), len(freedom)
    for bins in range(tried - 2, MIN_BINS - 1, -2):
        rows = rows[deviance > chdtri(bins - 1, MISFIT_RISK)]
        if rows.size == 0:
            break
        narrower, deviance = _fit_band(power[rows, :bins], freedom[:bins], table)
        better = deviance - DEVIANCE_PER_BIN * bins < best[rows]
        best[rows[better]] = deviance[better] - DEVIANCE_PER_BIN * bins
        fit.assign(rows[better], narrower, better)
    return fit


def fit_average(coefficients: Array, grid: Frequencies) -> Fit:
    """Fit the chains' average as one chain, scaled to have their density if independent."""
    average = coefficients.sum(axis=1, keepdims=True) / coefficients.shape[1] ** 0.5
    return fit_spectrum(average, grid)


def _fit_band(power: Array, freedom: Array, table: Candidates) -> tuple[Fit, Array]:
    """Average over the candidates; also return the deviance of the best."""
    bins, total = len(freedom), freedom.sum()
    weighted = (power * (freedom / total)).astype(np.float32)
    penalty = (freedom / 2).astype(np.float32) @ table.log_power[:bins] - table.log_prior
    step = max(1, BLOCK_VALUES // penalty.size)
    parts = (weighted[start : start + step] for start in range(0, len(power), step))
    sums = np.vstack(
        [_posterior_sums(part @ table.inverse[:bins], penalty, total, table) for part in parts],
        dtype=float,
    )
    one, several, (first, second, anchor, best) = sums[:, :3], sums[:, 3:6], sums[:, 6:].T
    shift, spread = _mean_and_sd(np.column_stack([one[:, 0] + several[:, 0], first, second])).T
    fit = Fit(
        # Given a candidate, the scale is inverse chi-squared on `total` degrees of freedom.
        log_density=anchor + shift + 1 / total,
        log_density_sd=np.sqrt(spread**2 + 2 / total),
        evidence=np.log(several[:, 0] / one[:, 0]),
        one_rate=_mean_and_sd(one),
        slow_rate=_mean_and_sd(several),
    )
    return fit, -np.log(power) @ freedom - 2 * best


def _posterior_sums(scale: Array, penalty: Array, total: float, table: Candidates) -> Array:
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
    # Weights that underflow would be slow to work with, and leave a family with no moments.
    log_weight.clip(np.log(np.finfo(np.float32).tiny) / 2, 0, out=log_weight)
    weight = np.exp(log_weight, out=log_weight)
    one = weight[:, : table.singles] @ table.times[: table.singles]
    several = weight[:, table.singles :] @ table.times[table.singles :]
    log_scale -= anchor[:, None]
    first = np.vecdot(weight, log_scale)
    second = np.vecdot(weight, np.square(log_scale, out=log_scale))
    return np.column_stack([one, several, first, second, anchor, peak - table.log_prior[top]])


def _mean_and_sd(sums: Array) -> Array:
    """Turn the sums of weights, of weighted values and of weighted squares into moments."""
    moments: Array = sums[:, 1:] / sums[:, :1]
    moments[:, 1] = np.sqrt(np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0))
    return moments
