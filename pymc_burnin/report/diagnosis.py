"""The result of a diagnosis."""

import html
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin import theory
from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.assess import Assessment
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.constants import Constants
from pymc_burnin.report.problems import NoAnswerError, Problem, Status, describe, sentences
from pymc_burnin.report.targets import Target, allowed_errors

# The slowest mode is described by this many variables at most.
MAX_SLOWEST = 10
# Beside the largest weight, one under the first share is never listed, one over the second always.
LEAST_WEIGHTS = (0.01, 0.25)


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
    problems : list of Problem
    notes : list of str
        What was left out of the input, or should be known about it.
    chains, draws : int
        The size of the trace, before the cut.
    proven : bool
        Whether every constant in `rmse_worst_case` was supplied or exact.
    """

    def __init__(self, trace: Trace, assessment: Assessment) -> None:
        self.trace, self.assessment = trace, assessment
        self.chains, self.draws = trace.dataset.sizes["chain"], trace.dataset.sizes["draw"]
        self.n0, self.proven = assessment.n0, assessment.proven
        self.beta, self.beta_upper = assessment.beta.value, assessment.beta.upper
        self.problems: list[Problem] = describe(assessment.findings, trace)
        self.status = self.problems[0].status if self.problems else Status.OK
        self.notes = list(trace.notes)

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
        return self.assessment.constants()

    @cached_property
    def mean(self) -> xr.Dataset:
        """The mean of the kept draws, or of all draws if there is no `n0`."""
        return self.trace.labelled(self.assessment.errors.mean)

    @cached_property
    def sd(self) -> xr.Dataset:
        """The standard deviation of the same draws."""
        return self.trace.labelled(self.assessment.errors.sd)

    @cached_property
    def rmse_bound(self) -> xr.Dataset:
        """The 95% upper limit on the root mean square error of each `mean`, bias included."""
        return self.trace.labelled(self.assessment.rmse)

    @cached_property
    def rmse_worst_case(self) -> xr.Dataset:
        """The theorem's bound at `beta_upper`, for any function of each variable's size."""
        return self.trace.labelled(self.assessment.worst_case)

    @cached_property
    def slowest(self) -> pd.Series:
        """The variables in the slowest mode: their shares of its squared correlations."""
        weights = self.assessment.loadings[: self.trace.size] ** 2
        # Thousands of chance correlations, each up to about this, would outweigh the real ones.
        chance = 2 * np.log(2 * len(weights)) / (self.chains * self.draws)
        weights[weights < np.clip(chance, *np.multiply(LEAST_WEIGHTS, weights.max()))] = 0
        weights /= weights.sum() or 1
        top = np.argsort(-weights)[: min(MAX_SLOWEST, np.count_nonzero(weights))]
        return pd.Series(weights[top], [self.trace.label(column) for column in top], name="weight")

    def statuses(self) -> Array:
        """Return the status of each scalar, in the order of the summary's rows."""
        findings, errors = self.assessment.findings, self.assessment.errors
        voided = any(finding.voids_run for finding in findings)
        statuses = np.full(len(errors.sd), str(self.status if voided else Status.OK), dtype=object)
        if not voided:
            statuses[errors.scale == 0] = str(Status.CONSTANT)
        for finding in findings:
            if not finding.voids_run and (not voided or errors.missing[finding.column]):
                statuses[finding.column] = str(finding.evidence.status)
        return statuses[: self.trace.size]

    def shortfall(self, target: Target) -> float:
        """Return the largest ratio of a bound to its target: at most 1 if the target is met."""
        columns, allowed = self._targeted(target)
        if any(finding.voids_run for finding in self.assessment.findings):
            return np.inf
        ratios = self.assessment.rmse[columns] / allowed
        return float(np.where(np.isnan(ratios), np.inf, ratios).max(initial=0))

    def draws_needed(self, target: Target) -> int:
        """Return the kept draws in each chain at which every `rmse_bound` meets the target."""
        columns, allowed = self._targeted(target)
        if np.isinf(self.shortfall(target)):
            raise self.no_answer("number of draws")
        if columns.size == 0:
            raise NoAnswerError("No number of draws: every variable in the target is constant.")
        curve = self.assessment.curve[columns]
        return int(theory.least_draws(lambda n: (curve.rmse(n) / allowed).max() ** 2, 1.0))

    def no_answer(self, what: str) -> NoAnswerError:
        """Return the error that says why there is no `what`."""
        return NoAnswerError(" ".join([f"No {what}.", *sentences(self.problems)]))

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        lines = "<br>".join(html.escape(line) for line in self._lines())
        # The classes keep notebooks from typesetting a name that contains a dollar sign.
        return f'<p class="tex2jax_ignore mathjax_ignore">{lines}</p>'

    def _targeted(self, target: Target) -> tuple[Array, Array]:
        errors, size = self.assessment.errors, self.trace.size
        sd = np.where(errors.missing, 1, errors.scale)[:size]
        allowed = allowed_errors(target, self.trace, sd)
        columns = np.flatnonzero(~np.isnan(allowed) & (sd > 0))
        return columns, allowed[columns]

    def _lines(self) -> list[str]:
        return [*self.headline(), *(sentences(self.problems) or [self._next()]), *self.notes]

    def headline(self) -> list[str]:
        """Return the lines that say what to discard, how fast the chains mix, and the error."""
        size = f"{self.draws:,} draws" + (f" in each of {self.chains} chains" * (self.chains > 1))
        if self.n0 is None:
            lines = [f"No burn-in and no error bound from {size}."]
        else:
            lines = [
                f"Discard the first {self.n0:,} of {size}." if self.n0 else f"Keep all {size}."
            ]
        if self.beta < 1 and len(self.slowest):
            upper = 1 / (1 - self.beta_upper) if self.beta_upper < 1 else np.inf
            lines.append(
                f"Spectral gap {self.gap:.2g}: the chains relax in {_count(self.relaxation_time)} "
                f"draws (at most {_count(upper)}), most slowly in '{self.slowest.index[0]}'."
            )
        return lines + self._largest_error()

    def _largest_error(self) -> list[str]:
        rmse, sd = (a[: self.trace.size] for a in (self.assessment.rmse, self.assessment.errors.sd))
        bounded = np.flatnonzero(np.isfinite(rmse) & (sd > 0))
        if bounded.size == 0:
            return []
        column = int(bounded[(rmse[bounded] / sd[bounded]).argmax()])
        line = (
            f"Largest error bound: {rmse[column]:.2g} for the mean of '{self.trace.label(column)}' "
            f"({rmse[column] / sd[column]:.2g} posterior sd)."
        )
        return [line + " The worst-case bounds are proven for the constants given." * self.proven]

    def _next(self) -> str:
        cut = "pb.trim makes the cut; " if self.n0 else ""
        return f"Next: {cut}pb.draws_needed gives the length for a smaller error."


def _count(draws: float) -> str:
    return f"{draws:.1f}" if draws < 10 else f"{draws:,.0f}"
