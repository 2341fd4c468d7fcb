"""The estimator from end to end. Every summary, plot, monitor and driver goes through `assess`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from pymc_burnin import theory
from pymc_burnin.estimation import checks
from pymc_burnin.estimation.bounds import ErrorCurve, recipe_n0, recipe_theorem, restarted_theorem
from pymc_burnin.estimation.columns import Array, Columns, columns_from, concatenate
from pymc_burnin.estimation.constants import Constants, Settings, find_constants
from pymc_burnin.estimation.errors import Errors, column_errors, moments_only
from pymc_burnin.estimation.findings import Evidence, Finding, Status
from pymc_burnin.estimation.measure import NO_GAP, Measured, Rate, measure
from pymc_burnin.estimation.survey import Survey, survey

# A supplied rate is contradicted if the trace's lower limit is this many times slower.
CONTRADICTION = 1.5
# Where every constant is known, these findings only say that the trace could not have told them.
OVERRULED_BY_PROOF = frozenset(
    {Status.TOO_SHORT, Status.NOT_SETTLED, Status.CHAINS_DISAGREE, Status.HEAVY_TAIL}
)


@dataclass(frozen=True)
class SamplerRecord:
    """What the sampler says of its own run."""

    markov: bool = True
    diverging: Array | None = None  # (chain, draw)
    adapting: int = 0  # leading draws made while the kernel was still being tuned
    unreported: int = 0  # trailing columns, such as the log density, that are only monitored


@dataclass(frozen=True)
class Assessment:
    """Arrays have one value for each column. Bounds are inf or nan where there is none."""

    n0: int | None
    skipped: int  # draws before an imposed cut; `measured` counts from there
    beta: Rate
    findings: list[Finding]
    proven: bool
    errors: Errors
    own_n0: Array
    loadings: Array  # correlation of the slowest mode with each column, or a function of it
    curve: ErrorCurve
    rmse: Array
    worst_case: Array
    measured: Measured | None
    constants: Callable[[], Constants]  # lazy, since the default recipe does without them

    def own_gap(self) -> Array:
        """Return the gap that each column shows on its own; nan where it shows none."""
        gap = np.minimum(1 / self.errors.time, 1 - self.errors.alternation)
        return np.where((self.errors.scale > 0) & (self.measured is not None), gap, np.nan)


def assess(columns: Columns, settings: Settings, record: SamplerRecord) -> Assessment:
    """Find the burn-in, the rates and each column's bounds, or the reasons why there are none."""
    skip, draws = max(settings.n0 or 0, record.adapting), columns.draws
    if settings.n0 is not None:
        settings = replace(settings, n0=skip)
    columns = columns_from(columns, skip)
    found = concatenate(columns.map(survey))
    findings = _unusable(columns, found, record)
    measured = (
        None
        if findings or (found.first_missing >= 0).all()
        else measure(columns, found, found.distinct())
    )
    findings += _missing(found, columns.draws) + _frozen(found)
    beta = measured.beta if measured else NO_GAP
    if measured:
        findings += measured.findings + _mixing(measured, measured.decay, settings, columns)
    if any(finding.evidence.status == Status.FROZEN for finding in findings):
        beta = NO_GAP
    constants = cache(partial(find_constants, measured, beta.value, settings, skip))

    n0 = _burn_in(measured, settings, constants, skip)
    if settings.n0 is None and settings.recipe != "observed" and n0 >= draws:
        advice = None if np.isinf(n0) else 2 * int(n0)
        findings.append(Finding(Evidence.RECIPE_TOO_LONG, None, None, advice, {"n0": n0}))
    proven = _proven(settings, columns.size - record.unreported) and n0 < draws
    cut = skip if (_standing(findings, proven) or n0 >= draws) else int(n0)
    errors = _errors(columns, measured, cut - skip)
    findings += tail_findings(errors)
    if measured and not _standing(findings, proven=False):
        # A wide trace is screened, so its columns get a last word on the slowest rate.
        column = int(errors.time_lower.argmax())
        own = Rate.of_times(*[errors.time_lower[column]] * 2, errors.time[column])
        if own.value > measured.decay.value:
            findings += _mixing(replace(measured, slowest_column=column), own, settings, columns)
            beta = beta.at_least(own)
    findings = [finding.shifted(skip) for finding in findings]
    findings += _divergences(record, measured, skip)

    decay_time = measured.own.time if measured else np.zeros(columns.size)
    settled = columns.draws - (measured.cut if measured else 0)
    curve = ErrorCurve.of(errors, columns.chains, settled, draws - cut, decay_time)
    rmse = withhold(curve.rmse(draws - cut), errors, findings)
    if "beta" in settings.known:
        beta = Rate(*[settings.known["beta"].value] * 3)
    worst = _worst_case(errors, measured, settings, constants, beta, columns.chains, draws, cut)
    if proven:
        findings = [f for f in findings if f.evidence.status not in OVERRULED_BY_PROOF]
        rmse = withhold(np.where(np.isinf(rmse), worst, rmse), errors, findings)
    answered = settings.n0 is not None or not _standing(findings, proven)
    return Assessment(
        n0=cut if answered else None,
        skipped=skip,
        beta=beta,
        findings=[
            f for f in findings if f.voids_run or (f.column or 0) < columns.size - record.unreported
        ],
        proven=proven and not any(finding.voids_run for finding in findings),
        errors=errors,
        own_n0=(measured.own.n0 + skip * (measured.own.n0 > 0))
        if measured
        else np.zeros(columns.size, int),
        loadings=_loadings(errors, measured),
        curve=curve,
        rmse=rmse,
        worst_case=np.maximum(worst, rmse),
        measured=measured,
        constants=constants,
    )


