"""Chains that stopped early, which samplers and xarray fill up with NaN."""

from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.estimation.columns import Array

# A coordinate along the chains: the label of the first draw that each has not written. Integers
# need it, since what is unwritten in them reads as 0.
WRITTEN = "draws_written"


def without_padding(draws: xr.Dataset) -> dict[str, Any]:
    """Index the draws that all started chains have; empty if no chain ends in padding."""
    if WRITTEN in draws.coords:
        lengths = (draws["draw"].values < draws[WRITTEN].values.reshape(-1, 1)).sum(axis=1)
        if not lengths.any():
            raise ValueError("No chain has written any of these draws yet.")
    else:
        lengths = unpadded_lengths(draws)
    if (lengths == draws.sizes["draw"]).all():
        return {}
    started = np.flatnonzero(lengths)
    chains = slice(None) if started.size == lengths.size else started
    return {"chain": chains, "draw": slice(int(lengths[started].min()))}


def unpadded_lengths(draws: xr.Dataset) -> Array:
    """Padding is NaN in every scalar that can hold one. Any other NaN is a missing value."""
    whole = np.full(draws.sizes["chain"], draws.sizes["draw"])
    floats = [
        variable
        for variable in draws.data_vars.variables.values()
        if variable.dtype.kind == "f" and variable.size and set(SAMPLE_DIMS) <= set(variable.dims)
    ]
    lengths = np.zeros(draws.sizes["chain"], dtype=int)
    for variable in floats:
        # The last draw of one scalar usually settles it, which spares a trace on disk a whole pass.
        first = {dim: 0 for dim in variable.dims if dim not in SAMPLE_DIMS}
        if not np.isnan(variable.isel(first | {"draw": -1}).values).any():
            return whole
        present = ~np.isnan(variable.isel(first).transpose(*SAMPLE_DIMS).values)
        reached = np.logical_or.accumulate(present[:, ::-1], axis=1).sum(axis=1)
        lengths = np.maximum(lengths, reached)
        if lengths.min() == draws.sizes["draw"]:
            return whole
    short = np.flatnonzero(lengths < whole)
    ends = (
        variable.isel(chain=chain, draw=[lengths[chain], draws.sizes["draw"] - 1])
        for variable in floats
        for chain in short
    )
    return lengths if lengths.any() and all(np.isnan(e.values).all() for e in ends) else whole
