"""Whether a column has a variance, and how uncertain its tail makes that variance."""

from importlib import import_module

import numpy as np

from pymc_burnin.estimation.columns import Array, batch_means
from pymc_burnin.estimation.functions.survey import batch_length

NORMAL_KURTOSIS = 3.0
# The variance is finite only if the tail's Pareto shape is under 1/2.
MAX_SHAPE = 0.5


def variance_error(series: Array) -> tuple[Array, Array]:
    """Return the kurtosis of standardised series, and the squared relative error of their variance.

    Whittle's likelihood allows for the error that normal draws would give, so that is left out.
    """
    squares = np.square(series)
    kurtosis = np.vecdot(squares, squares).sum(axis=1) / squares[0].size
    batches = batch_means(squares, batch_length(series.shape[2])).reshape(len(series), -1)
    excess = 1 - NORMAL_KURTOSIS / np.maximum(kurtosis, NORMAL_KURTOSIS)
    return kurtosis, excess * batches.var(axis=1) / batches.shape[1]


def infinite_variance(series: Array, kurtosis: Array, time: Array, tested: int) -> Array:
    """Return the Pareto shape of each series' tail where it rules out a variance, and else 0."""
    shapes, size = np.zeros(len(series)), series[0].size
    # At a shape of 1/2 the kurtosis grows in proportion to the draws, so others need no fit.
    for row in np.flatnonzero(kurtosis > np.sqrt(size) / 2):
        # ArviZ fits the largest 3 sqrt(N) draws, with the standard error of Smith (1987).
        error = (1 + MAX_SHAPE) * np.sqrt(np.sqrt(time[row] / size) / 3)
        # A lone, quick series is judged by its estimate. Many series or sticky ones err more.
        margin = np.sqrt(np.log(tested * time[row])) * error
        distance = np.abs(series[row] - np.median(series[row])).astype(float)
        # A column with few values, such as an indicator, has no tail.
        if error < MAX_SHAPE / 2 and np.unique(distance).size > 3 * np.sqrt(size):
            array_stats = import_module("arviz_stats.base").array_stats  # which takes a second
            shape = array_stats.pareto_khat(distance, r_eff=1.0, tail="right")
            shapes[row] = shape * (shape > MAX_SHAPE + margin)
    return shapes