def withhold(bound: Array, errors: Errors, findings: list[Finding]) -> Array:
    """Replace the bounds that the findings void by inf, and those with nothing to bound by nan."""
    if any(finding.voids_run for finding in findings):
        return np.where(errors.missing, np.nan, np.inf)
    bound = np.where(errors.missing | (errors.sd == 0), np.nan, bound)
    bound[[f.column for f in findings if f.evidence is Evidence.TAIL]] = np.inf
    return bound


def _standing(findings: list[Finding], proven: bool) -> bool:
    """Tell whether a finding leaves the run without a burn-in."""
    harmless = {Status.DIVERGENCES} | (OVERRULED_BY_PROOF if proven else set())
    return any(f.voids_run and f.evidence.status not in harmless for f in findings)


def _unusable(columns: Columns, found: Survey, record: SamplerRecord) -> list[Finding]:
    if not record.markov:
        return [Finding(Evidence.NOT_MARKOV)]
    if columns.draws < checks.MIN_DRAWS:
        figures = {"kept": columns.draws, "needed": checks.MIN_DRAWS}
        return [Finding(Evidence.FEW_DRAWS, None, None, checks.FIRST_ADVICE, figures)]
    if np.isfinite(found.scale).any():
        return []
    usable = np.flatnonzero(found.first_missing < 0)
    return [Finding(Evidence.ALL_CONSTANT, int(usable[0]))] if usable.size else []


def _missing(found: Survey, draws: int) -> list[Finding]:
    columns = np.flatnonzero(found.first_missing >= 0).tolist()
    places = (divmod(int(found.first_missing[column]), draws) for column in columns)
    return [
        Finding(Evidence.MISSING, column, chain, figures={"draw": draw})
        for column, (chain, draw) in zip(columns, places, strict=True)
    ]


def _frozen(found: Survey) -> list[Finding]:
    """Name each frozen chain once, with the column that it has held for longest."""
    findings = []
    for chain in np.unique(found.frozen_chain[found.frozen_chain >= 0]).tolist():
        column = int(np.where(found.frozen_chain == chain, found.frozen_since, np.inf).argmin())
        since = {"draw": float(found.frozen_since[column])}
        findings.append(Finding(Evidence.HELD, column, chain, figures=since))
    return findings


def tail_findings(errors: Errors) -> list[Finding]:
    return [
        Finding(Evidence.TAIL, column, figures={"shape": float(errors.tail_shape[column])})
        for column in np.flatnonzero(errors.tail_shape).tolist()
    ]


