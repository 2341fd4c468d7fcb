"""Read a trace as points of a model, and refuse one that the model did not make."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.records import ModelMismatchError
from pymc_burnin.search.space import Shapes

SAMPLE_DIMS = ("chain", "draw")
# More draws than this would describe their region no better, and each costs a gradient.
MAX_DRAWS = 600
# A stored log density may differ from the model's by this share of its sd, for single precision.
LOGP_TOLERANCE = 0.02

SAME_MODEL = (
    "Pass the model as it was when it was sampled. If pm.set_data has changed it since, set the "
    "fitted data again."
)


def mismatch(cause: str, remedy: str = SAME_MODEL) -> ModelMismatchError:
    return ModelMismatchError(f"The model does not match the trace: {cause}. {remedy}")


def check_model(model: Any) -> None:
    if type(model).__module__.partition(".")[0] == "bambi":
        raise TypeError(
            "A Bambi model cannot be searched from the trace of its fit, which shifts the "
            "intercept and drops the offsets. Leave model= out, or sample with "
            "pb.sample(model=bambi_model), which searches as it samples."
        )
    if not isinstance(model, pm.Model):
        raise TypeError(f"model must be a pymc.Model, got {type(model).__name__}.")
    if not model.free_RVs:
        raise mismatch("it has no free variables")


def thin(draws: xr.Dataset) -> xr.Dataset:
    """Keep at most `MAX_DRAWS` draws, evenly spaced in each chain."""
    length = draws.sizes["draw"]
    count = min(length, max(MAX_DRAWS // draws.sizes["chain"], 2))
    return draws.isel(draw=np.linspace(0, length - 1, count).round().astype(int))


def rows_of(model: Any, draws: xr.Dataset, name: str) -> xr.DataArray:
    """Return a variable as (chain, draw, ...), with its own dimensions in the model's order."""
    dims = model.named_vars_to_dims.get(name, ())
    known = dims if set(dims) <= set(draws[name].dims) else ()
    return draws[name].transpose(*SAMPLE_DIMS, *known, ...)


def free_values(model: Any, draws: xr.Dataset, shapes: Shapes) -> list[Array]:
    """Return each free variable with a row for each draw, chain after chain."""
    if missing := [rv.name for rv in model.free_RVs if rv.name not in draws]:
        raise mismatch(
            f"its free variables {missing[:5]} are not in the draws",
            "Pass the model that was sampled, and a trace that holds all its free variables.",
        )
    values = []
    for rv in model.free_RVs:
        rows, shape = rows_of(model, draws, rv.name).values, tuple(map(int, shapes[rv.name]))
        if rows.shape[2:] != shape:
            raise mismatch(
                f"'{rv.name}' has shape {shape} in the model and {rows.shape[2:]} in the draws"
            )
        values.append(rows.reshape(rows.shape[0] * rows.shape[1], *shape))
    return values


def stored_logp(draws: xr.Dataset, stats: xr.Dataset | None) -> Array | None:
    """Return the log density that NUTS stored with each draw, if NUTS alone made them."""
    if stats is None or "diverging" not in stats or {"accept", "nstep_in", "p_jump"} & set(stats):
        return None
    for name in ("lp", "logp"):
        if name in stats and set(stats[name].dims) == set(SAMPLE_DIMS):
            stored = stats[name].reindex({dim: draws[dim].values for dim in SAMPLE_DIMS})
            values: Array = stored.transpose(*SAMPLE_DIMS).values.ravel()
            return values if np.isfinite(values).all() and np.ptp(values) > 0 else None
    return None


def check_logp(logp: Array, stored: Array) -> None:
    """Compare up to a constant, and up to the sign: some samplers store the potential energy."""
    gap = min(np.std(logp - stored), np.std(logp + stored))
    if gap > LOGP_TOLERANCE * stored.std() + 1e-6 * np.abs(stored).max():
        raise mismatch(
            f"its log density at the draws differs from the one that the sampler stored, by "
            f"{np.abs(logp - stored).mean():.3g} on average, so its data or its priors are others"
        )
