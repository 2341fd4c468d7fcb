"""Look for a second peak along each coordinate, with the others held at a draw.

Starts from the prior move every coordinate at once. They seldom hit a narrow basin, or the one
combination that differs from the draws in a single coordinate out of hundreds.
"""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample, join

# The scan's evaluations, a sixth of the gradients of an easy default run, and each line's share.
EVALUATIONS, FEWEST_STOPS, MOST_STOPS = 5000, 12, 500
# Half of a line's stops follow the prior. The others are spaced by ratio over this range of sds.
REACH = (3.0, 1000.0)
# Halvings of the gap around a peak, and how many of the highest peaks get them.
HALVINGS, MAX_REFINED = 6, 200


def other_peaks(
    density: Density, own: Sample, home: Region, spread: Array, rng: np.random.Generator
) -> Sample:
    """Return the peaks outside `home`, the highest first. `spread` holds points of the prior."""
    lines = rng.permutation(np.flatnonzero(~density.space.unordered))[: EVALUATIONS // FEWEST_STOPS]
    stops = min(EVALUATIONS // max(len(lines), 1), MOST_STOPS)
    anchor = own.points[np.argsort(own.logp)[3 * len(own) // 4]]
    peaks, beyond, axes = [own[:0]], [np.empty(0)], [np.empty(0, dtype=int)]
    for axis in lines.tolist():
        values = _stops(anchor[axis], home.sd[axis], spread[:, axis], stops, rng)
        values = np.unique(values.round() if density.space.discrete[axis] else values)
        points = np.tile(anchor, (len(values), 1))
        points[:, axis] = values
        line = density(points)
        middle = int(np.searchsorted(values, anchor[axis]))
        for sign, side in ((1, line[middle:]), (-1, line[middle::-1])):
            # Each stop after the anchor at which the density rises outwards, and then no longer.
            higher = np.diff(side.logp) > 0
            climbing = sign * side.gradient[1:, axis] > 0
            rising = climbing | higher
            tops = 1 + np.flatnonzero(rising & ~np.append(higher[1:], False))
            ends = np.where(climbing[tops - 1], np.minimum(tops + 1, len(side) - 1), tops - 1)
            peaks.append(side[tops])
            beyond.append(side.points[ends, axis])
            axes.append(np.full(len(tops), axis))
    found = join(peaks)
    best = np.argsort(-found.logp)
    best = best[home.excludes(found.points)[best]][:MAX_REFINED]
    found = _climb(density, found[best], np.concatenate(axes)[best], np.concatenate(beyond)[best])
    found = found[home.excludes(found.points)]
    return found[np.argsort(-found.logp)]


def _stops(at: float, sd: float, prior: Array, count: int, rng: np.random.Generator) -> Array:
    by_prior = np.quantile(prior, (np.arange(count // 2) + rng.random()) / (count // 2))
    ratios = (np.arange(count // 4) + rng.random()) / (count // 4)
    offsets = sd * REACH[0] * (REACH[1] / REACH[0]) ** ratios
    return np.concatenate([[at], by_prior, at + offsets, at - offsets])


def _climb(density: Density, peaks: Sample, axes: Array, ends: Array) -> Sample:
    """Bisect towards the top, which lies between each peak and its end."""
    rows = np.arange(len(peaks))
    for _ in range(HALVINGS):
        at, points = peaks.points[rows, axes], peaks.points.copy()
        points[rows, axes] = middle = np.where(density.smooth[axes], (at + ends) / 2, np.nan)
        tried = density(points)
        higher = tried.logp > peaks.logp
        passed = tried.gradient[rows, axes] * (ends - at) < 0
        ends = np.where(higher, np.where(passed, at, ends), middle)
        peaks = peaks.where(higher, tried)
    return peaks