def _divergences(record: SamplerRecord, measured: Measured | None, skip: int) -> list[Finding]:
    if record.diverging is None or measured is None:
        return []
    diverging, slowest = (
        record.diverging[:, skip + measured.cut :],
        measured.slowest[:, measured.cut :],
    )
    finding = checks.divergences(diverging, slowest, 1 / (1 - measured.decay.value))
    return [finding] if finding else []


def _mixing(measured: Measured, decay: Rate, settings: Settings, columns: Columns) -> list[Finding]:
    """Hold the slowest rate against the length of the run, and against any supplied rate."""
    column = measured.slowest_column
    time, upper = 1 / (1 - decay.value), 1 / (1 - decay.upper)
    for name in ("beta", "alpha", "Lambda"):
        if name not in settings.known:
            continue
        supplied = settings.known[name].value
        seen = max(decay.lower, measured.beta.lower if name != "Lambda" else -1)
        if CONTRADICTION * (1 - seen) < 1 - max(supplied, 0):
            figures = {"supplied": supplied, "seen": seen}
            return [Finding(Evidence.SLOWER_THAN_SUPPLIED, column, figures=figures)]
        if name == "beta":
            time, upper = (min(t, 1 / (1 - supplied)) for t in (time, upper))
    chains = measured.independent_chains
    short = checks.too_short(time, upper, chains, columns.draws, measured.cut, column)
    return [short] if short and not measured.findings else []


def _burn_in(
    measured: Measured | None, settings: Settings, constants: Callable[[], Constants], skip: int
) -> float:
    if settings.n0 is not None:
        return settings.n0
    if settings.recipe != "observed":
        return recipe_n0(constants(), settings)
    if measured and measured.last and "beta" in settings.known:
        more = theory.burn_in(settings.known["beta"].value, np.log(measured.last.displacement))
        return skip + max(
            measured.cut,
            min(measured.last.entry + more, (measured.slowest.shape[1] + measured.cut) // 2),
        )
    return skip + (measured.cut if measured else 0)


def _proven(settings: Settings, reported: int) -> bool:
    needed = {"distance", "alpha", "M"} if settings.recipe == "l2" else {"distance", "beta"}
    norms = settings.norm is not None and bool(np.isfinite(settings.norm[:reported]).all())
    return norms and settings.recipe != "observed" and needed <= settings.known.keys()


def _errors(columns: Columns, measured: Measured | None, n0: int) -> Errors:
    if measured is None:
        return concatenate(columns.map(partial(moments_only, n0=n0)))
    return concatenate(columns.map(partial(column_errors, context=measured.context, n0=n0)))


def _worst_case(
    errors: Errors,
    measured: Measured | None,
    settings: Settings,
    constants: Callable[[], Constants],
    beta: Rate,
    chains: int,
    draws: int,
    n0: int,
) -> Array:
    """Apply the theorem to all of each column, at the upper limit of the rate."""
    chains = int(measured.independent_chains) if measured else chains
    sd = norm = errors.scale
    if settings.recipe == "lp":
        norm = sd * np.maximum(errors.kurtosis, 1) ** 0.25
    if settings.norm is not None:
        sd, norm = (np.where(np.isnan(settings.norm), size, settings.norm) for size in (sd, norm))
    if settings.recipe == "observed":
        of_variance, of_norm = restarted_theorem(draws - n0, beta.upper, chains), 0.0
    else:
        of_variance, of_norm = recipe_theorem(
            draws - n0, n0, constants(), settings, beta.upper, chains
        )
    if np.isinf(of_variance + of_norm):
        return np.full(len(sd), np.inf)
    worst: Array = np.hypot(sd * np.sqrt(of_variance), norm * np.sqrt(of_norm))
    return worst


def _loadings(errors: Errors, measured: Measured | None) -> Array:
    loadings: Array = np.abs(errors.loading).astype(float)
    if measured:
        np.maximum.at(loadings, list(measured.loadings), list(measured.loadings.values()))
    return loadings
