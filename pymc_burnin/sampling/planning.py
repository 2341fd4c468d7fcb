"""Plan a run from a short pilot."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import BurninWarning, NoAnswerError
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.goal import Goal
from pymc_burnin.sampling.run import Run

# The bound is the largest of many estimates, and the next run tunes differently. With dozens of
# scalars, one run in forty then needs this many times the draws that a pilot calls for.
MARGIN = 2.75
# However loose the target, a run has to be long enough for a bound. The pilot was, and so is a
# run of this many relaxation times.
ENOUGH_RELAXATIONS = 100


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
    initvals : dict or None
        Where to start the chains, if the pilot had to move to a heavier mode.
    pilot : Diagnosis
        The diagnosis of the pilot run.
    """

    draws: int
    n0: int
    tune: int
    chains: int
    seconds: float
    pilot: Diagnosis = field(repr=False, compare=False)
    initvals: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        start = "" if self.initvals is None else ', initvals=plan.initvals, init="adapt_diag"'
        return (
            f"Run pm.sample(draws={self.draws}, tune={self.tune}, chains={self.chains}{start}) and "
            f"discard the first {self.n0} draws. Expect about {math.ceil(self.seconds):,} s."
        )


def plan(
    draws: int = 500,
    *,
    target: Target,
    target_vars: str | Sequence[str] | None = None,
    quantiles: Sequence[float] | None = None,
    max_draws: int | None = None,
    max_time: float | None = None,
    search: bool = True,
    model: Any = None,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **kwargs: Any,
) -> Plan:
    """Estimate the burn-in, draws and time that a target needs, from a pilot run.

    Parameters
    ----------
    draws : int
        Draws a chain in the pilot. It is extended if that is too few for a bound.
    target, target_vars, quantiles
        The accuracy wanted, as in `sample`.
    max_draws, max_time : optional
        Limits on the pilot, as in `sample`.
    search : bool, default True
        Search the model for modes that the pilot has missed.
    model, tune, chains, cores, random_seed, progressbar, **kwargs
        Arguments of ``pm.sample``: those that the planned run will have.

    Returns
    -------
    Plan

    Raises
    ------
    NoAnswerError
        If the pilot supports no bound. The message names the cause.
    """
    if unknown := sorted(kwargs.keys() & {"resume", "checkpoint", "retune"}):
        raise TypeError(f"plan does not take {unknown}. For a trace, use pb.draws_needed.")
    goal = Goal(target, target_vars, quantiles, draws, max_draws, max_time)
    kwargs |= {"model": model, "tune": tune, "chains": chains, "cores": cores}
    kwargs |= {"random_seed": random_seed, "progressbar": progressbar}
    run = Run(goal, kwargs, search=search)
    with run.guard:
        run.finish(lambda check: check.needed is not None)
    found, needed = run.last.found, run.last.needed
    if found is None or needed is None:
        if run.guard.failures:
            raise run.guard.failures[0]
        raise NoAnswerError(f"No plan: the pilot run supports no error bound. {run.explain()}")
    if run.notes:
        warnings.warn(" ".join(run.notes), BurninWarning, stacklevel=2)
    least = min(found.draws, run.last.n0 + ENOUGH_RELAXATIONS * found.relaxation_time)
    total, tuned, past = math.ceil(MARGIN * max(needed, least)), run.chains.tune, run.settings.past
    initvals = {str(name): values.values[0, -1] for name, values in (past or {}).items()}
    seconds = run.pace.seconds_for(tuned, total)
    return Plan(total, found.n0 or 0, tuned, found.chains, seconds, found, initvals or None)
