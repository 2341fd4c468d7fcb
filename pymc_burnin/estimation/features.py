"""The monitored functions: what the slow modes are sought among."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import ndtr

from pymc_burnin.estimation.columns import EPSILON, Array, blocks, restandardise
from pymc_burnin.estimation.screen import Monitored

# Normal scores differ from a column only if its quantiles miss the normal ones by this many sds.
MIN_SCORE_DIFFERENCE = 0.5
MAX_SCORED_COLUMNS = 8
SCORE_KNOTS = np.linspace(-3, 3, 25)
QUANTILE_SAMPLE = 4096
# A trace with no more joint states than this is a finite chain, and each state is a feature.
MAX_STATES = 32
# A state entered less often than this has an indicator made of a few accidents.
MIN_STATE_ENTRIES = 20
# A radius within a twentieth of its stationary value is settled, however many columns can tell.
RADIUS_TOLERANCE = 0.05


class Kind(IntEnum):
    VALUE = 0
    FOLDED = 1
    SCORE = 2
    RADIUS = 3
    STATE = 4
    AXIS = 5


@dataclass(frozen=True)
class Features:
    """Series standardised on the draws after a first cut; the columns themselves come first."""

    values: Array
    kind: Array
    column: Array  # the column that each is a function of, or -1 for several
    chosen_by: Array  # (fold, feature): whether that fold may use it
    tolerance: Array  # the smallest displacement that counts
    states: Array | None  # (chain, draw) for a finite chain; -1 in states unseen after the cut

    @property
    def plain(self) -> Array:
        """The monitored columns themselves."""
        return self.values[: np.count_nonzero(self.kind == Kind.VALUE)]

    def combine(self, weights: Array) -> Array:
        """Return the series that `weights`, as ``(series, feature)``, make of the features."""
        return np.tensordot(weights.astype(np.float32), self.values, axes=1)


def build_features(monitored: Monitored, cut: int) -> Features:
    """Add folded values, normal scores, the radius, state indicators and the axes."""
    columns, count = monitored.values, len(monitored.values)
    states = _joint_states(columns, cut)
    scored, knots = _far_from_normal(columns, cut) if states is None else ([], np.empty(0))
    levels = [] if states is None else _frequent_states(states[:, cut:])
    sizes = [count, count, len(scored), 1, len(levels), len(monitored.axes)]
    kind = np.repeat(list(Kind), sizes)
    row = np.r_[np.arange(count), np.arange(count), scored].astype(int)

    values = np.empty((len(kind), *columns.shape[1:]), dtype=np.float32)
    values[:count] = columns
    np.abs(columns, out=values[count : 2 * count])
    for place, index in enumerate(scored, start=2 * count):
        quantiles, first = np.unique(knots[index], return_index=True)
        values[place] = np.interp(columns[index], quantiles, SCORE_KNOTS[first])
    values[kind == Kind.RADIUS] = monitored.radius
    for level, place in zip(levels, np.flatnonzero(kind == Kind.STATE).tolist(), strict=True):
        values[place] = states == level
    values[kind == Kind.AXIS] = monitored.axes
    for part in blocks(values[count:]):
        restandardise(values[count:][part], cut)

    column = np.full(len(kind), monitored.column[0] if count == 1 else -1)
    column[: len(row)] = monitored.column[row]
    chosen_by = np.ones((2, len(kind)), dtype=bool)
    chosen_by[:, : len(row)] = monitored.chosen_by[:, row]
    chosen_by[:, kind == Kind.AXIS] = np.repeat(np.eye(2), len(monitored.axes) // 2, axis=1)
    radius_sd = max(float(monitored.radius[:, cut:].std()), EPSILON)
    tolerance = np.where(kind == Kind.RADIUS, RADIUS_TOLERANCE / radius_sd, 0)
    return Features(values, kind, column, chosen_by, tolerance, states)


def _far_from_normal(columns: Array, cut: int) -> tuple[list[int], Array]:
    """Return the columns that need normal scores, and every column's quantiles."""
    kept = columns[..., cut:]
    sample = kept[..., :: max(1, kept[0].size // QUANTILE_SAMPLE)].reshape(len(kept), -1)
    knots = np.sort(sample)[:, (ndtr(SCORE_KNOTS) * sample.shape[1]).astype(int)]
    central = np.abs(SCORE_KNOTS) <= 2
    difference = np.abs(knots - SCORE_KNOTS)[:, central].max(axis=1)
    # Every function of a two-valued column is a copy of it.
    difference[np.count_nonzero(np.diff(knots), axis=1) < 2] = 0
    order = np.argsort(-difference)[:MAX_SCORED_COLUMNS]
    return order[difference[order] > MIN_SCORE_DIFFERENCE].tolist(), knots


def _frequent_states(states: Array) -> list[int]:
    entries = np.bincount(states[:, 1:][states[:, 1:] != states[:, :-1]])
    return np.flatnonzero(entries >= MIN_STATE_ENTRIES).tolist() if entries.size > 2 else []


def _joint_states(columns: Array, cut: int) -> Array | None:
    if np.unique(columns[0, :, cut:][:, -QUANTILE_SAMPLE:]).size > MAX_STATES:
        return None
    code = np.zeros(columns.shape[1:])
    for weight, column in zip(np.random.default_rng(0).random(len(columns)), columns, strict=True):
        code += weight * column
    seen = np.unique(code[:, cut:])
    if seen.size > MAX_STATES:
        return None
    nearest = np.minimum(np.searchsorted(seen, code), seen.size - 1)
    return np.where(seen[nearest] == code, nearest, -1)
