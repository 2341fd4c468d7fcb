"""Which scalars are drawn, and their draws."""

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.modes import MissedMode

# A line has at most this many points, about two for each pixel of a wide panel.
MAX_POINTS = 2000


def worst(found: Diagnosis, count: int, *badness: Array) -> Array:
    """Keep `count` rows: those that a problem of the run names, then by each `badness` in turn."""
    if found.trace.size <= count:
        return np.arange(found.trace.size)
    keys = [blamed(found), found.figures.sd != 0, *badness]
    return np.lexsort([-np.nan_to_num(key.astype(float)) for key in reversed(keys)])[:count]


def blamed(found: Diagnosis) -> Array:
    """Mark the rows that a problem of the whole run names."""
    named = [f.column for f in found.findings if not f.of_one_column and f.column is not None]
    marked = np.isin(found.rows, named)
    for problem in found.problems:
        if isinstance(problem, MissedMode):
            marked |= np.isin(found.trace.labels(), list(problem.place))
    return marked


def outline(series: Array) -> Array:
    """Return the positions that keep a long line's look: the extremes of each stretch."""
    if len(series) <= MAX_POINTS:
        return np.arange(len(series))
    width = -(-len(series) // (MAX_POINTS // 2 - 1))
    stretches = np.pad(series, (0, -len(series) % width), mode="edge").reshape(-1, width)
    starts = np.arange(len(stretches)) * width
    extremes = np.r_[0, starts + stretches.argmin(1), starts + stretches.argmax(1), len(series) - 1]
    return np.unique(np.minimum(extremes, len(series) - 1))


def whole_numbers(first: float, last: float, count: int = 200) -> Array:
    """Return whole numbers from `first` to `last`, close on both a linear and a log axis."""
    spread = np.r_[np.geomspace(first, last, count), np.linspace(first, last, count)]
    return np.unique(spread.round().astype(np.int64))
