"""The groups of a sampler's result, whether a DataTree or an InferenceData."""

from typing import Any

import xarray as xr

from pymc_burnin.report.trim import trim

# The groups whose draws are the posterior's.
DRAWN = ("posterior", "sample_stats", "unconstrained_posterior")


def read_group(result: Any, name: str) -> xr.Dataset:
    group: xr.Dataset | xr.DataTree = result[name]
    return group.to_dataset() if isinstance(group, xr.DataTree) else group


def set_burnin_aside(result: Any, n0: int) -> Any:
    """Trim ``n0`` draws, and keep them in ``burnin_posterior`` and its like."""
    if "posterior" not in result:  # Stopped while tuning.
        result["posterior"] = read_group(result, "warmup_posterior").isel(draw=slice(0))
    trimmed = trim(result, n0=n0) if n0 else result
    for name in DRAWN:
        if name in result:
            trimmed[f"burnin_{name}"] = read_group(result, name).isel(draw=slice(n0))
    return trimmed
