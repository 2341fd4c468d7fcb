"""The error of each column's mean: its share of the slow modes and the rest, each at its rate."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import chdtri

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.cosine import Frequencies, transform
from pymc_burnin.estimation.coupling import average_chain, coupling
from pymc_burnin.estimation.slow_modes import SlowModes
from pymc_burnin.estimation.spectrum import Fit, fit_spectrum
from pymc_burnin.estimation.survey import moments
from pymc_burnin.estimation.tails import tails

# Columns are regressed on the modes below this many times their corner frequency, where the
# modes have most of their power, and on no fewer coefficients than this.
SPLIT_CORNERS = 4.0
MIN_SPLIT_COEFFICIENTS = 48
# Chance that a column unrelated to the modes is split all the same, which can only widen it.
FALSE_SPLIT = 0.05
# A column whose own fit is within this factor of the modes' time has them in that fit already.
SPLIT_SEPARATION = 1.5
# A column takes a mode's time as its own when that mode makes up this much of its error.
OWN_MODE_SHARE = 0.25


@dataclass(frozen=True)
class Context:
    """What the whole run has shown, for the error of any one function of its draws."""

    settled: int  # first draw of those that the constants are read from
    rivals: int
    coupled: bool  # the chains move together
    time: float
    band: int  # kept frequencies in the regression
    modes: Array  # (mode, chain, frequency), orthonormal within the band
    mode_density: Array  # upper limits
    mode_time: Array
    slowest: Array  # (chain, frequency): dot it with coefficients for a correlation

    @classmethod
    def of(
        cls, slow: SlowModes, slowest: Array, settled: int, rivals: int, *, coupled: bool
    ) -> "Context":
        grid, chains = slow.grid, slow.coefficients.shape[1]
        corner = grid.length / (np.pi * slow.mode_time)
        band = grid.below(max(SPLIT_CORNERS * corner, MIN_SPLIT_COEFFICIENTS / chains))
        modes, density, times = slow.transformed(slow.modes), np.empty(0), np.empty(0)
        if len(modes):
            triangle = np.linalg.qr(_in_band(modes, band).T, mode="r")
            modes = np.tensordot(np.linalg.pinv(triangle.T), modes, axes=1)
            fit = fit_spectrum(modes, grid)
            density, times = fit.density_upper(), np.minimum(fit.time(), slow.mode_time)
        series = slow.transformed(slowest[None])[0]
        norm = np.sqrt((series**2 * grid.weights).sum() * chains * grid.length)
        unit = (series * grid.weights / (norm or 1)).astype(np.float32)
        return cls(settled, rivals, coupled, slow.mode_time, band, modes, density, times, unit)


@dataclass(frozen=True)
class Errors:
    """Per column. Errors are in units of `scale`, the sd of the settled draws."""

    mean: Array
    sd: Array
    scale: Array
    missing: Array
    stationary: Array  # upper limit of the MSE of the settled draws' mean
    time: Array  # the column's own relaxation time
    log_time_sd: Array
    time_lower: Array  # holds for all the columns at once
    alternation: Array  # minus the lag-1 autocorrelation, if that is negative
    displacement: Array  # of the first kept draw, in sds of the chain average
    offset: Array  # of the reported mean, if the cut leaves part of the transient in
    tail_shape: Array
    kurtosis: Array
    loading: Array  # correlation with the slowest mode


def column_errors(block: Array, *, context: Context, n0: int) -> Errors:
    """Measure a block of raw columns, overwriting it. The reported mean starts at `n0`."""
    missing = _blank_missing(block)
    reported = None if n0 == context.settled else moments(block[..., n0:].copy())
    kept = block[..., context.settled :]
    centre, scale = moments(kept)
    mean, sd = (centre, scale) if reported is None else reported
    values = kept.astype(np.float32)
    _, chains, draws = values.shape

    coefficients, grid = transform(values)
    fit = fit_spectrum(coefficients, grid)
    time = fit.time(context.rivals)
    tail = tails(values, time, context.rivals)
    density = fit.density_upper(tail.doubt)
    _add_slow_share(coefficients, grid, fit, context, density, time)
    coupled = np.flatnonzero(context.coupled | (coupling(coefficients) > 1))
    if coupled.size:
        together = fit_spectrum(average_chain(coefficients[coupled]), grid)
        density[coupled] = np.maximum(density[coupled], together.density_upper(tail.doubt[coupled]))

    lag_one = np.vecdot(values[..., 1:], values[..., :-1]).sum(axis=1) / (chains * (draws - 1))
    first = values[..., max(n0 - context.settled, 0)]
    left_in = (n0 < context.settled) * (mean - centre)
    return Errors(
        mean=np.where(missing, np.nan, mean),
        sd=np.where(missing, np.nan, sd),
        scale=scale,
        missing=missing,
        stationary=density / (chains * draws),
        time=time,
        log_time_sd=fit.log_time(context.rivals)[1],
        time_lower=fit.time_lower(context.rivals, tail.doubt),
        alternation=np.clip(-lag_one, 0, 1),
        displacement=np.abs(first.mean(axis=1)) * np.sqrt(chains),
        offset=left_in / np.where(scale > 0, scale, np.inf),
        tail_shape=tail.shape,
        kurtosis=tail.kurtosis,
        loading=np.tensordot(coefficients, context.slowest, axes=2),
    )


def moments_only(block: Array, *, n0: int) -> Errors:
    """Give the means and sds of a trace whose errors cannot be measured."""
    missing = _blank_missing(block)
    mean, scale = moments(block[..., n0:])
    blank = {field.name: np.zeros(len(block)) for field in fields(Errors)}
    known = {
        "mean": np.where(missing, np.nan, mean),
        "sd": np.where(missing, np.nan, scale),
        "scale": scale,
        "missing": missing,
        "time": np.ones(len(block)),
    }
    return Errors(**(blank | known))


def _blank_missing(block: Array) -> Array:
    missing: Array = ~np.isfinite(block).all(axis=(1, 2))
    block[missing] = 0
    return missing


def _add_slow_share(
    coefficients: Array, grid: Frequencies, fit: Fit, context: Context, density: Array, time: Array
) -> None:
    """Raise `density` and `time` where a column holds a slow mode too faint for its own fit."""
    count = len(context.modes)
    if count == 0:
        return
    low = _in_band(coefficients, context.band)
    loads = low @ _in_band(context.modes, context.band).T
    explained = np.vecdot(loads, loads)
    noise = (np.vecdot(low, low) - explained) / max(low.shape[1] - count, 1)
    faint = SPLIT_SEPARATION * time < context.time
    uncertain = fit.evidence > 0
    rows = np.flatnonzero((faint | uncertain) & (explained > chdtri(count, FALSE_SPLIT) * noise))
    if rows.size == 0:
        return
    rest = coefficients[rows] - np.tensordot(loads[rows], context.modes, axes=1)
    slow = loads[rows] ** 2 * context.mode_density
    total = slow.sum(axis=1) + fit_spectrum(rest, grid).density_upper()
    density[rows] = np.maximum(density[rows], total)
    felt = ((slow > OWN_MODE_SHARE * total[:, None]) * context.mode_time).max(axis=1)
    time[rows] = np.where(felt > SPLIT_SEPARATION * time[rows], felt, time[rows])


def _in_band(coefficients: Array, band: int) -> Array:
    return coefficients[..., :band].reshape(len(coefficients), -1)
