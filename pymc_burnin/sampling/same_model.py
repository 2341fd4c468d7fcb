"""Whether a trace comes from this model and these data."""

import zlib
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import xarray as xr

from pymc_burnin.estimation.columns import Array
from pymc_burnin.sampling.earlier import refuse
from pymc_burnin.sampling.frontends import Frontend
from pymc_burnin.sampling.groups import Groups, count_draws, read_groups, statistic
from pymc_burnin.sampling.labels import labels_of
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.search.matching import rows_of
from pymc_burnin.search.space import interpreted, is_random

# This many draws a chain are computed again. A quarter must agree: HamiltonianMC records the
# density of a rejected proposal, and a transform can lose digits.
COMPARED_DRAWS = 4
AGREEING = 0.25
# What rounding can do to a log density, which is a long sum that can cancel.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-8, 1e-4
FINGERPRINT = "burnin_fingerprint"


def fingerprint(groups: Groups, frontend: Frontend, settings: Settings) -> dict[str, Any]:
    """Return an attr by which `check_values` knows the model, if the sampler records no density."""
    if _recorded_density(groups) is not None or not count_draws(groups):
        return {}
    last = frontend.to_sampler(groups["posterior"].isel(chain=[0], draw=[-1]))
    density = settings.points.log_density(settings.points.last(last))
    return {} if density is None else {FINGERPRINT: [checksum(last, settings.model), *density]}


def check_variables(draws: xr.Dataset, settings: Settings) -> None:
    model = settings.model
    needed = [rv.name for rv in model.free_RVs] + (settings.options["var_names"] or [])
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


def check_data(groups: Groups, model: Any) -> None:
    ours = read_groups(pm.to_inference_data(posterior_predictive={}, model=model))
    for kind in ("observed_data", "constant_data"):
        # With extend_inferencedata=True, PyMC stores the data that it predicted for in their place.
        predicted = "posterior_predictive" in groups
        hint = f". If predicting replaced its {kind}, delete that group" if predicted else ""
        theirs, own = groups.get(kind, xr.Dataset()), ours.get(kind, xr.Dataset())
        if kind == "observed_data" and theirs and {*theirs} != {*own}:
            refuse(f"it was fitted to {[*theirs]}, and this model observes {[*own]}")
        for name in {*theirs} & {*own}:
            if not np.array_equal(theirs[name], own[name], equal_nan=True):
                refuse(f"it was fitted to other data: the values of '{name}' differ{hint}")


def check_values(groups: Groups, past: xr.Dataset, settings: Settings) -> None:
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
        elif mark is not None and mark[0] == checksum(past, model):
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


def checksum(draws: xr.Dataset, model: Any) -> int:
    """Identify the first chain's last draw."""
    last = [np.ravel(draws[rv.name].values[0, -1]) for rv in model.free_RVs]
    return zlib.crc32(np.concatenate(last, dtype=float).tobytes())
