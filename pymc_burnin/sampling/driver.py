"""Sample until the error bound meets a target."""

import json
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from pymc.stats.convergence import log_warnings, run_convergence_checks

from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import BurninWarning, Status
from pymc_burnin.report.targets import Target
from pymc_burnin.report.trim import trim
from pymc_burnin.sampling.groups import set_burnin_aside
from pymc_burnin.sampling.nutpie_chains import NutpieChains
from pymc_burnin.sampling.run import Limits, Run, Stop
from pymc_burnin.sampling.settings import Settings, read_settings
from pymc_burnin.sampling.wording import explain_stop


def sample(
    draws: int = 500,
    *,
    target: Target,
    max_draws: int | None = None,
    max_time: float | None = None,
    **kwargs: Any,
) -> Any:
    """Tune, then extend the same chains until every error bound meets the target.

    Parameters
    ----------
    draws : int
        Draws a chain before the first check, and so the fewest that are made.
    target : float or dict
        The largest acceptable ``rmse_bound``: a number in posterior standard deviations, for
        every variable, or a dict from variable name to an error in that variable's units.
    max_draws : int, optional
        The most draws a chain, burn-in included. By default 100,000, or as many as fit in 2 GiB.
    max_time : float, optional
        The most seconds to spend tuning and sampling, once the model is compiled.
    **kwargs
        Arguments of ``pm.sample``, apart from ``trace`` and ``return_inferencedata``.

    Returns
    -------
    DataTree or InferenceData
        What ``pm.sample`` returns, with the burn-in moved to ``burnin_posterior`` and
        ``burnin_sample_stats``. Its attrs, and those of ``posterior``, hold ``burnin_n0``,
        ``burnin_target``, ``burnin_target_met`` (1 or 0), ``burnin_status`` and
        ``burnin_stopped_by``.

    Warns
    -----
    BurninWarning
        If a limit, Ctrl-C or a problem that more draws will not cure ends the run short of the
        target. Every chain is still returned, at equal length.

    See Also
    --------
    plan : Estimate the draws needed, without making them.
    """
    settings = read_settings(kwargs)
    run = Run(settings, target, Limits(draws, max_draws, max_time))
    meets = partial(_meets, target)
    check, stop = run.finish(meets)
    found = check.found
    met = stop is Stop.TARGET or (found is not None and meets(check.result, found))
    n0 = (found.n0 or 0) if found is not None else 0

    result = set_burnin_aside(check.result, n0)
    record = {
        "burnin_n0": n0,
        "burnin_target": _storable(target),
        "burnin_target_met": int(met),  # netCDF has no booleans.
        "burnin_status": str(Status.TOO_SHORT if found is None else found.status),
        "burnin_stopped_by": str(stop),
    }
    result.attrs = {**result.attrs, **record}
    result["posterior"].attrs.update(record)
    if check.draws:
        _finish_as_pymc(result, settings, checks=not isinstance(run.chains, NutpieChains))
    if stop is not Stop.TARGET or (found is not None and found.problems):
        warnings.warn(explain_stop(check, stop, target), BurninWarning, stacklevel=2)
    return result


def _meets(target: Target, result: Any, found: Diagnosis) -> bool:
    if found.shortfall(target) > 1:
        return False
    # The caller will diagnose the trimmed draws, which can give a slightly different bound.
    return not found.n0 or examine(trim(result, n0=found.n0)).shortfall(target) <= 1


def _storable(target: Target) -> float | str:
    if isinstance(target, Mapping):
        return json.dumps({name: np.asarray(error).tolist() for name, error in target.items()})
    return float(target)


def _finish_as_pymc(result: Any, settings: Settings, *, checks: bool) -> None:
    """Add the log densities asked for, and log PyMC's own warnings, from the kept draws."""
    options = settings.options
    for group in ("log_likelihood", "log_prior"):
        if names := (options["idata_kwargs"] or {}).get(group):
            compute = getattr(pm.stats, f"compute_{group}")
            chosen = None if names is True else names
            compute(result, var_names=chosen, model=settings.model, progressbar=False)
    if checks and options["compute_convergence_checks"] and not options["quiet"]:
        log_warnings(run_convergence_checks(result, settings.model))
