"""From a group of draws to a `Trace`: its numbers, and what the sampler says of them."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS, sampler
from pymc_burnin.adapters.files import MAX_LOADED_BYTES
from pymc_burnin.adapters.groups import NO_STATS, family, read_groups, with_sample_dims
from pymc_burnin.adapters.padding import without_padding
from pymc_burnin.adapters.rows import at_coords, checked
from pymc_burnin.adapters.slabs import on_dask
from pymc_burnin.adapters.trace import Coords, Trace, VarNames
from pymc_burnin.estimation.settings import SamplerRecord

TUNING_NOTE = (
    "These draws were made while the sampler was being tuned, so the bounds are only indicative. "
    "A short transient here is no reason to tune less."
)


def read_trace(
    data: Any, coords: Coords = None, group: str = "posterior", ignore: VarNames = None
) -> Trace:
    """Read the chains and draws that `coords` names, of every variable that is not ignored."""
    groups = read_groups(data, group)
    whole = with_sample_dims(groups.draws)
    markov = sampler.is_markov(groups.stats, groups.origin)
    stats = of_same_draws(groups.stats, whole) if markov else NO_STATS
    if samples := {dim: labels for dim, labels in checked(coords).items() if dim in SAMPLE_DIMS}:
        whole, stats = _at_samples(whole, stats, samples)
    ignored = _checked_names(whole, ignore)
    draws, left_out = _numeric(whole.drop_vars(ignored) if ignored else whole)
    notes = list(groups.notes)
    if left_out:
        names = ", ".join(f"'{name}'" for name in left_out)
        notes.append(f"Left out, as they do not hold a real number for each draw: {names}.")
    stored = [variable for variable in draws.variables.values() if not variable._in_memory]
    # Whoever chose Dask may be short of memory.
    limit = MAX_LOADED_BYTES // 8 if any(map(on_dask, stored)) else MAX_LOADED_BYTES
    if stored and draws.nbytes <= limit:
        draws = draws.compute()
        whole = whole.assign(draws.data_vars.variables)
    # Variables that are ignored still tell padding from a missing value.
    if unpadded := without_padding(whole):
        draws, stats = draws.isel(unpadded), stats.isel(unpadded, missing_dims="ignore")
        notes.append(
            f"Some chains end early: the first {draws.sizes['draw']:,} draws of "
            f"{draws.sizes['chain']} of the {whole.sizes['chain']} chains are used."
        )
    adapting = sampler.adapting_draws(stats)
    if family(group) == "warmup" or adapting == draws.sizes["draw"]:
        adapting, notes = 0, [*notes, TUNING_NOTE]
    # The log density is a function of the ignored variables too, and would bring their faults back.
    hidden = [] if ignored else sampler.log_density(stats)
    ensemble = sampler.is_ensemble(groups.origin)
    record = SamplerRecord(markov, sampler.failures(stats), adapting, ensemble, len(hidden))
    aside = {name: whole.variables[name].isel(unpadded, missing_dims="ignore") for name in ignored}
    return Trace(draws, hidden, record, notes, aside, left_out, stats, groups.origin)


def of_same_draws(stats: xr.Dataset, draws: xr.Dataset) -> xr.Dataset:
    """Return the statistics of exactly these draws, which may have been thinned or cut."""
    if not stats.data_vars or "draw" not in {*stats.dims, *stats.indexes}:
        return NO_STATS
    stats = with_sample_dims(stats)
    for dim in SAMPLE_DIMS:
        own, wanted = stats.get_index(dim), draws.get_index(dim)
        if own.is_unique and not own.equals(wanted) and wanted.isin(own).all():
            stats = stats.isel({dim: own.get_indexer(wanted)})
    return stats if all(stats.sizes[d] == draws.sizes[d] for d in SAMPLE_DIMS) else NO_STATS


def _checked_names(draws: xr.Dataset, ignore: VarNames) -> list[str]:
    names = [ignore] if isinstance(ignore, str) else list(() if ignore is None else ignore)
    if unknown := [name for name in names if name not in draws.data_vars]:
        raise KeyError(f"ignore names {unknown}, but the variables are {list(draws.data_vars)}.")
    if len(set(names)) == len(draws.data_vars):
        raise ValueError(f"ignore={ignore!r} leaves no variable to analyse.")
    return names


def _at_samples(
    draws: xr.Dataset, stats: xr.Dataset, coords: Mapping[str, Any]
) -> tuple[xr.Dataset, xr.Dataset]:
    wanted = {dim: [labels] if np.isscalar(labels) else labels for dim, labels in coords.items()}
    if stats.data_vars:
        stats = at_coords(stats.assign_coords({dim: draws[dim].values for dim in wanted}), wanted)
    return at_coords(draws, wanted), stats


def _numeric(draws: xr.Dataset) -> tuple[xr.Dataset, list[Hashable]]:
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
    return draws.drop_vars(others) if others else draws, others
