"""Take up a trace, once it is known to come from this model and these data."""

import json
import zlib
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import xarray as xr

from pymc_burnin.adapters.sampler import ACCEPTANCE
from pymc_burnin.estimation.columns import Array
from pymc_burnin.sampling.earlier import Earlier, read_earlier, refuse
from pymc_burnin.sampling.frontends import Frontend
from pymc_burnin.sampling.groups import Groups, count_draws, read_groups, statistic
from pymc_burnin.sampling.labels import labels_of
from pymc_burnin.sampling.settings import LOG_DENSITIES, Settings, read_settings
from pymc_burnin.search.matching import rows_of
from pymc_burnin.search.space import interpreted, is_random

# This many draws a chain are computed again. A quarter must agree: HamiltonianMC records the
# density of a rejected proposal, and a transform can lose digits.
COMPARED_DRAWS = 4
AGREEING = 0.25
# What rounding can do to a log density, which is a long sum that can cancel.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-8, 1e-4
# The posterior's attrs by which a later run knows the model, the variables that are stored only for
# its sake, and the `target_accept` (or 0) of a run that had to start again.
FINGERPRINT, HIDDEN, RETUNED = "burnin_fingerprint", "burnin_hidden", "burnin_retuned"


def take_up(resume: Any, frontend: Frontend) -> tuple[Settings, Earlier]:
    """Return the settings that continue a trace; what the caller left open, the trace decides."""
    given = {name: value for name, value in frontend.arguments.items() if name != "resume"}
    if resume is None:
        return read_settings(given), Earlier()
    earlier = read_earlier(resume, pm.modelcontext(given["model"]))
    groups = earlier.trace
    # A run that ended while tuning has nothing to keep, but its chains are on their way.
    tuned = count_draws(groups) > 0
    draws = groups["posterior" if tuned else "warmup_posterior"]
    if given.get("chains") not in (None, draws.sizes["chain"]):
        refuse(f"it has {draws.sizes['chain']} chains, and chains={given['chains']} was given")
    settings = read_settings(given | {"chains": draws.sizes["chain"]})
    model = settings.model
    shown = {*draws} - {*json.loads(draws.attrs.get(HIDDEN, "[]"))}
    stored = [rv.name for rv in model.unobserved_RVs if rv.name in shown]
    if tuned:
        draws = groups["posterior"] = frontend.complete(draws)
    _check_variables(draws, settings, given.get("var_names") is not None)
    _check_data(groups, model)
    past = frontend.to_sampler(draws) if tuned else draws
    if tuned:
        _check_values(groups, past, settings)
        # What an earlier run recorded of itself will not hold for the longer one.
        stale = {name for name in draws.attrs if name.startswith("burnin_")} - {RETUNED}
        draws.attrs = {name: value for name, value in draws.attrs.items() if name not in stale}

    asked = settings.options["idata_kwargs"] or {}
    held: dict[str, Any] = {n: list(groups.pop(n)) for n in LOG_DENSITIES if n in groups}
    if "unconstrained_posterior" in groups or not {*draws} <= {*model.named_vars}:
        held["include_transformed"] = True
    options: dict[str, Any] = {"idata_kwargs": held | asked}
    if given.get("var_names") is None and stored != settings.names:
        options["var_names"] = stored
    # What an earlier run had to mend stays mended, though the call that began it is repeated.
    if (
        tuned
        and "tuning_steps" in draws.attrs
        and (RETUNED in draws.attrs or not given.get("tune"))
    ):
        options["tune"] = max(int(draws.attrs["tuning_steps"]), given.get("tune") or 0)
    if given.get("nuts_sampler") is None and draws.attrs.get("inference_library") == "pymc":
        options["nuts_sampler"] = "pymc"
    accept, rates = float(draws.attrs.get(RETUNED, 0)), statistic(groups, *ACCEPTANCE)
    left_open = given.get("step") is None and "target_accept" not in settings.nuts
    if rates is not None and left_open and not accept:
        accept = float(np.clip(np.nanmean(rates), 0.8, 0.999))
    # The same seed as before must not repeat the same random numbers.
    rng = np.random.default_rng([int(settings.rng.integers(2**63)), _checksum(past, model)])
    settings = replace(settings, past=past, resumed=tuned, target_accept=accept, rng=rng)
    return settings.with_options(**options), earlier if tuned else replace(earlier, trace={})


