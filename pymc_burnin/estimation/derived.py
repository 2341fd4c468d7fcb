"""Bounds beyond the mean of a column: any function of the draws, an sd, a quantile."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pymc_burnin.estimation import checks, verdict
from pymc_burnin.estimation.assess import Assessment
from pymc_burnin.estimation.bounds import ErrorCurve, withhold
from pymc_burnin.estimation.columns import (
    Array,
    Columns,
    Transformed,
    columns_from,
    concatenate,
    each,
)
from pymc_burnin.estimation.errors import column_errors, moments_only
from pymc_burnin.estimation.findings import Evidence, Finding


@dataclass(frozen=True)
class Derived:
    """The mean of each derived column over the kept draws, its bound, and any new findings."""

    mean: Array
    rmse: Array
    findings: list[Finding]


def bound_means(columns: Columns, run: Assessment) -> Derived:
    """Bound the means of further functions of the same draws, at the run's cut and modes."""
    n0 = run.n0 or 0
    if run.measured is None or any(finding.voids_run for finding in run.findings):
        errors = concatenate(columns.map(partial(moments_only, n0=n0)))
        return Derived(errors.mean, np.where(errors.missing, np.nan, np.inf), [])
    measured, columns = run.measured, columns_from(columns, run.skipped)
    work = partial(column_errors, context=measured.context, n0=n0 - run.skipped)
    errors = concatenate(columns.map(work))
    kept = columns.draws + run.skipped - n0
    decay_time = np.full(columns.size, float(measured.cut > 0))
    curve = ErrorCurve.of(errors, columns.chains, columns.draws - measured.cut, kept, decay_time)
    findings = verdict.heavy_tails(errors)
    findings += [Finding(Evidence.UNDEFINED, c) for c in np.flatnonzero(errors.missing).tolist()]
    rmse = withhold(curve.rmse(kept), errors, findings)
    # A function may be slower than anything that was monitored.
    for column in np.flatnonzero(errors.time_lower > measured.decay.time).tolist():
        times = errors.time_lower[column], errors.time[column]
        chains = measured.independent_chains
        if short := checks.too_short(*times, chains, columns.draws, measured.cut, column):
            rmse[column] = np.inf
            findings.append(short.shifted(run.skipped))
    return Derived(errors.mean, rmse, findings)


def bound_variances(columns: Columns, run: Assessment) -> Derived:
    """Bound each column's variance, in units of its estimate."""
    sd = np.where(run.errors.sd > 0, run.errors.sd, np.inf)
    return bound_means(Transformed(columns, _squared, np.nan_to_num(run.errors.mean), sd), run)


def bound_probabilities(columns: Columns, run: Assessment, levels: Array) -> Derived:
    """Bound the probability that each column lies below its level, whichever way ties count."""
    under, up_to = (
        bound_means(Transformed(columns, partial(_below, ties=ties), levels), run)
        for ties in (False, True)
    )
    findings = {finding.column: finding for finding in under.findings + up_to.findings}
    return Derived(up_to.mean, np.fmax(under.rmse, up_to.rmse), list(findings.values()))


def quantiles(columns: Columns, n0: int, probs: Array) -> Array:
    """Return each column's quantiles at its own row of `probs`; infinite outside [0, 1]."""
    return np.concatenate(list(columns.map(partial(_quantiles, n0=n0), probs)))


def _squared(block: Array, mean: Array, sd: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        squares: Array = ((block - each(mean)) / each(sd)) ** 2
    return squares


def _below(block: Array, level: Array, *, ties: bool) -> Array:
    below = block <= each(level) if ties else block < each(level)
    return np.where(np.isfinite(block), below, np.nan)


def _quantiles(block: Array, probs: Array, *, n0: int) -> Array:
    missing = ~np.isfinite(block).all(axis=(1, 2))
    block[missing] = 0
    ordered = np.sort(block[..., n0:].reshape(len(block), -1))
    position = np.clip(np.nan_to_num(probs), 0, 1) * (ordered.shape[1] - 1)
    low, high = (
        np.take_along_axis(ordered, rounded(position).astype(int), axis=1)
        for rounded in (np.floor, np.ceil)
    )
    values = low + position % 1 * (high - low)
    values = np.where(probs < 0, -np.inf, np.where(probs > 1, np.inf, values))
    return np.where(missing[:, None] | np.isnan(probs), np.nan, values)
