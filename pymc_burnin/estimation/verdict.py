"""Findings from the survey, the sampler's record, the length of the run and the supplied rates."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation import checks
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.constants import Settings
from pymc_burnin.estimation.errors import Errors
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.measure import Measured, Rate
from pymc_burnin.estimation.survey import Survey

# A supplied rate is contradicted if the trace's lower limit is this many times slower.
CONTRADICTION = 1.5
# An error above half an sd is that of four independent draws: the trace has not shown the law.
# In a wide trace, up to this share of the columns may have so wide a bound by chance.
MAX_RELATIVE_MSE = 0.25
CHANCE_SHARE = 0.01


@dataclass(frozen=True)
class SamplerRecord:
    """What the sampler says of its own run."""

    markov: bool = True
    diverging: Array | None = None  # (chain, draw)
    adapting: int = 0  # leading draws made while the kernel was still being tuned
    unreported: int = 0  # trailing columns, such as the log density, that are only monitored
    ensemble: bool = False  # the chains are walkers that propose from each other


def unmeasurable(found: Survey, draws: int, record: SamplerRecord) -> list[Finding]:
    """Return the reason, if any, why the trace can show no rate at all."""
    if not record.markov:
        return [Finding(Evidence.NOT_MARKOV)]
    if draws < checks.MIN_DRAWS:
        figures = {"kept": float(draws), "needed": checks.MIN_DRAWS}
        return [Finding(Evidence.FEW_DRAWS, None, None, checks.FIRST_ADVICE, figures)]
    present = np.flatnonzero(found.first_missing < 0)
    if present.size and not np.isfinite(found.scale).any():
        return [Finding(Evidence.ALL_CONSTANT, int(present[0]))]
    return []


def missing(found: Survey, draws: int) -> list[Finding]:
    columns = np.flatnonzero(found.first_missing >= 0).tolist()
    places = (divmod(int(found.first_missing[column]), draws) for column in columns)
    return [
        Finding(Evidence.MISSING, column, chain, figures={"draw": draw})
        for column, (chain, draw) in zip(columns, places, strict=True)
    ]


def frozen(found: Survey) -> list[Finding]:
    """Name each frozen chain once, with the column that it has held for longest."""
    findings = []
    for chain in np.unique(found.frozen_chain[found.frozen_chain >= 0]).tolist():
        column = int(np.where(found.frozen_chain == chain, found.frozen_since, np.inf).argmin())
        since = {"draw": float(found.frozen_since[column])}
        findings.append(Finding(Evidence.HELD, column, chain, figures=since))
    return findings


def heavy_tails(errors: Errors) -> list[Finding]:
    return [
        Finding(Evidence.TAIL, column, figures={"shape": float(errors.tail_shape[column])})
        for column in np.flatnonzero(errors.tail_shape).tolist()
    ]


def unresolved(errors: Errors, measured: Measured) -> list[Finding]:
    """Check for columns whose spectrum leaves room for a mode as slow as the run."""
    if np.mean(errors.stationary > MAX_RELATIVE_MSE) <= CHANCE_SHARE:
        return []
    advice = checks.ADVICE_FACTOR * measured.slowest.shape[1]
    return [Finding(Evidence.UNRESOLVED, int(errors.stationary.argmax()), None, advice)]


def divergences(record: SamplerRecord, measured: Measured, skipped: int) -> list[Finding]:
    if record.diverging is None:
        return []
    diverging = record.diverging[:, skipped + measured.cut :]
    finding = checks.divergences(
        diverging, measured.slowest[:, measured.cut :], measured.decay.time
    )
    return [finding] if finding else []


def mixing(
    measured: Measured, decay: Rate, column: int | None, settings: Settings
) -> list[Finding]:
    """Hold a rate, seen in `column`, against any supplied rate and the length of the run."""
    for name in ("beta", "alpha", "Lambda"):
        if name in settings.known:
            supplied = settings.known[name].value
            seen = decay.lower if name == "Lambda" else max(decay.lower, measured.beta.lower)
            if CONTRADICTION * (1 - seen) < 1 - max(supplied, 0):
                figures = {"supplied": supplied, "seen": seen}
                return [Finding(Evidence.SLOWER_THAN_SUPPLIED, column, figures=figures)]
    if measured.findings:
        return []  # a run that has not settled looks short as well
    known = settings.known["beta"].value if "beta" in settings.known else 1.0
    time, upper = (1 / (1 - min(rate, known)) for rate in (decay.value, decay.upper))
    draws, chains = measured.slowest.shape[1], measured.independent_chains
    short = checks.too_short(time, upper, chains, draws, measured.cut, column)
    return [short] if short else []