def fingerprint(groups: Groups, frontend: Frontend, settings: Settings) -> dict[str, Any]:
    """Return an attr by which `take_up` knows the model, if the sampler records no density."""
    if _recorded_density(groups) is not None or not count_draws(groups):
        return {}
    last = frontend.to_sampler(groups["posterior"].isel(chain=[0], draw=[-1]))
    density = settings.points.log_density(settings.points.last(last))
    return {} if density is None else {FINGERPRINT: [_checksum(last, settings.model), *density]}


def _check_variables(draws: xr.Dataset, settings: Settings, chosen: bool) -> None:
    model = settings.model
    needed = [rv.name for rv in model.free_RVs] + (settings.names if chosen else [])
    if missing := [name for name in dict.fromkeys(needed) if name not in draws]:
        refuse(f"it lacks {missing}. It is from another model, or var_names left them out")
    known = {var.name for var in (*model.unobserved_RVs, *model.value_vars)}
    if unknown := [name for name in draws if name not in known]:
        refuse(f"it has draws of {unknown}, which this model does not have")
    for point in settings.points.last(draws):  # This checks the shapes.
        if unusable := [name for name, value in point.items() if not np.isfinite(value).all()]:
            refuse(f"a chain's last draw of {unusable} is missing, or outside this model's range")
    for dim, labels in labels_of(model, draws).items():
        # Other labels, such as dates, can come back from a file in another form.
        plain = all(isinstance(label, str | Real) for label in labels)
        if plain and not draws.indexes[dim].equals(labels):
            refuse(f"its labels of '{dim}' are not this model's")


def _check_data(groups: Groups, model: Any) -> None:
    ours = read_groups(pm.to_inference_data(posterior_predictive={}, model=model))
    for kind in ("observed_data", "constant_data"):
        theirs, own = groups.get(kind, xr.Dataset()), ours.get(kind, xr.Dataset())
        if kind == "observed_data" and theirs and {*theirs} != {*own}:
            refuse(f"it was fitted to {[*theirs]}, and this model observes {[*own]}")
        for name in {*theirs} & {*own}:
            if not np.array_equal(theirs[name], own[name], equal_nan=True):
                refuse(f"it was fitted to other data: the values of '{name}' differ")


def _check_values(groups: Groups, past: xr.Dataset, settings: Settings) -> None:
    """Only the numbers show a changed prior, or data that the model holds as a plain array."""
    at = np.unique(np.linspace(0, past.sizes["draw"] - 1, COMPARED_DRAWS).astype(int))
    some, model = past.isel(draw=at), settings.model
    points = settings.points.unconstrained(some)
    types = {pytensor.config.floatX, *(some[rv.name].dtype.name for rv in model.free_RVs)}
    compare = partial(_compare, rounding=SINGLE_ROUNDING if "float32" in types else DOUBLE_ROUNDING)
    if (ours := settings.points.log_density(points)) is not None:
        ours = ours.reshape(-1, at.size)
        if not np.isfinite(ours[:, -1]).all():
            refuse("this model gives its last draws no density")
        recorded, mark = _recorded_density(groups), past.attrs.get(FINGERPRINT)
        if recorded is not None and recorded.shape == (past.sizes["chain"], past.sizes["draw"]):
            # NumPyro records the negative.
            compare("the log density", np.abs(recorded[:, at]), np.abs(ours).ravel())
        elif mark is not None and mark[0] == _checksum(past, model):
            compare("the log density", mark[1], ours[0, -1:])
    held = [var for var in model.deterministics if var.name in past]
    for var, graph in zip(held, model.replace_rvs_by_values(held), strict=True):
        if not is_random(graph):
            compute = interpreted(model.value_vars, [graph])
            values = np.array([compute(*point.values())[0] for point in points])
            compare(f"'{var.name}'", rows_of(model, some, var.name).values, values)


def _compare(what: str, stored: Any, rows: Array, *, rounding: float) -> None:
    if np.size(stored) == rows.size:
        close = np.isclose(np.reshape(stored, rows.shape), rows, rounding, rounding, equal_nan=True)
        if close.reshape(len(rows), -1).all(axis=1).mean() >= AGREEING:
            return
    refuse(f"at its draws, {what} differs in this model, so the priors or data have changed")


def _recorded_density(groups: Groups) -> Any:
    recorded = statistic(groups, "lp", "logp", "model_logp")
    # A compound step records zeros unless NUTS moves last.
    usable = recorded is not None and recorded[..., -1].all() and np.isfinite(recorded).all()
    return recorded[..., -1] if usable else None


def _checksum(draws: xr.Dataset, model: Any) -> int:
    """Identify the first chain's last draw."""
    last = [np.ravel(draws[rv.name].values[0, -1]) for rv in model.free_RVs]
    return zlib.crc32(np.concatenate(last, dtype=float).tobytes())
