"""The usual causes of poor mixing, each with its own remedy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array

# Regions are distinct from this many of their own sds apart, and alike within half of one.
APART, ALIKE = 4.0, 0.5
# From this correlation on, a sum is known seven times better than its terms.
COLLINEAR = 0.99
# Within one chain and region, which sees less of the ridge, half the variance is still shared.
LOCALLY_COLLINEAR = 0.7
# A scale sets the spread of other scalars if their ranks correlate this well.
FUNNEL_CORRELATION = 0.6
# Ranks that correlate this well are those of a formula, but for rounding.
EXACT = 0.9999
# The spread of standard normal offsets lies within this factor of 1.
STANDARD = 1.5
# A group is rigid if its scalars' places vary by under this share of the variance among them.
RIGID = 0.1
# The members of a group move with their scale, so it is suspected first if nearly as involved.
SINGLE_FAVOUR = 1.25
# A spread needs a few scalars, and is read from this many of them and of the draws at most.
MIN_GROUP, MAX_SAMPLE = 3, 500


def remedy_for(trace: Trace, run: Run, start: int, column: int) -> str | None:
    """Recognise why a column mixes badly, or diverges, in the draws from `start` on."""
    if column >= trace.size or not run.scalars.sd[column] > 0:
        return None
    draws = trace.draws_of(column)[:, start:]
    with np.errstate(all="ignore"):  # values of any magnitude may come here
        return (
            _swapped_labels(trace, run, column, draws)
            or _wrapped_angle(trace.label(column), draws)
            or funnel(trace, run, start, column)
            or _only_a_sum(trace, run, start, column, draws)
        )


@np.errstate(all="ignore")  # a group may have no spread
def funnel(trace: Trace, run: Run, start: int, column: int) -> str | None:
    """Look for a scale that the sampler finds hard where it squeezes a group of scalars."""
    single = [
        part.start for part, own in trace.layout.values() if part.stop - part.start < MIN_GROUP
    ]
    evidence = np.abs(run.scalars.divergent) + run.rates.correlations
    evidence[single] *= SINGLE_FAVOUR
    scale = max([*single, column], key=lambda c: evidence[c])
    sample = slice(start, None, max((run.kept * run.chains) // MAX_SAMPLE, 1))
    name, values = trace.label(scale), trace.draws_of(scale)[:, sample]
    groups = list(_groups(trace, scale, values, sample))
    for group in groups:
        standard = 1 / STANDARD < np.median(group.spread) < STANDARD
        shrinks = values.min() > 0 and group.correlation < -FUNNEL_CORRELATION
        if standard and shrinks and group.rigid:
            return (
                f"The data fix the group effects so well that '{group.name}' must shrink whenever "
                f"'{name}' grows. Use the centred form: sample the effects themselves, with "
                f"'{name}' as their scale."
            )
    # The fitted values of a regression spread with its slope, but keep their pattern.
    loose = [group for group in groups if not group.rigid]
    if not loose:
        return None
    group = max(loose, key=lambda group: abs(group.correlation))
    # A model is non-centred already if it has the offsets, or diverges at the wide end.
    ratios = (_rank_correlation(values, group.spread / other.spread) for other in loose)
    done = any(r > EXACT for r in ratios) or group.correlation * run.scalars.divergent[scale] > 0
    if done or abs(group.correlation) <= FUNNEL_CORRELATION:
        return None
    return (
        f"'{name}' sets the spread of '{group.name}', and the two form a funnel. Use the "
        f"non-centred form: sample standard normal offsets, and scale them to get '{group.name}'."
    )


class _Group(NamedTuple):
    """A variable whose scalars may share a scale."""

    name: str
    spread: Array  # the sd among its scalars, in each draw
    correlation: float  # of that with the scale
    rigid: bool  # whether its scalars keep their places within that spread


def _groups(trace: Trace, scale: int, scales: Array, sample: slice) -> Iterator[_Group]:
    for name, (part, own) in trace.layout.items():
        if part.stop - part.start >= MIN_GROUP and not part.start <= scale < part.stop:
            some = {"draw": sample, next(iter(own)): slice(MAX_SAMPLE)}
            values = trace.dataset.variables[name].isel(some).transpose(*SAMPLE_DIMS, ...).values
            values = values.reshape(scales.size, -1)
            spread = values.std(axis=1)
            places = (values - values.mean(axis=1, keepdims=True)) / spread[:, None]
            correlation = float(np.nan_to_num(_rank_correlation(scales, spread)))
            yield _Group(str(name), spread, correlation, not places.var(axis=0).mean() > RIGID)


def _swapped_labels(trace: Trace, run: Run, column: int, draws: Array) -> str | None:
    """Look for scalars that take each other's values when this one changes region."""
    scalars, (gap, within) = run.scalars, _regions(draws)
    own = scalars.batches[column]
    upper = own > (own.min() + own.max()) / 2
    if not gap > APART * within or not upper.any():
        return None
    low, high = (
        scalars.mean + scalars.sd * scalars.batches[:, side].mean(axis=1, dtype=float)
        for side in (~upper, upper)
    )
    # With more than two labels a region is a blend, so the values are compared as sets.
    part = trace.layout[trace.locate(column)[0]][0]
    means = scalars.mean[part, None] + scalars.sd[part, None] * scalars.batches[part].mean(axis=2)
    as_sets, by_label = (np.ptp(x, axis=1).max() for x in (np.sort(means, axis=0), means))
    reordered = as_sets < within and by_label > APART * within
    mismatch = np.abs(low - high[column]) + np.abs(high - low[column])
    partner = int(np.nanargmin(mismatch[: trace.size]))
    # A few outliers are far apart as draws, but make no region of batches.
    regions = high[column] - low[column] > APART * within
    if not (reordered or (regions and mismatch[partner] < 2 * ALIKE * within)):
        return None
    pair = f"'{trace.label(column)}' and '{trace.label(partner)}'"
    subject = f"The elements of '{trace.locate(column)[0]}'" if reordered else pair
    return (
        f"{subject} only swap labels, so a longer run will not help. Order the components: give "
        "their locations transform=pm.distributions.transforms.ordered, and start them at the "
        "sorted means of one chain."
    )


