"""Draws in bare arrays, whose axes are known only by their order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import Variable
from pymc_burnin.adapters.neighbours import looks_swapped

UNNAMED = "x"  # as ArviZ calls a bare array
_ADVICE = (
    "Which axis is which? Order them as (chain, draw, ...), "
    "or name them with xarray.DataArray(values, dims=...)."
)


def from_arrays(data: Mapping[Any, Any]) -> xr.Dataset:
    if "chain" in data or "draw" in data:
        raise ValueError("'chain' and 'draw' name axes; as columns, pass them in a DataFrame.")
    variables = {str(name): _as_variable(str(name), values) for name, values in data.items()}
    shapes = {name: (v.sizes.get("chain", 1), v.sizes.get("draw")) for name, v in variables.items()}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"The variables differ in their numbers of (chains, draws): {shapes}.")
    draws = xr.Dataset(variables)
    if looks_swapped(draws[[n for n, v in variables.items() if isinstance(v, xr.Variable)]]):
        chains, length = shapes.popitem()[1]
        raise ValueError(
            f"As {chains} chains of {length} draws, each chain would depend on the one before it, "
            f"more than each draw does. emcee's get_chain() gives (step, walker, ...). {_ADVICE}"
        )
    return draws


def is_ragged(values: Any) -> bool:
    """Tell whether this is a list of chains of different lengths."""
    chains = isinstance(values, list | tuple) and all(hasattr(v, "__len__") for v in values)
    return chains and len({len(chain) for chain in values}) > 1


def _as_variable(name: str, values: Any) -> xr.DataArray | Variable:
    if isinstance(values, xr.DataArray):
        return values
    if is_ragged(values):
        chains = [np.asarray(chain, dtype=float) for chain in values]
        values = np.full((len(chains), max(map(len, chains)), *chains[0].shape[1:]), np.nan)
        for padded, chain in zip(values, chains, strict=True):
            padded[: len(chain)] = chain
    if not hasattr(values, "dask"):
        values = np.asanyarray(values)
    if values.ndim == 0:
        raise ValueError(f"{name!r} is a single value, not an array of draws.")
    if values.ndim == 1:
        values = values[None]
    if values.shape[0] > values.shape[1] > 0:
        raise ValueError(
            f"{name!r} has shape {values.shape}, which would be {values.shape[0]} chains of "
            f"{values.shape[1]} draws. {_ADVICE}"
        )
    others = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
    return xr.Variable(["chain", "draw", *others], values)
