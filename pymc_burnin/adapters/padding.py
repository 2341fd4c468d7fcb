"""Chains that stopped early, which samplers and xarray fill up with NaN."""

from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters.slabs import SAMPLE_DIMS


def without_padding(draws: xr.Dataset) -> dict[str, Any]:
    """Index the draws that all started chains have; empty if no chain ends in padding.

    Padding is NaN in every scalar that can hold one. Any other NaN is a missing value.
    """
    floats = [
        variable
        for variable in draws.data_vars.variables.values()
        if variable.dtype.kind == "f" and variable.size and set(SAMPLE_DIMS) <= set(variable.dims)
    ]
    lengths = np.zeros(draws.sizes["chain"], dtype=int)
    for variable in floats:
        # One scalar usually settles it, which spares a trace on disk a whole pass.
        first = variable.isel({dim: 0 for dim in variable.dims if dim not in SAMPLE_DIMS})
        present = ~np.isnan(first.transpose(*SAMPLE_DIMS).values)
        reached = np.logical_or.accumulate(present[:, ::-1], axis=1).sum(axis=1)
        lengths = np.maximum(lengths, reached)
        if lengths.min() == draws.sizes["draw"]:
            return {}
    started, short = np.flatnonzero(lengths), np.flatnonzero(lengths < draws.sizes["draw"])
    ends = (
        variable.isel(chain=chain, draw=[lengths[chain], draws.sizes["draw"] - 1])
        for variable in floats
        for chain in short
    )
    if started.size == 0 or not all(np.isnan(end.values).all() for end in ends):
        return {}
    chains = slice(None) if started.size == lengths.size else started
    return {"chain": chains, "draw": slice(int(lengths[started].min()))}
