"""The common cut. It needs a rate and the rate needs a cut: estimate, cut, and estimate again."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pymc_burnin.estimation import drift
from pymc_burnin.estimation.arrival import Arrival, find_arrival
from pymc_burnin.estimation.checks import FAR_OUT, LONG_CUT_SHARE, MIN_CHAIN_RELAXATIONS, MIN_DRAWS
from pymc_burnin.estimation.columns import Array, Columns, blocks, concatenate
from pymc_burnin.estimation.features import Features, Kind, build_features
from pymc_burnin.estimation.screen import monitor
from pymc_burnin.estimation.slow_modes import SlowModes, find_slow_modes
from pymc_burnin.estimation.survey import MAX_CUT_SHARE, Survey, standardise

# The joint functions (radius, slow modes) count as this many more series against false alarms.
JOINT_SERIES = 2
# A transient can hide another behind it, but one that outlasts this many restarts has no end.
MAX_RESTARTS = 8
# A second cut is dearer than the first, and gets this many times fewer false alarms.
RESTART_CAUTION = 5
# The best cut is flat to within this share of a relaxation time.
WORTH_REFITTING = 0.5
# If the kept draws have under this share of the sd that they were standardised by, a transient
# was still in them, and the trace is screened once more.
STALE_SD = 0.5


@dataclass(frozen=True)
class Transient:
    """The series that settled last, and the recipe as it was applied to it."""

    series: Array  # (chain, draw)
    column: int | None
    chain: int | None
    entry: int
    displacement: float
    time: float
    fitted: bool = False  # its whole decay is known, and has been followed to its end


@dataclass(frozen=True)
class Settled:
    cut: int
    arrived: bool  # False if the transient outlasts the longest acceptable cut
    own: Arrival  # of each column
    last: Transient | None
    features: Features
    slow: SlowModes


def settle(columns: Columns, found: Survey, distinct: Array) -> Settled:
    """Find the cut after which every monitored function is stationary, and the modes there."""
    count = int(distinct.sum())
    work = partial(_own_arrival, rivals=count + JOINT_SERIES)
    own = concatenate(columns.map(work, found.centre, found.scale)).tempered(distinct)
    cut = _Cut(columns.draws, count + JOINT_SERIES, own, int(own.n0[distinct].max()))
    for _ in range(2):
        features = build_features(monitor(columns, found, distinct, own.n0, cut.at), cut.at)
        cut.follow_columns(features)
        kept = features.plain[..., cut.at :]
        sd = kept[..., :: max(1, kept.shape[2] // 256)].std(axis=(1, 2))
        if cut.at == 0 or not ((sd > 0) & (sd < STALE_SD)).any():
            break
    slow = find_slow_modes(features, cut.at, 2 * count)
    mode, least = features.combine(slow.modes[:1]), int(WORTH_REFITTING * slow.time)
    measured_from = cut.at
    if len(mode):
        cut.advance(mode, np.array([-1]), least=least)
    cut.follow_drift(features, mode)
    if cut.at > measured_from:
        slow = find_slow_modes(features, cut.at, 2 * count)
    return Settled(cut.at, cut.arrived, own, cut.last, features, slow)


def _own_arrival(block: Array, centre: Array, scale: Array, *, rivals: int) -> Arrival:
    # One chain of many must be farther out to matter.
    most = FAR_OUT * np.sqrt(max(block.shape[1] / 4, 1))
    return find_arrival(standardise(block, centre, scale, most), rivals)


class _Cut:
    """A cut that only moves forward, with the series that moved it last."""

    def __init__(self, draws: int, rivals: int, own: Arrival, first: int) -> None:
        self.longest = min(int(MAX_CUT_SHARE * draws), draws - MIN_DRAWS // 2)
        self.rivals, self.own = rivals, own
        self.at, self.arrived = min(first, self.longest), first <= self.longest
        self.last: Transient | None = None

    def follow_columns(self, features: Features) -> None:
        """Add the radius, then restart the test of every column until none is displaced."""
        values = features.plain
        column = features.column[: len(values)]
        if self.last is None and self.at:
            row = int(self.own.n0[column].argmax())
            self._record(values[row], column[row], self.own, column[row], 0)
        radius = int(np.flatnonzero(features.kind == Kind.RADIUS)[0])
        only = slice(radius, radius + 1)
        spread = partial(
            self.advance, features.values[only], features.column[only], features.tolerance[radius]
        )
        spread()
        for _ in range(MAX_RESTARTS if self.at else 0):
            if not (self.advance(values, column, start=self.at) or spread(start=self.at)):
                return
        self.arrived = self.arrived and self.at < LONG_CUT_SHARE * values.shape[2]

    def advance(
        self,
        series: Array,
        column: Array,
        tolerance: float = 0,
        start: int = 0,
        least: int | None = None,
    ) -> bool:
        """Test `series` from draw `start`, and move the cut; for a slow mode, by over `least`."""
        if not self.arrived:
            return False
        rivals = self.rivals * (RESTART_CAUTION if start else 1)
        found = concatenate(
            find_arrival(series[part, :, start:], rivals, tolerance, mode=least is not None)
            for part in blocks(series)
        )
        late = (found.n0 > 0) & (column >= 0)
        self.own.n0[column[late]] = np.maximum(self.own.n0[column[late]], start + found.n0[late])
        row = int(found.n0.argmax())
        reached = start + int(found.n0[row])
        if reached <= self.at + (least or 0):
            return False
        self._record(series[row], column[row], found, row, start)
        self._reach(reached)
        return True

    def follow_drift(self, features: Features, mode: Array) -> None:
        """Fit a decay to the series that may still be drifting, and move the cut past it."""
        if not self.arrived or features.values.shape[2] < drift.MIN_DRAWS:
            return
        before = self.at
        for series, column in self._drifting(features, mode):
            if (found := drift.fit_drift(series, before, self.rivals)) is None:
                continue
            if column is not None:
                self.own.time[column] = found.time
                self.own.n0[column] = np.clip(found.n0, self.own.n0[column], series.shape[1])
            if found.n0 > self.at or (self.last and self.last.column == column):
                recipe = (found.entry, found.displacement, found.time)
                self.last = Transient(series.copy(), column, None, *recipe, fitted=found.whole)
                self._reach(max(found.n0, self.at))
            self.arrived &= series.shape[1] - self.at >= MIN_CHAIN_RELAXATIONS * found.time_upper
            if not self.arrived:
                return

    def _drifting(self, features: Features, mode: Array) -> list[tuple[Array, int | None]]:
        """Return the column and the joint series that settled late, and those that still slope."""
        values = features.plain
        column = features.column[: len(values)]
        rows = set(drift.steepest(values, self.at, self.rivals))
        mode = mode if len(values) > 1 else mode[:0]
        joint = [mode[row] for row in drift.steepest(mode, self.at, self.rivals)]
        if self.last and self.at > drift.SLOW_SHARE * values.shape[2]:
            rows.add(int(self.own.n0[column].argmax()))
            joint += [self.last.series] if self.last.column is None else []
        named = [(values[row], int(column[row])) for row in sorted(rows)]
        return [*named, *((series, None) for series in joint)]

    def _reach(self, draw: int) -> None:
        self.at, self.arrived = min(draw, self.longest), self.arrived and draw <= self.longest

    def _record(self, series: Array, column: int, found: Arrival, row: int, start: int) -> None:
        self.last = Transient(
            series.copy(),
            int(column) if column >= 0 else None,
            int(found.chain[row]) if found.chain[row] >= 0 else None,
            start + int(found.entry[row]),
            float(found.displacement[row]),
            float(found.time[row]),
        )
