"""From a group of draws to a `Trace`: the selected numbers, and what the sampler says of them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import sampler
from pymc_burnin.adapters.files import MAX_LOADED_BYTES
from pymc_burnin.adapters.groups import family, read_groups, with_sample_dims
from pymc_burnin.adapters.padding import without_padding
from pymc_burnin.adapters.slabs import SAMPLE_DIMS
from pymc_burnin.adapters.trace import Coords, Trace, VarNames
from pymc_burnin.estimation.assess import SamplerRecord

TUNING_NOTE = (
    "These draws were made while the sampler was being tuned, so the bounds are only indicative. "
    "A short transient here is no reason to tune less."
)


def read_trace(
    data: Any,
    var_names: VarNames = None,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
) -> Trace:
    """Select draws as ArviZ does, and keep those that are numbers."""
    groups = read_groups(data, group)
    whole = with_sample_dims(groups.draws)
    markov = sampler.is_markov(groups.stats, groups.origin)
    stats = _matching(groups.stats, whole) if markov else xr.Dataset()
    if coords is not None:
        whole, stats = _at_coords(whole, stats, coords)
    draws, notes = _numeric(_named(whole, var_names, filter_vars))
    if draws.nbytes <= MAX_LOADED_BYTES and not any(v.chunks for v in draws.variables.values()):
        draws = draws.compute()
    # Variables that are not selected still tell padding from a missing value.
    if unpadded := without_padding(whole):
        draws, stats = draws.isel(unpadded), stats.isel(unpadded, missing_dims="ignore")
        notes.append(
            f"Some chains end early: the first {draws.sizes['draw']:,} draws of "
            f"{draws.sizes['chain']} of the {whole.sizes['chain']} chains are used."
        )
    adapting = sampler.adapting_draws(stats)
    if family(group) == "warmup" or adapting == draws.sizes["draw"]:
        adapting, notes = 0, [*notes, TUNING_NOTE]
    hidden = sampler.log_density(stats)
    diverging, ensemble = sampler.flag(stats, "diverging"), sampler.is_ensemble(groups.origin)
    record = SamplerRecord(markov, diverging, adapting, len(hidden), ensemble)
    return Trace(draws, hidden, record, notes)


def _matching(stats: xr.Dataset, draws: xr.Dataset) -> xr.Dataset:
    """Return the statistics of exactly these draws, which may have been thinned or cut."""
    if not stats.data_vars or "draw" not in {*stats.dims, *stats.indexes}:
        return xr.Dataset()
    stats = with_sample_dims(stats)
    for dim in SAMPLE_DIMS:
        own, wanted = stats.get_index(dim), draws.get_index(dim)
        if own.is_unique and not own.equals(wanted) and wanted.isin(own).all():
            stats = stats.isel({dim: own.get_indexer(wanted)})
    return stats if all(stats.sizes[d] == draws.sizes[d] for d in SAMPLE_DIMS) else xr.Dataset()


def _named(draws: xr.Dataset, var_names: VarNames, filter_vars: Any) -> xr.Dataset:
    if var_names is None and filter_vars is None:
        return draws
    # Only here, since arviz-base 0.8 loads Matplotlib.
    from arviz_base.utils import _var_names

    try:
        names = _var_names(var_names, draws, filter_vars)
    except re.error as error:
        raise ValueError(f"var_names={var_names!r} is no regular expression: {error}.") from error
    if names is None:
        return draws
    if len(names) == 0:
        raise ValueError(f"var_names={var_names!r} selects none of {list(draws.data_vars)}.")
    return draws[list(dict.fromkeys(names))]


def _at_coords(draws: xr.Dataset, stats: xr.Dataset, coords: Any) -> tuple[xr.Dataset, xr.Dataset]:
    if not isinstance(coords, Mapping):
        raise TypeError(f"coords must be a dict from dimension to labels, got {coords!r}.")
    if unknown := [dim for dim in coords if dim not in draws.dims and dim not in draws.coords]:
        raise KeyError(f"coords names {unknown}, but the dimensions are {list(draws.dims)}.")
    # Positions stand in for missing labels, so that rows keep their names and `trim` can follow.
    unlabelled = [dim for dim in (*SAMPLE_DIMS, *coords) if dim not in draws.coords]
    draws = draws.assign_coords({dim: np.arange(draws.sizes[dim]) for dim in unlabelled})
    wanted = {
        dim: [labels] if dim in SAMPLE_DIMS and np.isscalar(labels) else labels
        for dim, labels in coords.items()
    }
    try:
        selected = draws.sel(wanted)
    except (KeyError, IndexError) as error:
        raise KeyError(f"coords={dict(coords)!r} names a label that is not there.") from error
    if stats.data_vars:
        stats = stats.assign_coords({dim: draws[dim].values for dim in SAMPLE_DIMS})
        stats = stats.sel({dim: wanted[dim] for dim in SAMPLE_DIMS if dim in wanted})
    return selected, stats


def _numeric(draws: xr.Dataset) -> tuple[xr.Dataset, list[str]]:
    if any(draws.sizes.get(dim) == 0 for dim in SAMPLE_DIMS):
        raise ValueError("There are no draws to analyse.")
    others = [
        name
        for name, variable in draws.data_vars.variables.items()
        if variable.dtype.kind not in "biuf"
        or variable.size == 0
        or not set(SAMPLE_DIMS) <= set(variable.dims)
    ]
    if len(others) == len(draws.data_vars):
        raise ValueError(f"None of the variables {others} holds a real number for each draw.")
    names = ", ".join(f"'{name}'" for name in others)
    notes = [f"Left out, as they do not hold a real number for each draw: {names}."]
    return (draws.drop_vars(others), notes) if others else (draws, [])
