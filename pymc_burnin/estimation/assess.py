"""The estimator from end to end. Every summary, plot, monitor and driver goes through `assess`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pymc_burnin.estimation import recipes, verdict
from pymc_burnin.estimation.bounds import ErrorCurve, withhold
from pymc_burnin.estimation.columns import Array, Columns, columns_from, concatenate
from pymc_burnin.estimation.constants import Settings, find_constants
from pymc_burnin.estimation.errors import Errors, column_errors, moments_only
from pymc_burnin.estimation.findings import Evidence, Finding, Status
from pymc_burnin.estimation.measure import NO_GAP, Measured, Rate, measure
from pymc_burnin.estimation.survey import survey
from pymc_burnin.estimation.verdict import SamplerRecord

__all__ = ["Assessment", "SamplerRecord", "assess"]

# Where every constant is known, these only say that the trace could not have told them.
OVERRULED_BY_PROOF = (
    Status.TOO_SHORT,
    Status.NOT_SETTLED,
    Status.CHAINS_DISAGREE,
    Status.HEAVY_TAIL,
)


@dataclass(frozen=True)
class Assessment:
    """Arrays have one value for each column. Bounds are inf or nan where there is none."""

    n0: int | None
    skipped: int  # draws before an imposed cut or the end of tuning; `measured` counts from there
    beta: Rate
    findings: list[Finding]
    proven: bool
    errors: Errors
    curve: ErrorCurve
    rmse: Array
    worst_case: Array
    measured: Measured | None
    constants: recipes.LazyConstants  # the default recipe does without them

    @property
    def own_n0(self) -> Array:
        """The burn-in that each column needs on its own."""
        own = self.measured.own.n0 if self.measured else np.zeros(len(self.rmse), dtype=int)
        return np.where(own > 0, own + self.skipped, 0)

    @property
    def loadings(self) -> Array:
        """The correlation of the slowest mode with each column, or with a function of it."""
        loadings: Array = np.abs(self.errors.loading).astype(float)
        if self.measured:
            monitored = self.measured.loadings
            np.maximum.at(loadings, list(monitored), list(monitored.values()))
        return loadings

    def own_gap(self) -> Array:
        """Return the gap that each column shows on its own; nan where it shows none."""
        gap = np.minimum(1 / self.errors.time, 1 - self.errors.alternation)
        return np.where((self.errors.scale > 0) & (self.measured is not None), gap, np.nan)


def assess(whole: Columns, settings: Settings, record: SamplerRecord) -> Assessment:
    """Find the burn-in, the rates and each column's bounds, or the reasons why there are none."""
    skipped, reported = max(settings.n0 or 0, record.adapting), whole.size - record.unreported
    columns = columns_from(whole, skipped)
    measured, beta, findings = _measure(columns, settings, record, skipped)
    constants = partial(find_constants, measured, beta.value, settings, skipped)

    wanted = recipes.burn_in(measured, settings, constants, skipped)
    proven = recipes.is_proven(settings, reported) and wanted < whole.draws
    if wanted >= whole.draws and (np.isfinite(wanted) or _settles(findings, proven)):
        advice = 2 * int(wanted - skipped) if np.isfinite(wanted) else None
        findings.append(Finding(Evidence.RECIPE_TOO_LONG, None, None, advice, {"n0": wanted}))
    n0 = int(wanted) if _settles(findings, proven) else skipped
    errors = _errors(columns, measured, n0 - skipped)
    findings += verdict.heavy_tails(errors)
    if measured and _settles(findings, proven=False):
        own, late = _last_word(measured, errors, settings)
        beta, findings = beta.at_least(own), findings + late
    findings = [f.shifted(skipped) for f in findings if f.voids_run or (f.column or 0) < reported]
    if "beta" in settings.known:
        beta = Rate(*[settings.known["beta"].value] * 3)

    kept = whole.draws - n0
    settled = columns.draws - (measured.cut if measured else 0)
    decay_time = measured.own.time if measured else np.zeros(whole.size)
    curve = ErrorCurve.of(errors, whole.chains, settled, kept, decay_time)
    rmse = withhold(curve.rmse(kept), errors, findings)
    chains = int(measured.independent_chains) if measured else whole.chains
    worst = recipes.worst_case(
        errors, settings, constants, beta.upper, chains=chains, n=kept, n0=n0
    )
    if proven and settings.norm is not None:
        curve = curve.overruled(np.isinf(rmse), settings.norm, beta.upper, worst, kept)
        findings = [f for f in findings if f.evidence.status not in OVERRULED_BY_PROOF]
        rmse = withhold(np.where(np.isinf(rmse), worst, rmse), errors, findings)
    return Assessment(
        n0=n0 if settings.n0 is not None or _settles(findings, proven) else None,
        skipped=skipped,
        beta=beta,
        findings=findings,
        proven=proven and not any(finding.voids_run for finding in findings),
        errors=errors,
        curve=curve,
        rmse=rmse,
        worst_case=np.maximum(worst, rmse),
        measured=measured,
        constants=constants,
    )


def _measure(
    columns: Columns, settings: Settings, record: SamplerRecord, skipped: int
) -> tuple[Measured | None, Rate, list[Finding]]:
    found = concatenate(columns.map(survey))
    findings, distinct = verdict.unmeasurable(found, columns.draws, record), found.distinct()
    measurable = distinct.any() and not findings
    findings += verdict.missing(found, columns.draws)
    if not measurable:
        return None, NO_GAP, findings
    measured = measure(columns, found, distinct, record.ensemble)
    if frozen := verdict.frozen(found):
        # A frozen chain also disagrees and mixes slowly; saying so adds nothing.
        return measured, NO_GAP, findings + frozen
    findings += measured.findings + verdict.divergences(record, measured, skipped)
    findings += verdict.mixing(measured, measured.decay, measured.slowest_column, settings)
    return measured, measured.beta, findings


def _last_word(
    measured: Measured, errors: Errors, settings: Settings
) -> tuple[Rate, list[Finding]]:
    """Check each column's own fit, since a wide trace was only screened for its slowest rate."""
    column = int(errors.time_lower.argmax())
    lower = errors.time_lower[column]
    own = Rate.of_times(lower, lower, errors.time[column])
    if own.value <= measured.decay.value:
        return measured.decay, verdict.unresolved(errors, measured)
    findings = verdict.mixing(measured, own, column, settings)
    return own, findings or verdict.unresolved(errors, measured)


def _settles(findings: list[Finding], proven: bool) -> bool:
    """Tell whether the run has a burn-in, in spite of these findings."""
    harmless = (Status.DIVERGENCES, *(OVERRULED_BY_PROOF if proven else ()))
    return all(not f.voids_run or f.evidence.status in harmless for f in findings)


def _errors(columns: Columns, measured: Measured | None, n0: int) -> Errors:
    if measured is None:
        return concatenate(columns.map(partial(moments_only, n0=n0)))
    return concatenate(columns.map(partial(column_errors, context=measured.context, n0=n0)))