def _wrapped_angle(name: str, draws: Array) -> str | None:
    gap, within = _regions(draws)
    for turn in (2 * np.pi, 360):
        ends_meet = abs(np.ptp(draws) / turn - 1) < 1 - COLLINEAR and gap > turn / 2
        whole_turns = gap > turn / 2 and abs(gap - turn * np.rint(gap / turn)) < ALIKE**2 * within
        if gap > APART * within and (ends_meet or (whole_turns and 2 * APART * within < turn)):
            return (
                f"'{name}' looks like an angle that wraps round, so these regions are one. Sample "
                "it with a circular transform, as pm.VonMises does, or move the ends of its range "
                "away from the posterior; and report its sine and cosine."
            )
    return None


def _only_a_sum(trace: Trace, run: Run, start: int, column: int, draws: Array) -> str | None:
    batches = run.scalars.batches[: trace.size].reshape(trace.size, -1).astype(np.float32)
    likeness = batches @ batches[column] / np.linalg.norm(batches, axis=1)
    for partner in np.argsort(np.nan_to_num(likeness))[[0, -1, -2 % trace.size]].tolist():
        other = trace.draws_of(partner)[:, start:]
        correlation = np.corrcoef(draws.ravel(), other.ravel())[0, 1]
        # One that rises and falls with it exactly is merely computed from it.
        computed = abs(_rank_correlation(draws, other)) > 1 - 1e-12
        # Two scalars that only change mode together are correlated too, but not within a mode.
        ridge = np.sign(correlation) * _local_correlation(draws, other) > LOCALLY_COLLINEAR
        if abs(correlation) > COLLINEAR and ridge and not computed:
            return (
                f"The data fix only a {'sum' if correlation < 0 else 'difference'} of "
                f"'{trace.label(column)}' and '{trace.label(partner)}' (correlation "
                f"{correlation:.3f}). Drop one, centre the predictors, or make group effects sum "
                "to zero with pm.ZeroSumNormal."
            )
    return None


def _local_correlation(draws: Array, other: Array) -> float:
    """Correlate two scalars about their means in each chain and each region of the first."""
    groups = (2 * np.arange(len(draws))[:, None] + _upper(draws)).ravel()
    sizes = np.bincount(groups)
    a, b = (x.ravel() - (np.bincount(groups, x.ravel()) / sizes)[groups] for x in (draws, other))
    return float(np.corrcoef(a, b)[0, 1])


def _upper(draws: Array) -> Array:
    return np.asarray(draws > draws.min() / 2 + draws.max() / 2)


def _regions(draws: Array) -> tuple[float, float]:
    """Split draws at the middle of their range; return the distance of the parts, and their sd."""
    upper = _upper(draws)
    low, high = draws[~upper], draws[upper]
    return float(high.mean() - low.mean()), float(min(low.std(), high.std()))


def _rank_correlation(first: Array, second: Array) -> float:
    a, b = (np.searchsorted(np.sort(x, axis=None), x.ravel()) for x in (first, second))
    return float(np.corrcoef(a, b)[0, 1])
