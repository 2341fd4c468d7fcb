"""How a diagnosis stands against a target, and the draws that would meet it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.bounds.assessment import Means
from pymc_burnin.estimation.columns import Array
from pymc_burnin.report import headline
from pymc_burnin.report.problems import NoAnswerError, describe, sentences
from pymc_burnin.report.targets import Target, allowed_errors, check_probability

if TYPE_CHECKING:
    from pymc_burnin.report.diagnosis import Diagnosis


def shortfall(found: Diagnosis, target: Target, quantiles: Sequence[float] | None) -> float:
    rows, allowed = _targeted(found, target)
    if found.void:
        return np.inf
    bounds = [found.figures.rmse, *(part.rmse for part in _quantiles(found, quantiles))]
    ratios = np.array([bound[rows] / allowed for bound in bounds])
    return float(np.where(np.isnan(ratios), np.inf, ratios).max(initial=0))


def draws_needed(found: Diagnosis, target: Target, quantiles: Sequence[float] | None) -> int:
    rows, allowed = _targeted(found, target)
    if np.isinf(shortfall(found, target, None)):
        raise found.no_answer("number of draws")
    if rows.size == 0:
        raise NoAnswerError("No number of draws: every variable in the target is constant.")
    further = _quantiles(found, quantiles)
    if np.isinf(shortfall(found, target, quantiles)):
        findings = [f for part in further for f in part.findings if f.column in rows]
        reasons = sentences(describe(findings, found.trace))
        raise NoAnswerError(" ".join(["No number of draws.", *reasons]))
    curves = [found.figures.curve[rows], *(part.curve[rows] for part in further)]
    floors = np.max([curve.floor * curve.scale / allowed for curve in curves], axis=0)
    if floors.max() >= 1:
        raise NoAnswerError(headline.out_of_reach(found, int(rows[floors.argmax()])))

    def excess(n: Array) -> float:
        return float(max((curve.rmse(n) / allowed).max() for curve in curves) ** 2)

    return int(theory.least_draws(excess, 1.0))


def bias_share(found: Diagnosis, target: Target) -> float:
    """Return the largest ratio to its target of a bias that more draws will not shrink."""
    rows, allowed = _targeted(found, target)
    curve = found.figures.curve[rows]
    return float(np.nan_to_num(curve.floor * curve.scale / allowed).max(initial=0))


def _quantiles(found: Diagnosis, quantiles: Sequence[float] | None) -> list[Means]:
    probs = [] if quantiles is None else np.ravel(quantiles).tolist()
    return found.statistics([check_probability(prob, "Each of quantiles") for prob in probs])


def _targeted(found: Diagnosis, target: Target) -> tuple[Array, Array]:
    """Return the rows that the target covers, and the error that it allows each."""
    sd = np.where(np.isnan(found.figures.mean), 1, found.figures.curve.scale)
    allowed = allowed_errors(target, found.trace, sd)
    rows = np.flatnonzero(~np.isnan(allowed) & (sd > 0))
    return rows, allowed[rows]
