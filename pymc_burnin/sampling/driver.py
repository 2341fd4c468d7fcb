"""Sample until the error bound meets a target."""

import warnings
from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

import pymc as pm
from pymc.stats.convergence import log_warnings, run_convergence_checks

from pymc_burnin.report.problems import BurninWarning, Status
from pymc_burnin.report.recorded import MISSED_MODE, MISSED_MODE_REMEDY
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.checks import Check, Stop
from pymc_burnin.sampling.goal import Goal
from pymc_burnin.sampling.groups import Groups, as_result, read_groups
from pymc_burnin.sampling.nutpie_chains import NutpieChains
from pymc_burnin.sampling.run import Run
from pymc_burnin.sampling.same_model import fingerprint
from pymc_burnin.sampling.settings import LOG_DENSITIES


def sample(
    draws: int = 500,
    *,
    target: Target,
    target_vars: str | Sequence[str] | None = None,
    quantiles: Sequence[float] | None = None,
    max_draws: int | None = None,
    max_time: float | None = None,
    resume: Any = None,
    checkpoint: str | PathLike[str] | None = None,
    search: bool = True,
    retune: bool = True,
    model: Any = None,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **kwargs: Any,
) -> Any:
    """Tune, then extend the chains until every error bound meets the target.

    Parameters
    ----------
    draws : int
        Draws a chain before the first check, and so the fewest that are made.
    target : float or dict
        The largest acceptable ``rmse_bound``: a number in posterior standard deviations, for
        every variable, or a dict from variable name to an error in that variable's units.
    target_vars : str or list of str, optional
        Hold only these variables to the target. The others are still stored and checked.
    quantiles : list of float, optional
        Probabilities, such as ``[0.025, 0.975]``, whose quantiles must meet the target too.
    max_draws : int, optional
        The most draws a chain, burn-in included. By default 100,000, or as many as fit in 2 GiB.
    max_time : float, optional
        The most seconds to spend tuning and sampling, once the model is compiled.
    resume : trace or path, optional
        A result of ``pm.sample`` or `sample` for this model and data. Its draws are kept, and its
        chains are extended from their last states.
    checkpoint : path, optional
        A netCDF file that is replaced whole as the run grows, and that ``resume`` takes.
    search : bool, default True
        Search the model, as soon as the chains have settled, for modes that the chains have missed.
    retune : bool, default True
        On divergences or poor tuning, tune again and count the draws so far as burn-in.
    model : pymc.Model or bambi.Model, optional
        By default, that of the enclosing ``with`` block.
    tune, chains, cores, random_seed, progressbar, **kwargs
        Arguments of ``pm.sample``, apart from ``trace`` and ``return_inferencedata``; for a Bambi
        model, those of its ``fit``.

    Returns
    -------
    DataTree
        What ``pm.sample`` returns, with the burn-in moved to ``burnin_posterior`` and
        ``burnin_sample_stats``. Its attrs, and those of ``posterior``, hold ``burnin_n0``,
        ``burnin_target``, ``burnin_target_met`` (1 or 0), ``burnin_status`` and
        ``burnin_stopped_by``.

    Warns
    -----
    BurninWarning
        If a limit, Ctrl-C, an error or a problem that more draws will not cure ends the run short
        of the target; the draws so far are still returned. Also if the run started again.

    See Also
    --------
    plan : Estimate the draws needed, without making them.
    """
    goal = Goal(target, target_vars, quantiles, draws, max_draws, max_time)
    kwargs |= {"model": model, "tune": tune, "chains": chains, "cores": cores, "resume": resume}
    kwargs |= {"random_seed": random_seed, "progressbar": progressbar}
    run = Run(goal, kwargs, search=search, retune=retune, checkpoint=checkpoint)
    with run.guard:
        run.finish(partial(_meets, run))
        result = _hand_over(run)
    for failure in run.guard.failures:
        if isinstance(failure, SystemExit):  # A scheduler's signal, say. The checkpoint is written.
            raise failure
    found = run.last.found
    if run.stop is not Stop.TARGET or run.notes or (found is not None and found.problems):
        warnings.warn(run.explain(), BurninWarning, stacklevel=2)
    return result


def _meets(run: Run, check: Check) -> bool:
    goal = run.goal
    if check.shortfall > 1:
        return False
    if not check.n0:
        return True
    # The caller will diagnose the kept draws, which can give a slightly different bound.
    return goal.shortfall(goal.examine(check.kept, run.settings)) <= 1


def _hand_over(run: Run) -> Any:
    """Make the result and the last checkpoint. Any step that can be done without may fail."""
    check, found = run.last, run.last.found
    status = Status.TOO_SHORT if found is None else found.status
    met, added = run.stop is Stop.TARGET, {}
    with run.guard.attempt():
        met = met or _meets(run, check)
        if check.draws:
            added = _finish_as_pymc(run, check.kept)
    # netCDF has no booleans.
    record = {"target_met": int(met), "status": str(status), "stopped_by": str(run.stop)}
    groups, attrs = run.assemble(check, check.n0, **record)
    for name, group in added.items():
        groups[name] = groups[name].assign(group) if name in groups else group
    # A later diagnosis may not be given the model, and could not see this in the draws.
    for mode in found.missed if found else ():
        groups["posterior"].attrs |= {MISSED_MODE: mode.evidence, MISSED_MODE_REMEDY: mode.remedy}
    with run.guard.attempt():
        groups["posterior"].attrs |= fingerprint(groups, run.frontend, run.settings)
    if run.checkpoint:
        run.checkpoint.write(lambda: (groups, attrs))
    return as_result(run.settings.asked_for(groups), attrs)


def _finish_as_pymc(run: Run, kept: Groups) -> Groups:
    """Log PyMC's own warnings, and return what is computed from the kept draws."""
    model, options = run.settings.model, run.settings.options
    added = run.frontend.extras(kept)
    for group in LOG_DENSITIES:
        if names := (options["idata_kwargs"] or {}).get(group):
            result = as_result({"posterior": run.frontend.to_sampler(kept["posterior"])})
            chosen = None if names is True else names
            compute = getattr(pm.stats, f"compute_{group}")
            compute(result, var_names=chosen, model=model, progressbar=False)
            added[group] = read_groups(result)[group]
    # PyMC makes these checks for its own samplers only.
    wanted = options["compute_convergence_checks"] and not isinstance(run.chains, NutpieChains)
    if wanted and not options["quiet"] and run.stop is not Stop.INTERRUPT:
        log_warnings(run_convergence_checks(as_result(kept), model))
    return added
