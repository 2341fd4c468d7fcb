"""Bounds beyond the mean of a column: any function of the draws, a variance, a quantile."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.bounds.assessment import Assessment, Means, withheld
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.checks import mixing, verdict
from pymc_burnin.estimation.checks.run import ADVICE_FACTOR
from pymc_burnin.estimation.columns import Array, Columns, columns_from, concatenate, each
from pymc_burnin.estimation.findings import Evidence, Finding, voided
from pymc_burnin.estimation.functions.moments import standardise
from pymc_burnin.estimation.functions.survey import survey
from pymc_burnin.estimation.risks import LIMIT_RISK
from pymc_burnin.estimation.spectrum.rates import Rate
from pymc_burnin.estimation.spectrum.scalars import measure, with_slow_share
from pymc_burnin.estimation.transient.cut import MODE, Transient, credible, fit_transients

# The bound of an sd or a quantile is the longer arm of its 95% interval over this.
Z_95 = float(-ndtri(LIMIT_RISK / 2))


def bound_means(columns: Columns, found: Assessment) -> Means:
    """Bound the means of further functions of the same draws, at the run's cut and slowest mode."""
    work, index = partial(_of_functions, found=found), np.arange(columns.size)
    return concatenate(columns_from(columns, found.skipped).map(work, columns.epsilon, index))


def bound_statistics(
    columns: Columns, found: Assessment, source: Array, probs: Sequence[float | None]
) -> list[Means]:
    """Bound quantiles of the run's columns `source`; for None, the variance over its estimate.

    In place of an sd, a quantile has the bound of the probability below it.
    """
    work, index = partial(_of_statistics, found=found, probs=probs), np.arange(columns.size)
    blocks = columns_from(columns, found.skipped).map(work, columns.epsilon, index, source)
    return [concatenate(parts) for parts in zip(*blocks, strict=True)]


def order_statistics(ordered: Array, probs: Array) -> Array:
    """Return the quantiles of sorted rows at their own `probs`; infinite outside [0, 1]."""
    position = np.clip(np.nan_to_num(probs), 0, 1) * (ordered.shape[1] - 1)
    rows = np.arange(len(ordered))
    low, high = ordered[rows, position.astype(int)], ordered[rows, np.ceil(position).astype(int)]
    with np.errstate(invalid="ignore"):
        values = np.where(
            np.abs(probs - 0.5) > 0.5, probs * np.inf, low + position % 1 * (high - low)
        )
    return np.where(np.isfinite(ordered[:, [0, -1]]).all(axis=1) & ~np.isnan(probs), values, np.nan)


def _of_functions(block: Array, epsilon: Array, index: Array, *, found: Assessment) -> Means:
    own: list[Transient] = []
    if (run := found.run) is not None:
        fitted = fit_transients(survey(block.copy(), epsilon)[0], np.arange(len(block)), run.tested)
        own = credible(fitted, run.tested)
    return _bounded(block, epsilon, index, found, own)


def _of_statistics(
    block: Array,
    epsilon: Array,
    index: Array,
    source: Array,
    *,
    found: Assessment,
    probs: Sequence[float | None],
) -> list[Means]:
    kept, results = block[..., max((found.n0 or 0) - found.skipped, 0) :], []
    ordered = np.sort(kept.reshape(len(block), -1)) if any(probs) else block
    undefined = each(np.where(np.isnan(found.mean[source]), np.float32("nan"), np.float32(0)))
    for prob in probs:
        if prob is None:
            sd = np.where(found.sd[source] > 0, found.sd[source], np.inf)
            with np.errstate(all="ignore"):  # a draw may be infinite, or far out before the cut
                squares = ((block - each(found.mean[source])) / each(sd)) ** 2
            results.append(_bounded(squares, epsilon, index, found, [], source))
            continue
        level = order_statistics(ordered, np.full(len(block), prob))
        # Ties with the level count on the side that leaves the probability nearer to a half.
        upper = (level <= ordered[:, ordered.shape[1] // 2]) & (level < ordered[:, -1])
        events = (block < each(np.where(upper, np.nextafter(level, np.inf), level))) + undefined
        below = _bounded(events, epsilon, index, found, [], source)
        ends = order_statistics(ordered, prob + np.outer([-Z_95, Z_95], below.rmse))
        rmse = np.abs(ends - level).max(axis=0) / Z_95
        far = index[np.isfinite(below.rmse) & np.isinf(rmse)].tolist()
        findings = below.findings + [Finding(Evidence.FAR_QUANTILE, column) for column in far]
        with np.errstate(invalid="ignore"):  # its error falls as that of the probability does
            curve = replace(below.curve, scale=below.curve.scale * rmse / below.rmse)
        results.append(Means(level, below.rmse, rmse, curve, findings))
    return results


def _bounded(
    block: Array,
    epsilon: Array,
    index: Array,
    found: Assessment,
    own: list[Transient],
    source: Array | None = None,
) -> Means:
    """Bound a block's means. A function of a `source` column is as far out as that column is."""
    run, cut = found.run, max((found.n0 or 0) - found.skipped, 0)
    if run is None or found.n0 is None or voided(found.findings):
        moments, curve = standardise(block[..., cut:], epsilon)[1], ErrorCurve.blank(1, index * 0.0)
        return Means(
            moments.mean, moments.sd, np.where(np.isnan(moments.sd), np.nan, np.inf), curve, []
        )
    reported = None if cut == run.cut.draw else standardise(block[..., cut:].copy(), epsilon)[1]
    scalars = measure(*standardise(block[..., run.cut.draw :], epsilon), run.record, run.tested)
    scalars = with_slow_share(scalars, run.rates.mode, run.rates.mode_density, run.rates.decay.time)
    moments, joint = reported or scalars, [t for t in run.cut.transients if t.column == MODE]
    curve = ErrorCurve.of(run, scalars, own + joint, moments.mean, cut)
    if source is not None:
        curve = replace(
            curve, chi=found.curve.chi[source], decay_rate=found.curve.decay_rate[source]
        )
    undefined = np.flatnonzero(np.isnan(moments.mean)).tolist()
    findings = verdict.heavy_tails(scalars) + [Finding(Evidence.UNDEFINED, c) for c in undefined]
    means = withheld(moments, curve, run.draws - cut, findings)

    # A function may settle later, or mix more slowly, than anything that was monitored.
    late = (ADVICE_FACTOR * run.draws, {"draw": run.cut.draw})
    further = [
        Finding(Evidence.LATE_ARRIVAL, t.column, t.chain, *late)
        for t in own
        if t.entry > run.cut.draw
    ]
    for column in np.flatnonzero(scalars.time_lower > run.rates.decay.time).tolist():
        decay = Rate.cautious(scalars.time_lower[column], scalars.time[column])
        further += filter(None, [mixing.too_slow(run, decay, column)])
    means.rmse[[finding.column or 0 for finding in further]] = np.inf
    placed = (replace(f, column=int(index[f.column])) for f in findings + further)
    return replace(means, findings=[finding.shifted(found.skipped) for finding in placed])
