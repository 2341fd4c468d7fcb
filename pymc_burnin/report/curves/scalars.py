"""Which scalars are drawn, and their draws."""

import numpy as np

from pymc_burnin.adapters.selection import read_trace
from pymc_burnin.adapters.slabs import SAMPLE_DIMS
from pymc_burnin.adapters.trace import Coords, Trace, VarNames
from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.diagnosis import Diagnosis

# A line has at most this many points, about two for each pixel of a wide panel.
MAX_POINTS = 2000


def select(trace: Trace, var_names: VarNames, filter_vars: str | None, coords: Coords) -> Array:
    """Return the columns that an ArviZ selection names."""
    if var_names is None and not coords:
        return np.arange(trace.size)
    if set(coords or ()) & set(SAMPLE_DIMS):
        raise ValueError("A Diagnosis is already computed; choose chains and draws in diagnose.")
    numbered = trace.labelled(np.arange(trace.size)).expand_dims(SAMPLE_DIMS)
    chosen = read_trace(numbered, var_names, filter_vars, coords).dataset
    columns = np.concatenate([chosen.variables[name].values.ravel() for name in chosen.data_vars])
    return np.array(list(dict.fromkeys(columns.tolist())))


def worst(found: Diagnosis, columns: Array, count: int, *badness: Array) -> Array:
    """Keep `count` columns: those that a problem names, then by each `badness` in turn."""
    if len(columns) <= count:
        return columns
    run = found.assessment
    blame = np.zeros(len(run.rmse))
    for finding in run.findings:
        if finding.column is not None:
            blame[finding.column] = max(blame[finding.column], 1 + finding.voids_run)
    keys = [blame, run.errors.sd > 0, *badness]
    order = np.lexsort([-np.nan_to_num(key[columns].astype(float)) for key in reversed(keys)])
    return columns[order[:count]]


def draws_of(trace: Trace, column: int) -> Array:
    """Read one scalar, and no other, as ``(chain, draw)``. Infinite values become nan."""
    name, position = trace.locate(column)
    variable = trace.dataset.variables[name].isel(position).transpose(*SAMPLE_DIMS)
    values = variable.values.astype(float)
    return np.where(np.isfinite(values), values, np.nan)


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
