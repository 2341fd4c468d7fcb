"""The estimator's records as the figures that tables and plots show. Draws count from 0."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.bounds.assessment import Assessment
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.findings import Status


@dataclass(frozen=True)
class Figures:
    """One value for each reported scalar, in the order of the summary's rows."""

    mean: Array
    sd: Array
    rmse: Array
    worst_case: Array
    curve: ErrorCurve
    n0: Array  # the burn-in that it needs on its own
    gap: Array  # that it shows on its own; nan where it shows none
    time: Array  # its relaxation time, leaving alternation aside
    log_time_sd: Array
    status: Array

    @classmethod
    def of(cls, found: Assessment, rows: Array, void: Status | None) -> Figures:
        """`void` is the status of a run that has lost every bound."""
        size, run = len(found.mean), found.run
        n0, gap, time, spread = (
            np.zeros(size, int),
            np.full(size, np.nan),
            np.ones(size),
            np.zeros(size),
        )
        if run is not None:
            time, spread = run.scalars.time, run.scalars.log_time_sd
            gap = np.where(
                run.scalars.sd > 0, np.minimum(1 / time, 1 - run.scalars.alternation), gap
            )
            for transient, own in zip(run.cut.transients, run.cut.own, strict=True):
                if transient.column >= 0 and own:
                    n0[transient.column] = found.skipped + min(own, run.cut.draw)

        status = np.full(size, str(void or Status.OK), dtype=object)
        rmse, worst = found.rmse, found.worst_case
        if void:
            rmse = worst = np.where(np.isnan(found.mean), np.nan, np.inf)
        else:
            status[np.isnan(rmse)] = str(Status.CONSTANT)
            status[np.isinf(rmse)] = str(Status.DIVERGENCES)
        for finding in found.findings:
            if finding.of_one_column and (not void or np.isnan(found.mean[finding.column])):
                status[finding.column] = str(finding.evidence.status)
        figures = (found.mean, found.sd, rmse, worst, found.curve, n0, gap, time, spread, status)
        return cls(*(values[rows] for values in figures))  # type: ignore[arg-type]

    @property
    def relative_error(self) -> Array:
        """Each bound in posterior sds."""
        return np.asarray(self.rmse / np.where(self.sd > 0, self.sd, np.nan))

    @property
    def ess(self) -> Array:
        """The independent draws whose mean would have this error."""
        return np.asarray(1 / self.relative_error**2)


@dataclass(frozen=True)
class Approach:
    """The series that settled last, or the slowest mode if there is no transient."""

    name: str
    row: int | None  # of the reported scalar that it is, if it is one
    start: int  # the draw at which `series` begins
    series: Array | None  # (chain, draw), for a function of several variables
    column: int | None = None  # in the whole trace
    entry: int | None = None  # where it arrived, and the recipe restarts
    end: int = 0  # its own burn-in
    time: float = 1.0  # with which it decays in between
    chain: int | None = None  # the position of the last chain to arrive


def approach_of(found: Assessment, rows: Array, label: Callable[[int], str]) -> Approach | None:
    if (run := found.run) is None:
        return None
    if (last := run.cut.latest) is None:
        return Approach("slowest mode", None, found.skipped + run.cut.draw, run.rates.slowest)
    joint = last.series is not None
    return Approach(
        name="a combination of the variables" if joint else label(last.column),
        row=next(iter(np.flatnonzero(rows == last.column).tolist()), None),
        start=found.skipped + (0 if last.series is None else run.draws - last.series.shape[1]),
        series=last.series,
        column=None if joint else last.column,
        entry=found.skipped + last.entry,
        end=found.skipped + min(max(run.cut.own), run.cut.draw),
        time=last.time(last.entry),
        chain=last.chain,
    )
