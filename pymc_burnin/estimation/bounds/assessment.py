"""The estimator's answer: the cut that the settings ask for, and each column's bounds after it."""

from dataclasses import dataclass, replace

import numpy as np

from pymc_burnin.estimation.bounds import theorem
from pymc_burnin.estimation.bounds.constants import Constants, find_constants
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.checks import verdict
from pymc_burnin.estimation.checks.mixing import GROSS_ERROR
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array, Columns
from pymc_burnin.estimation.findings import Evidence, Finding, Status
from pymc_burnin.estimation.functions.moments import Moments
from pymc_burnin.estimation.readings import read_moments
from pymc_burnin.estimation.settings import Settings
from pymc_burnin.estimation.spectrum.rates import NO_GAP, Rate

# Where every constant is known, these only say that the trace could not have told them.
NEEDLESS_FOR_PROOF = (
    Status.TOO_SHORT,
    Status.NOT_SETTLED,
    Status.CHAINS_DISAGREE,
    Status.HEAVY_TAIL,
)


@dataclass(frozen=True)
class Means:
    """Per column, for the kept draws. A bound is inf if withheld, and nan with nothing to bound."""

    mean: Array
    sd: Array
    rmse: Array
    curve: ErrorCurve
    findings: list[Finding]  # with positions that count from the first stored draw


@dataclass(frozen=True)
class Assessment(Means):
    n0: int | None
    beta: Rate
    worst_case: Array
    settings: Settings
    skipped: int  # draws before an imposed cut or the end of tuning; `run` counts from there
    run: Run | None  # None if the draws could not be measured


def bound(
    columns: Columns, run: Run | None, findings: list[Finding], settings: Settings, skipped: int
) -> Assessment:
    """Bound the means of `columns`, which lack the first `skipped` stored draws."""
    cycles = any(finding.evidence.status is Status.PERIODIC for finding in findings)
    beta = NO_GAP if run is None or cycles else run.rates.beta
    by_slides = settings.recipe != "observed"
    constants = find_constants(columns, run, beta.value, settings, skipped) if by_slides else None
    wanted = _wanted_cut(run, constants, settings, skipped)
    proven = settings.proven and wanted < columns.draws
    if wanted >= columns.draws and (np.isfinite(wanted) or not _voided(findings, proven)):
        advice = 2 * int(wanted) if np.isfinite(wanted) else None
        findings = [
            *findings,
            Finding(Evidence.RECIPE_TOO_LONG, None, None, advice, {"draw": wanted}),
        ]
    settles = not _voided(findings, proven)
    cut = int(wanted) if settles else 0
    means, kept = _means(columns, run, findings, cut, skipped), columns.draws - cut

    chains = (
        int(run.rates.independent_chains)
        if run and not _voided(findings, False)
        else columns.chains
    )
    if "beta" in settings.known:
        beta = Rate(*[settings.known["beta"].value] * 3)
    elif run is not None:
        stationary = (means.curve.parts(kept)[0] / run.scalars.sd_upper**2)[np.isfinite(means.rmse)]
        beta = replace(
            beta, upper=max(beta.upper, theorem.rayleigh_limit(stationary, kept, chains))
        )
    worst = theorem.worst_case(
        means.curve,
        run.scalars if run else None,
        constants,
        settings,
        beta.upper,
        chains,
        skipped + cut,
        kept,
    )
    if settles and beta.upper < 1:
        means = _with_theorem(means, worst, beta.upper, kept, proven)
    return Assessment(
        **vars(means),
        n0=skipped + cut if settles or settings.n0 is not None else None,
        beta=beta,
        worst_case=np.where(np.isfinite(means.rmse), worst, means.rmse),
        settings=settings,
        skipped=skipped,
        run=run,
    )


def withheld(moments: Moments, curve: ErrorCurve, kept: int, findings: list[Finding]) -> Means:
    """Evaluate the curve, but for the bounds that the findings void."""
    if any(finding.voids_run for finding in findings):
        rmse = np.where(np.isnan(moments.mean), np.nan, np.inf)
    else:
        rmse = np.where(curve.floor > GROSS_ERROR, np.inf, curve.rmse(kept))
        rmse[[f.column or 0 for f in findings if f.evidence is Evidence.TAIL]] = np.inf
        rmse[np.isnan(moments.mean) | ~(curve.scale > 0)] = np.nan
    return Means(moments.mean, moments.sd, rmse, curve, findings)


def _wanted_cut(
    run: Run | None, constants: Constants | None, settings: Settings, skipped: int
) -> float:
    if settings.n0 is not None:
        return 0
    if constants is not None:
        return theorem.recipe(constants, settings) - skipped
    return 0 if run is None else run.cut.draw


def _voided(findings: list[Finding], proven: bool) -> bool:
    needless = NEEDLESS_FOR_PROOF if proven else ()
    return any(f.voids_run and f.evidence.status not in needless for f in findings)


def _means(
    columns: Columns, run: Run | None, findings: list[Finding], cut: int, skipped: int
) -> Means:
    moments = run.scalars if run and cut == run.cut.draw else read_moments(columns, cut)
    findings = findings + verdict.missing_values(moments, columns.draws - cut, cut)
    if run is None:
        curve = ErrorCurve.blank(columns.chains, moments.sd)
    else:
        curve = ErrorCurve.of(run, run.scalars, run.cut.transients, moments.mean, cut)
        findings += verdict.heavy_tails(run.scalars)
    return withheld(moments, curve, columns.draws - cut, [f.shifted(skipped) for f in findings])


def _with_theorem(means: Means, worst: Array, beta: float, kept: int, proven: bool) -> Means:
    """Tighten estimates that allow for rates beyond `beta`; let a proof stand in for any."""
    rows = (means.rmse > worst) & (proven | np.isfinite(means.rmse))
    rows &= means.curve.floor <= GROSS_ERROR
    needless = NEEDLESS_FOR_PROOF if proven else ()
    return replace(
        means,
        rmse=np.where(rows, worst, means.rmse),
        curve=means.curve.through(rows, worst, beta, kept),
        findings=[finding for finding in means.findings if finding.evidence.status not in needless],
    )
