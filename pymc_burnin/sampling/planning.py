"""Plan a run from a short pilot."""

import math
from dataclasses import dataclass, field
from typing import Any

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import NoAnswerError
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.run import Limits, Run, Stop
from pymc_burnin.sampling.settings import read_settings
from pymc_burnin.sampling.stopping import FRESH_MARGIN, total_needed
from pymc_burnin.sampling.wording import explain_stop


@dataclass(frozen=True)
class Plan:
    """The run that a pilot says will meet a target.

    Attributes
    ----------
    draws : int
        Draws a chain to ask of ``pm.sample``, burn-in included.
    n0 : int
        How many of them to discard.
    tune, chains : int
        The pilot's settings, for which the plan holds.
    seconds : float
        The expected time to tune and sample, without compiling.
    pilot : Diagnosis
        The diagnosis of the pilot run.
    """

    draws: int
    n0: int
    tune: int
    chains: int
    seconds: float
    pilot: Diagnosis = field(repr=False, compare=False)

    def __str__(self) -> str:
        return (
            f"Run pm.sample(draws={self.draws}, tune={self.tune}, chains={self.chains}) and "
            f"discard the first {self.n0} draws. Expect about {math.ceil(self.seconds):,} s."
        )


def plan(
    draws: int = 500,
    *,
    target: Target,
    max_draws: int | None = None,
    max_time: float | None = None,
    **kwargs: Any,
) -> Plan:
    """Estimate the burn-in, draws and time that a target needs, from a pilot run.

    Parameters
    ----------
    draws : int
        Draws a chain in the pilot. It is extended if that is too few for a bound.
    target : float or dict
        The largest acceptable ``rmse_bound``, as in `sample`.
    max_draws, max_time : optional
        Limits on the pilot, as in `sample`.
    **kwargs
        Arguments of ``pm.sample``: those that the planned run will have.

    Returns
    -------
    Plan

    Raises
    ------
    NoAnswerError
        If the pilot supports no bound. The message names the cause.
    """
    settings = read_settings(kwargs)
    run = Run(settings, target, Limits(draws, max_draws, max_time))
    check, stop = run.finish(lambda _, found: total_needed(found, target) is not None)
    found = check.found
    if found is None or (needed := total_needed(found, target)) is None:
        if stop is Stop.INTERRUPT:
            raise KeyboardInterrupt
        cause = (
            "The pilot ended while tuning." if found is None else explain_stop(check, stop, target)
        )
        raise NoAnswerError(f"No plan: the pilot run supports no error bound. {cause}")
    total = math.ceil(FRESH_MARGIN * needed)
    chains = run.chains
    return Plan(total, found.n0 or 0, chains.tune, settings.chains, run.seconds_for(total), found)
