"""Bounds beyond the mean of a column: any function of the draws, an sd, a quantile."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.bounds.assessment import Assessment, Means, withheld
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.checks import mixing, verdict
from pymc_burnin.estimation.checks.run import ADVICE_FACTOR
from pymc_burnin.estimation.columns import Array, Columns, Transformed, columns_from, each
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.readings import read_moments, read_opening, read_scalars
from pymc_burnin.estimation.risks import LIMIT_RISK
from pymc_burnin.estimation.spectrum.rates import Rate
from pymc_burnin.estimation.spectrum.scalars import with_slow_share
from pymc_burnin.estimation.transient.cut import MODE, credible

# The bound of an sd or a quantile is the longer arm of its 95% interval over this.
Z_95 = float(-ndtri(LIMIT_RISK / 2))


def bound_means(whole: Columns, found: Assessment, source: Array | None = None) -> Means:
    """Bound the means of further functions of the same draws, at the run's cut and slowest mode.

    A function of one column, its `source`, is as far from stationarity as that column is.
    """
    run, columns = found.run, columns_from(whole, found.skipped)
    cut = max((found.n0 or 0) - found.skipped, 0)
    if run is None or found.n0 is None or any(finding.voids_run for finding in found.findings):
        moments = read_moments(whole, found.n0 or 0)
        rmse = np.where(np.isnan(moments.mean), np.nan, np.inf)
        return Means(moments.mean, moments.sd, rmse, ErrorCurve.blank(whole.chains, moments.sd), [])
    scalars = read_scalars(columns, run.cut.draw, run.record, run.tested)
    scalars = with_slow_share(scalars, run.rates.mode, run.rates.mode_density, run.rates.decay.time)
    moments = scalars if cut == run.cut.draw else read_moments(columns, cut)
    own = credible(read_opening(columns).transients, run.tested) if source is None else []
    joint = [transient for transient in run.cut.transients if transient.column == MODE]
    curve = ErrorCurve.of(run, scalars, own + joint, moments.mean, cut)
    if source is not None:
        curve = replace(
            curve, chi=found.curve.chi[source], decay_rate=found.curve.decay_rate[source]
        )
    undefined = np.flatnonzero(np.isnan(moments.mean)).tolist()
    findings = verdict.heavy_tails(scalars) + [Finding(Evidence.UNDEFINED, c) for c in undefined]
    means = withheld(moments, curve, columns.draws - cut, findings)

    # A function may settle later, or mix more slowly, than anything that was monitored.
    advice, late = ADVICE_FACTOR * run.draws, {"draw": run.cut.draw}
    further: list[Finding | None] = [
        Finding(Evidence.LATE_ARRIVAL, transient.column, transient.chain, advice, late)
        for transient in own
        if transient.entry > run.cut.draw
    ]
    for column in np.flatnonzero(scalars.time_lower > run.rates.decay.time).tolist():
        decay = Rate.cautious(scalars.time_lower[column], scalars.time[column])
        further.append(mixing.too_slow(run, decay, column))
    for finding in filter(None, further):
        means.rmse[finding.column] = np.inf
        means.findings.append(finding.shifted(found.skipped))
    return means


def bound_variances(columns: Columns, found: Assessment, source: Array) -> Means:
    """Bound the variance of the `source` columns, in units of its estimate."""
    mean, sd = np.nan_to_num(found.mean[source]), found.sd[source]
    squares = Transformed(columns, _squared, mean, np.where(sd > 0, sd, np.inf))
    return bound_means(squares, found, source)


def bound_quantiles(
    columns: Columns, found: Assessment, source: Array, prob: float
) -> tuple[Means, Array]:
    """Bound a quantile through the probability below it; also return that probability's bound."""
    n0 = found.n0 or 0
    levels = quantiles(columns, n0, np.full((columns.size, 1), prob))[:, 0]
    under, up_to = (
        bound_means(Transformed(columns, partial(_below, ties=ties), levels), found, source)
        for ties in (False, True)
    )
    below = np.fmax(under.rmse, up_to.rmse)
    ends = quantiles(columns, n0, prob + np.outer(below, [-Z_95, Z_95]))
    rmse = np.abs(ends - levels[:, None]).max(axis=1) / Z_95
    findings = list(
        {finding.column: finding for finding in under.findings + up_to.findings}.values()
    )
    beyond = np.flatnonzero(np.isfinite(below) & np.isinf(rmse)).tolist()
    findings += [Finding(Evidence.FAR_QUANTILE, column) for column in beyond]
    # The quantile's error falls as that of the probability does.
    curve = replace(up_to.curve, scale=np.ones(len(rmse)))
    curve = replace(curve, scale=rmse / curve.rmse(columns.draws - n0).clip(np.finfo(float).tiny))
    return Means(levels, up_to.sd, rmse, curve, findings), below


def quantiles(columns: Columns, n0: int, probs: Array) -> Array:
    """Return each column's quantiles at its own row of `probs`; infinite outside [0, 1]."""
    return np.concatenate(list(columns_from(columns, n0).map(_quantiles, probs)))


def _squared(block: Array, mean: Array, sd: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        squares: Array = ((block - each(mean)) / each(sd)) ** 2
    return squares


def _below(block: Array, level: Array, *, ties: bool) -> Array:
    below = block <= each(level) if ties else block < each(level)
    return np.where(np.isfinite(block), below, np.nan)


def _quantiles(block: Array, probs: Array) -> Array:
    missing = ~np.isfinite(block).all(axis=(1, 2))
    block[missing] = 0
    ordered = np.sort(block.reshape(len(block), -1))
    position = np.clip(np.nan_to_num(probs), 0, 1) * (ordered.shape[1] - 1)
    low, high = (
        np.take_along_axis(ordered, rounded(position).astype(int), axis=1)
        for rounded in (np.floor, np.ceil)
    )
    values = low + position % 1 * (high - low)
    values = np.where(probs < 0, -np.inf, np.where(probs > 1, np.inf, values))
    return np.where(missing[:, None] | np.isnan(probs), np.nan, values)
