"""The wording of each finding: its subject, the evidence and the remedy."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pymc_burnin.adapters.trace import Trace
from pymc_burnin.estimation.findings import Evidence, Finding, Status

__all__ = ["BurninWarning", "NoAnswerError", "Problem", "Status", "describe", "sentences", "warn"]

# Problems spelled out in a message; `Diagnosis.problems` has them all.
MAX_LISTED = 3


class BurninWarning(UserWarning):
    """A trace cannot support some bound, or part of it was left out."""


class NoAnswerError(ValueError):
    """A trace cannot support the number that was asked for."""


@dataclass(frozen=True)
class Problem:
    """Why a bound is withheld.

    Attributes
    ----------
    status : Status
    variable : str or None
        The scalar that shows it best, named as in the summary; None if it concerns no one scalar.
    chain : label or None
        None if it concerns all chains.
    evidence, remedy : str
    draws_needed : int or None
        Draws in each chain, burn-in included, at which a bound can be expected.
    """

    status: Status
    variable: str | None
    chain: Any
    evidence: str
    remedy: str
    draws_needed: int | None = None

    def __str__(self) -> str:
        return f"{self.status[0].upper()}{self.status[1:]}: {self.evidence} {self.remedy}"


_LONGER = "Run at least {draws_needed:,} draws a chain"
_WORDING = {
    Evidence.NOT_MARKOV: (
        "these draws come from SMC or an approximation such as ADVI or Pathfinder, so their order "
        "tells nothing.",
        "Compare independent runs instead, or sample with pm.sample. If this is one group of a run "
        "of pm.sample, pass the whole trace and name it with group=.",
    ),
    Evidence.ALL_CONSTANT: (
        "{variable} and every other variable keep one value in all chains, or end on one.",
        "The sampler never moved: check the starting point and the proposal scale.",
    ),
    Evidence.HELD: (
        "{chain} holds {variable} at one value from draw {draw:,.0f} to its end.",
        "Tune for longer or reparameterise, and sample again; dropping the chain hides the cause.",
    ),
    Evidence.CYCLE: (
        "{variable} repeats every {period:.3g} draws without dying out, so there is no gap.",
        "Let the sampler sometimes stay put, or vary its step length.",
    ),
    Evidence.REPLAY: (
        "{chain} repeats its own draws of {variable} every {period:,.0f} draws, so later ones add "
        "nothing.",
        "If the chain was made in batches, give each batch a new seed. Otherwise let the sampler "
        "sometimes stay put, or vary its step length.",
    ),
    Evidence.LATE_ARRIVAL: (
        "{variable} is still on its way in {chain} after draw {draw:,.0f}.",
        _LONGER + ", or start closer to the posterior.",
    ),
    Evidence.ONE_VISIT: (
        "{chain} takes {variable} to another region once, from draw {start:,.0f} to {end:,.0f}, "
        "so the weight of that region is unknown.",
        _LONGER + ", or use a sampler that crosses between modes.",
    ),
    Evidence.OFFSET: (
        "the chains' means of {variable} are {apart:.2g} sd apart, with {chain} the farthest out.",
        "They have not crossed between their regions: reparameterise, or run far longer.",
    ),
    Evidence.SLOWER_THAN_SUPPLIED: (
        "the supplied rate is {supplied:.4g}, but {variable} shows a rate of at least {seen:.4g}.",
        "Check the constants, or leave them to be estimated.",
    ),
    Evidence.DIVERGENCES: (
        "{count:,.0f} of {total:,.0f} draws diverged or began a stall, most of them in {chain}. "
        "The sampler cannot enter part of the posterior, which may bias {variable} by {bias:.2g} "
        "sd. Scalars that may be off by half an sd get no bound.",
        "Reparameterise, or raise target_accept.",
    ),
    Evidence.FEW_DRAWS: (
        "{kept:,.0f} draws a chain cannot show a rate; that takes at least {needed:.0f}.",
        _LONGER + ".",
    ),
    Evidence.FEW_RELAXATIONS: (
        "{variable} takes about {time:,.0f} draws to relax (at most {time_upper:,.0f}), so a bound "
        "needs {needed:,.0f} settled draws a chain, and there are {kept:,.0f}.",
        _LONGER + ", or reparameterise.",
    ),
    Evidence.RECIPE_TOO_LONG: (
        "the recipe's burn-in of {draw:,.0f} draws leaves none.",
        'Run longer than that, or use recipe="observed" without a known distance.',
    ),
    Evidence.MISSING: (
        "{variable} is NaN or infinite in {chain}, first at draw {draw:,.0f}, and gets no bound.",
        "Check how it is computed, or leave it out with ignore=.",
    ),
    Evidence.UNDEFINED: (
        "{variable} is NaN or infinite for some draws, and gets no bound.",
        "Check how it is computed.",
    ),
    Evidence.TAIL: (
        "the tail of {variable} has a Pareto shape of about {shape:.2g}; from 0.5 there is no "
        "variance, and so no bound on a mean.",
        "Report quantiles or probabilities instead: see estimate_quantile.",
    ),
    Evidence.NEVER_VARIES: (
        "{variable} has one value in all kept draws, so they cannot show its error.",
        "If it is a rare event, run until it has occurred several times.",
    ),
    Evidence.FAR_QUANTILE: (
        "too few draws of {variable} lie beyond this quantile to bound it from that side.",
        "Run longer, or report a quantile nearer the median.",
    ),
}


def describe(
    findings: Sequence[Finding],
    trace: Trace,
    own_remedy: Callable[[Finding], str | None] = lambda _: None,
) -> list[Problem]:
    """Word the findings, the leading reason first, with the usual remedy for want of their own."""
    order, problems = list(Status), []
    chains = trace.dataset["chain"].values.tolist() if findings else []
    for finding in sorted(findings, key=lambda finding: order.index(finding.evidence.status)):
        variable = None if finding.column is None else trace.label(finding.column)
        chain = None if finding.chain is None else chains[finding.chain]
        words = {
            **finding.figures,
            "variable": "a combination of the variables" if variable is None else f"'{variable}'",
            "chain": "the chains' average" if chain is None else f"chain {chain}",
            "draws_needed": finding.draws_needed,
        }
        evidence, remedy = (text.format_map(words) for text in _WORDING[finding.evidence])
        status, remedy = finding.evidence.status, own_remedy(finding) or remedy
        problems.append(Problem(status, variable, chain, evidence, remedy, finding.draws_needed))
    return problems


def sentences(problems: Sequence[Problem]) -> list[str]:
    """Spell out the first few problems, and count the rest."""
    rest = len(problems) - MAX_LISTED
    return [*map(str, problems[:MAX_LISTED]), *([f"And {rest:,} more problems."] * (rest > 0))]


def warn(problems: Sequence[Problem], notes: Sequence[str], stacklevel: int) -> None:
    """Warn once of everything. `stacklevel` counts from the caller."""
    if problems or notes:
        message = "\n".join([*sentences(problems), *notes])
        warnings.warn(message, BurninWarning, stacklevel=stacklevel + 1)
