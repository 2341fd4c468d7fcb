"""Take up a trace: what the caller left open, the trace decides."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from pymc_burnin.adapters.sampler import ACCEPTANCE
from pymc_burnin.report.recorded import MODE_RECORD
from pymc_burnin.sampling import same_model
from pymc_burnin.sampling.earlier import Earlier, read_earlier, refuse
from pymc_burnin.sampling.frontends import Frontend
from pymc_burnin.sampling.groups import Groups, count_draws, drop_variables, statistic
from pymc_burnin.sampling.settings import LOG_DENSITIES, Settings, read_settings

# Attrs of the posterior: the variables that are stored only so that the run can go on, and the
# `target_accept` (or 0) of a run that had to start again.
HIDDEN, RETUNED = "burnin_hidden", "burnin_retuned"


def take_up(resume: Any, frontend: Frontend) -> tuple[Settings, Earlier]:
    """Return the settings that continue a trace, once it is known to come from this model."""
    given = {name: value for name, value in frontend.arguments.items() if name != "resume"}
    if resume is None:
        return read_settings(given), Earlier()
    earlier = read_earlier(resume, pm.modelcontext(given["model"]))
    groups = earlier.trace
    # A run that ended while tuning has nothing to keep, but its chains are on their way.
    tuned = count_draws(groups) > 0
    group = "posterior" if tuned else "warmup_posterior"
    draws = frontend.without_predictions(groups[group])
    if given.get("chains") not in (None, draws.sizes["chain"]):
        refuse(f"it has {draws.sizes['chain']} chains, and chains={given['chains']} was given")
    settings = read_settings(given | {"chains": draws.sizes["chain"]})
    options = _contents(groups, draws, settings)
    draws = groups[group] = frontend.complete(draws)
    same_model.check_variables(draws, settings)
    same_model.check_data(groups, settings.model)
    past = frontend.to_sampler(draws) if tuned else draws
    if tuned:
        same_model.check_values(groups, past, settings)
        # What else an earlier run recorded of itself will not hold for the longer one.
        stale = {name for name in draws.attrs if name.startswith("burnin_")}
        stale -= {RETUNED, *MODE_RECORD}
        draws.attrs = {name: value for name, value in draws.attrs.items() if name not in stale}
        settings = _tuned_as(groups, settings)
    if given.get("nuts_sampler") is None and draws.attrs.get("inference_library") == "pymc":
        options["nuts_sampler"] = "pymc"
    # The same seed as before must not repeat the same random numbers.
    seed = [int(settings.rng.integers(2**63)), same_model.checksum(past, settings.model)]
    settings = replace(settings, past=past, resumed=tuned, rng=np.random.default_rng(seed))
    settings = settings.with_options(**options)
    return settings, _stored(earlier if tuned else replace(earlier, trace={}), settings)


def _stored(earlier: Earlier, settings: Settings) -> Earlier:
    """Leave out the deterministics that ``var_names`` does, as they will get no new draws."""
    unasked = [*{var.name for var in settings.model.deterministics} - {*settings.names}]
    trace = drop_variables(earlier.trace, unasked, "posterior")
    burnin = drop_variables(earlier.burnin, unasked, "posterior")
    return replace(earlier, trace=trace, burnin=burnin)


def _contents(groups: Groups, draws: xr.Dataset, settings: Settings) -> dict[str, Any]:
    """Return the options that make what the trace holds, and take out what is computed again."""
    model = settings.model
    held: dict[str, Any] = {n: list(groups.pop(n)) for n in LOG_DENSITIES if n in groups}
    if "unconstrained_posterior" in groups or not {*draws} <= {*model.named_vars}:
        held["include_transformed"] = True
    options: dict[str, Any] = {"idata_kwargs": held | (settings.options["idata_kwargs"] or {})}
    hidden = groups.get("posterior", draws).attrs.get(HIDDEN, "[]")
    shown = {*draws} - {*json.loads(hidden)}
    names = [rv.name for rv in model.unobserved_RVs if rv.name in shown]
    if settings.options["var_names"] is None and names != settings.names:
        options["var_names"] = names
    return options


def _tuned_as(groups: Groups, settings: Settings) -> Settings:
    """What an earlier run had to mend stays mended, though the call that began it is repeated."""
    attrs, tune = groups["posterior"].attrs, settings.options["tune"]
    if "tuning_steps" in attrs and (RETUNED in attrs or not tune):
        tune = max(int(attrs["tuning_steps"]), tune or 0)
    accept, rates = float(attrs.get(RETUNED, 0)), statistic(groups, *ACCEPTANCE)
    left_open = settings.options["step"] is None and "target_accept" not in settings.nuts
    if rates is not None and left_open and not accept:
        accept = float(np.clip(np.nanmean(rates), 0.8, 0.999))
    return replace(settings, target_accept=accept).with_options(tune=tune)
