"""Each column's own spectrum: its rate, and its density at 0, which is the error of its mean."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from pymc_burnin.estimation.columns import Array, batch_means
from pymc_burnin.estimation.functions.moments import Moments
from pymc_burnin.estimation.functions.survey import batch_length
from pymc_burnin.estimation.risks import LIMIT_RISK, Z_LIMIT
from pymc_burnin.estimation.settings import SamplerRecord
from pymc_burnin.estimation.spectrum.tails import infinite_variance, variance_error
from pymc_burnin.estimation.whittle.cosine import transform
from pymc_burnin.estimation.whittle.coupling import coupling
from pymc_burnin.estimation.whittle.fit import fit_average, fit_spectrum


@dataclass(frozen=True)
class Scalars(Moments):
    """Per column, of the settled draws and in their sds."""

    density: Array  # upper limit of (draws in all chains) x (stationary MSE of their mean)
    time: Array  # the column's own relaxation time
    log_time_sd: Array
    time_lower: Array  # holds for all the columns at once
    alternation: Array  # minus the lag-1 autocorrelation, if that is negative
    kurtosis: Array
    sd_upper: Array  # upper limit of the true sd, where a heavy tail leaves it uncertain
    tail_shape: Array  # Pareto shape where it rules out a variance, else 0
    divergent: Array  # the mean of the draws that diverged or stalled
    batches: Array  # (column, chain, batch)
    loading: Array  # on the slowest mode


def measure(series: Array, moments: Moments, record: SamplerRecord, tested: int) -> Scalars:
    """Measure a block of standardised columns, of `tested` in all."""
    coefficients, grid = transform(series)
    fit = fit_spectrum(coefficients, grid)
    kurtosis, error = variance_error(series)
    density, (log_time, log_time_sd) = fit.density_upper(error), fit.log_time(tested)
    if (coupled := record.ensemble | (coupling(coefficients) > 1)).any():
        together = fit_average(coefficients[coupled], grid).density_upper(error[coupled])
        density[coupled] = np.maximum(density[coupled], together)
    lag_one = np.vecdot(series[..., 1:], series[..., :-1]).sum(axis=1) / series[0, :, 1:].size
    failed = record.failed(series.shape[2])
    return Scalars(
        **vars(moments),
        density=density,
        time=np.exp(log_time),
        log_time_sd=log_time_sd,
        time_lower=np.where(moments.sd > 0, fit.time_lower(tested, error), 1),
        alternation=np.clip(-lag_one, 0, 1),
        kurtosis=kurtosis,
        sd_upper=np.exp(Z_LIMIT * np.sqrt(error) / 2),
        tail_shape=infinite_variance(series, kurtosis, np.exp(log_time), tested),
        divergent=series[:, failed].mean(axis=1) if failed.any() else np.zeros(len(series)),
        batches=batch_means(series, batch_length(series.shape[2])).astype(np.float16),
        loading=np.zeros(len(series)),
    )


def with_slow_share(scalars: Scalars, mode: Array, density: float, time: float) -> Scalars:
    """Raise the density of the columns that hold a slow mode too faintly for their own fit.

    Each column's batch means are regressed on those of the `mode`, whose `density` is known.
    """
    length = batch_length(mode.shape[1])
    slow = batch_means(mode, length).ravel()
    batches, size = scalars.batches.reshape(-1, slow.size), float(slow @ slow) or 1.0
    loading = np.einsum("sb,b->s", batches, slow) / size
    squares = np.einsum("sb,sb->s", batches, batches, dtype=np.float32)
    rest = np.maximum(squares - loading**2 * size, 0) * length
    share, freedom = loading**2 * density, max(slow.size - 2, 1)
    loaded = loading**2 * size * length > chdtri(1, LIMIT_RISK) * rest / freedom
    total = loaded * (share + rest / chdtri(freedom, 1 - LIMIT_RISK))
    # A column's error falls at the mode's pace if the mode makes up most of it.
    felt = (total > scalars.density) & (2 * share > total)
    return replace(
        scalars,
        density=np.maximum(scalars.density, total),
        time=np.where(felt, np.maximum(scalars.time, time), scalars.time),
        loading=loading * loaded,
    )
