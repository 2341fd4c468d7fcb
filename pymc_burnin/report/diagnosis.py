"""The result of a diagnosis."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.rows import checked, choose_rows
from pymc_burnin.adapters.sampler import flag
from pymc_burnin.adapters.stacking import FILE_ROW
from pymc_burnin.adapters.threads import one_blas_thread
from pymc_burnin.adapters.trace import Coords, Trace, VarNames
from pymc_burnin.estimation.bounds.assessment import Assessment, Means
from pymc_burnin.estimation.bounds.constants import find_constants
from pymc_burnin.estimation.bounds.derived import bound_statistics
from pymc_burnin.estimation.columns import Array, columns_from
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.report import headline, planning
from pymc_burnin.report.causes import funnel, remedy_for
from pymc_burnin.report.figures import Approach, Figures, approach_of
from pymc_burnin.report.modes import judge
from pymc_burnin.report.problems import NoAnswerError, Problem, Status, describe, sentences
from pymc_burnin.report.recorded import recorded_mode
from pymc_burnin.report.table import to_within
from pymc_burnin.report.targets import Target
from pymc_burnin.report.units import cut_in_file_units
from pymc_burnin.search.records import Search
from pymc_burnin.theory.proof import Constants

# The slowest mode is described by this many variables at most.
MAX_SLOWEST = 10
# Beside the largest weight, one under the first share is never listed, one over the second always.
LEAST_WEIGHTS = (0.01, 0.25)
# The findings that one of the usual causes may explain.
MIXING = (
    Evidence.OFFSET,
    Evidence.ONE_VISIT,
    Evidence.FEW_RELAXATIONS,
    Evidence.DIVERGENCES,
)


class Diagnosis:
    """Everything that `diagnose` found. Printing it gives the answer in a few lines.

    Attributes
    ----------
    n0 : int or None
        Draws to discard from each chain; None if the chains are not seen to settle.
    beta, beta_upper : float
        The slowest rate visible in the monitored functions, which stands for ``||P - S||`` on
        L2, and its 95% upper limit. Both are 1 where there is no gap.
    status : Status
        ``"ok"``, or the leading reason why some bound is withheld.
    notes : list of str
        What was left out of the input, or should be known about it.
    chains, draws : int
        The size of the trace, before the cut.
    divergences : int
        How many of the kept draws diverged.
    stalls : int
        How often NUTS, without diverging, accepted almost nothing for several draws in a row.
    file_cut : FileCut or None
        For another program's file, the cut as its rows, a percentage and its step number.
    search : Search or None
        What the search of the model found, if there was one.
    proven : bool
        Whether every constant in `rmse_worst_case` was supplied or exact.
    """

    def __init__(
        self,
        whole: Trace,
        assessment: Assessment,
        trace: Trace,
        rows: Array,
        search: Search | None = None,
    ) -> None:
        """`trace` holds the reported scalars, which are the columns `rows` of the `whole`."""
        self.whole, self.assessment, self.trace, self.rows = whole, assessment, trace, rows
        self.chains, self.draws = (whole.dataset.sizes[dim] for dim in SAMPLE_DIMS)
        self.n0, self.rate, self.search = assessment.n0, assessment.beta, search
        self.beta, self.beta_upper = self.rate.value, self.rate.upper
        self.divergences, failures = (
            0 if marks is None else int(marks[:, self.n0 or 0 :].sum())
            for marks in (flag(whole.stats, "diverging"), whole.record.failures)
        )
        self.stalls = failures - self.divergences
        self.file_cut = None if self.n0 is None else cut_in_file_units(whole, self.n0)

        reported = np.bincount(rows, minlength=len(assessment.mean)) > 0
        self.findings = [
            f for f in assessment.findings if not f.of_one_column or reported[f.column]
        ]
        judged = judge(search, whole, assessment.mean, assessment.sd, assessment.rmse, self.n0)
        missed = judged.problem if search and not search.failure else recorded_mode(whole)
        # Nobody has a PyMC model of another program's file.
        foreign = FILE_ROW in whole.dataset.coords
        self.searched = judged.line if search or not (missed or foreign) else None
        self.missed = [] if missed is None else [missed]
        self.notes = [*whole.notes, *judged.notes]

        voiding = [f.evidence.status for f in self.findings if f.voids_run]
        voiding += [problem.status for problem in self.missed]
        self.void = min(voiding, key=list(Status).index, default=None)
        every = [*voiding, *(finding.evidence.status for finding in self.findings)]
        self.status = min(every, key=list(Status).index, default=Status.OK)
        self.proven = assessment.settings.proven and self.void is None
        self._statistics: dict[float | None, Means] = {}

    @cached_property
    def problems(self) -> list[Problem]:
        """Every reason why a bound is withheld, the leading one first."""
        worded = describe(self.findings, self.whole, self._remedy) + self.missed
        return sorted(worded, key=lambda problem: list(Status).index(problem.status))

    @property
    def gap(self) -> float:
        """The spectral gap, ``1 - beta``."""
        return 1 - self.beta

    @property
    def relaxation_time(self) -> float:
        """The inverse of the gap, in draws."""
        return 1 / self.gap if self.gap > 0 else np.inf

    @cached_property
    def constants(self) -> Constants:
        """Lambda, beta, alpha, M and the start distance, each with where it came from."""
        found = self.assessment
        columns = columns_from(self.whole.columns(), found.skipped)
        return find_constants(columns, found.run, self.beta, found.settings, found.skipped)

    @property
    def mean(self) -> xr.Dataset:
        """The mean of the kept draws, or of all draws if there is no `n0`."""
        return self.trace.labelled(self.figures.mean)

    @property
    def sd(self) -> xr.Dataset:
        """The standard deviation of the same draws."""
        return self.trace.labelled(self.figures.sd)

    @property
    def rmse_bound(self) -> xr.Dataset:
        """The 95% upper limit on the root mean square error of each `mean`, bias included."""
        return self.trace.labelled(self.figures.rmse)

    @property
    def rmse_worst_case(self) -> xr.Dataset:
        """The theorem's bound at `beta_upper`, for any function of each variable's size."""
        return self.trace.labelled(self.figures.worst_case)

    @cached_property
    def slowest(self) -> pd.Series:
        """The variables in the slowest mode: their shares of its squared correlations."""
        run, size = self.assessment.run, self.whole.size
        weights = run.rates.correlations[:size] ** 2 if run else np.zeros(size)
        # Thousands of chance correlations, each up to about this, would outweigh the real ones.
        chance = 2 * np.log(2 * size) / (self.chains * self.draws)
        weights[weights < np.clip(chance, *np.multiply(LEAST_WEIGHTS, weights.max()))] = 0
        weights /= weights.sum() or 1
        top = np.argsort(-weights)[: min(MAX_SLOWEST, np.count_nonzero(weights))]
        return pd.Series(weights[top], [self.whole.label(column) for column in top], name="weight")

    @cached_property
    def figures(self) -> Figures:
        """The figures of the reported scalars, as flat arrays."""
        return Figures.of(self.assessment, self.rows, self.void)

    @cached_property
    def approach(self) -> Approach | None:
        """The series that set the cut; None if the draws could not be measured."""
        return approach_of(self.assessment, self.rows, self.whole.label)

    @property
    def settled(self) -> int | None:
        """The draw from which the rates were measured, which a recipe's `n0` need not be."""
        run = self.assessment.run
        return self.assessment.skipped + run.cut.draw if run else None

    def funnel(self) -> str | None:
        """Return the remedy for the divergences, if they come from a funnel."""
        run, floor = self.assessment.run, self.assessment.curve.floor[: self.whole.size]
        return funnel(self.whole, run, self.settled or 0, int(floor.argmax())) if run else None

    def select(
        self, var_names: VarNames = None, filter_vars: str | None = None, coords: Coords = None
    ) -> Diagnosis:
        """Return the same diagnosis with fewer rows, chosen as in `diagnose`."""
        if set(checked(coords)) & set(SAMPLE_DIMS):
            raise ValueError("A Diagnosis is already computed; choose its draws in diagnose.")
        trace, rows = choose_rows(self.trace, var_names, filter_vars, coords)
        if trace is self.trace:
            return self
        return Diagnosis(self.whole, self.assessment, trace, self.rows[rows], self.search)

    def statuses(self) -> Array:
        """Return the status of each scalar, in the order of the summary's rows."""
        return self.figures.status.copy()

    def with_search(self, search: Search) -> Diagnosis:
        """Return the same diagnosis, judged against a search for modes that was already made."""
        return Diagnosis(self.whole, self.assessment, self.trace, self.rows, search)

    def statistics(self, probs: Sequence[float | None]) -> list[Means]:
        """Bound these quantiles of each scalar, and for None its variance, in one reading."""
        if new := [prob for prob in probs if prob not in self._statistics]:
            with one_blas_thread():
                found = bound_statistics(self.trace.columns(), self.usable, self.columns, new)
            self._statistics.update(zip(new, found, strict=True))
        return [self._statistics[prob] for prob in probs]

    @cached_property
    def medians(self) -> tuple[Array, Array]:
        """The median and its bound for each scalar whose mean has a heavy tail; else nan."""
        heavy = self.figures.status == Status.HEAVY_TAIL
        medians = np.full((2, len(self.assessment.mean)), np.nan)
        if heavy.any():
            names: list[Any] = [n for n, (at, _) in self.trace.layout.items() if heavy[at].any()]
            some = self.select(names)
            found = some.statistics([0.5])[0]
            medians[:, some.columns] = found.mean, found.rmse
        value, bound = np.where(heavy, medians[:, self.rows], np.nan)
        return value, bound

    @property
    def usable(self) -> Assessment:
        """The assessment for further estimates, which has no cut to offer if a mode was missed."""
        return replace(self.assessment, run=None) if self.missed else self.assessment

    @property
    def columns(self) -> Array:
        """The column in the whole trace of each column of `trace`, its hidden ones included."""
        return np.append(self.rows, self.whole.size + np.arange(len(self.trace.hidden)))

    def shortfall(self, target: Target, quantiles: Sequence[float] | None = None) -> float:
        """Return the largest ratio of a bound to its target: at most 1 if the target is met."""
        return planning.shortfall(self, target, quantiles)

    def draws_needed(self, target: Target, quantiles: Sequence[float] | None = None) -> int:
        """Return the kept draws in each chain at which every bound meets the target."""
        return planning.draws_needed(self, target, quantiles)

    def no_answer(self, what: str) -> NoAnswerError:
        """Return the error that says why there is no `what`."""
        return NoAnswerError(" ".join([f"No {what}.", *sentences(self.problems)]))

    def headline(self) -> list[str]:
        """Return the lines that say what to discard, how fast the chains mix, and the error."""
        return headline.lines(self)

    def __repr__(self) -> str:
        advice = sentences(self.problems) or [headline.next_step(self)]
        return "\n".join([*self.headline(), *advice, *self.notes])

    def _repr_html_(self) -> str:
        return headline.as_html(repr(self).splitlines())

    def _remedy(self, finding: Finding) -> str | None:
        """Return a remedy that fits this model better than the finding's usual one."""
        run, column = self.assessment.run, finding.column
        if run is None or column is None:
            return None
        if finding.evidence is Evidence.TAIL and not self.void:
            value, bound = (values[self.rows == column][0] for values in self.medians)
            median = f"{to_within(value, bound)}, with an error bound of {bound:.2g}"
            return f"Report its median instead: {median}. pb.estimate_quantile gives others."
        mixing = finding.evidence in MIXING
        return remedy_for(self.whole, run, self.settled or 0, column) if mixing else None
