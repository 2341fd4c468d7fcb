"""The estimator's answer: the cut that the settings ask for, and each column's bounds after it."""

from dataclasses import dataclass, replace

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation.bounds.constants import find_constants
from pymc_burnin.estimation.bounds.curve import ErrorCurve
from pymc_burnin.estimation.checks import verdict
from pymc_burnin.estimation.checks.divergences import GROSS_ERROR
from pymc_burnin.estimation.checks.run import Run
from pymc_burnin.estimation.columns import Array, Columns
from pymc_burnin.estimation.findings import Evidence, Finding, Status, voided
from pymc_burnin.estimation.functions.moments import Moments
from pymc_burnin.estimation.readings import read_moments
from pymc_burnin.estimation.risks import FAR, LIMIT_RISK
from pymc_burnin.estimation.settings import Settings
from pymc_burnin.estimation.spectrum.rates import NO_GAP, Rate
from pymc_burnin.theory.proof import Theorem, rate_for, restarted_mse

# Where every constant is known, these only say that the trace could not have told them.
NEEDLESS = (Status.TOO_SHORT, Status.NOT_SETTLED, Status.CHAINS_DISAGREE, Status.HEAVY_TAIL)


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
    beta, theorem = NO_GAP if run is None or cycles else run.rates.beta, None
    if settings.recipe != "observed":
        constants = find_constants(columns, run, beta.value, settings, skipped)
        theorem = Theorem(constants, settings.p if settings.recipe == "lp" else None)
    wanted = _wanted_cut(run, theorem, settings, skipped)
    proven = settings.proven and wanted < columns.draws
    standing = [f for f in findings if not (proven and f.evidence.status in NEEDLESS)]
    if wanted >= columns.draws and (np.isfinite(wanted) or not voided(standing)):
        advice = 2 * int(wanted) if np.isfinite(wanted) else None
        too_long = Finding(Evidence.RECIPE_TOO_LONG, None, None, advice, {"draw": wanted})
        findings = standing = [*findings, too_long]
    cut = 0 if voided(standing) else int(wanted)
    means, kept = _means(columns, run, findings, cut, skipped), columns.draws - cut

    chains = columns.chains if not run or voided(findings) else int(run.rates.independent_chains)
    if "beta" in settings.known:
        beta = Rate(*[settings.known["beta"].value] * 3)
    elif run is not None:
        beta = replace(beta, upper=max(beta.upper, _rayleigh_limit(run, means, chains, kept)))
    if theorem is None:
        multiples = restarted_mse(kept, chains, beta.upper), 0.0
    else:
        multiples = theorem.mse(kept, skipped + cut, chains, beta.upper)
    worst = _worst_case(run, means.curve, settings, multiples, kept)
    if not voided(standing) and beta.upper < 1:
        means = _with_theorem(means, worst, beta.upper, kept, proven)
    n0 = None if voided(standing) and settings.n0 is None else skipped + cut
    worst = np.where(np.isfinite(means.rmse), worst, means.rmse)
    estimates = means.mean, means.sd, means.rmse, means.curve, means.findings
    return Assessment(*estimates, n0, beta, worst, settings, skipped, run)


def withheld(moments: Moments, curve: ErrorCurve, kept: int, findings: list[Finding]) -> Means:
    """Evaluate the curve, but for the bounds that the findings void."""
    if voided(findings):
        rmse = np.where(np.isnan(moments.mean), np.nan, np.inf)
    else:
        rmse = np.where(curve.floor > GROSS_ERROR, np.inf, curve.rmse(kept))
        rmse[[f.column or 0 for f in findings if f.evidence is Evidence.TAIL]] = np.inf
        rmse[np.isnan(moments.mean) | ~(curve.scale > 0)] = np.nan
    return Means(moments.mean, moments.sd, rmse, curve, findings)


def _wanted_cut(
    run: Run | None, theorem: Theorem | None, settings: Settings, skipped: int
) -> float:
    if settings.n0 is None and theorem is not None:
        return theorem.burn_in() - skipped
    if settings.n0 is not None or run is None:
        return 0
    entry = max((transient.entry for transient in run.cut.transients), default=0)
    # A far start is FAR sds out where it arrives, and a known rate tells how long that lasts.
    more = (
        theory.burn_in(float(settings.known["beta"]), np.log(FAR))
        if "beta" in settings.known
        else 0
    )
    return max(run.cut.draw, entry and entry + int(more))


def _rayleigh_limit(run: Run, means: Means, chains: int, kept: int) -> float:
    """Return the rate that the columns' stationary errors call for; one in twenty may be chance.

    No function's error exceeds that of a pure mode at rate beta, so the upper limit of beta must
    allow for theirs.
    """
    mse = np.sort((means.curve.parts(kept)[0] / run.scalars.sd_upper**2)[np.isfinite(means.rmse)])
    return rate_for(chains * mse[: mse.size - int(LIMIT_RISK * mse.size)].max(initial=0), kept)


def _worst_case(
    run: Run | None, curve: ErrorCurve, settings: Settings, multiples: tuple[float, float], n: int
) -> Array:
    """Scale the theorem's `multiples` of the variance and of the squared norm to each column."""
    sd = norm = curve.scale * run.scalars.sd_upper if run else curve.scale
    if run and settings.recipe == "lp":
        # The fourth norm bounds those below it, and the theorem needs none above it.
        norm = sd * np.maximum(run.scalars.kurtosis, 1) ** 0.25
    if settings.norm is not None:
        sd, norm = (np.where(np.isnan(settings.norm), size, settings.norm) for size in (sd, norm))
    # A known start distance covers the transient; an estimated one owes the bias that was seen.
    seen = curve.floor**2 if "distance" in settings.known else curve.parts(n)[1]
    with np.errstate(invalid="ignore"):  # a constant under an infinite bound
        return np.asarray(np.hypot(sd * np.sqrt(multiples[0] + seen), norm * np.sqrt(multiples[1])))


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
    findings = [f for f in means.findings if not (proven and f.evidence.status in NEEDLESS)]
    curve = means.curve.through(rows, worst, beta, kept) if rows.any() else means.curve
    return Means(means.mean, means.sd, np.where(rows, worst, means.rmse), curve, findings)
