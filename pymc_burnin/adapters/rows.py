"""Which scalars of a trace are reported. The choice never changes what is analysed."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS
from pymc_burnin.adapters.trace import Coords, Trace, VarNames
from pymc_burnin.estimation.columns import Array


def choose_rows(
    trace: Trace, var_names: VarNames, filter_vars: str | None, coords: Coords
) -> tuple[Trace, Array]:
    """Select as ArviZ does. Return the chosen scalars, and the column of each in `trace`."""
    own = {dim: labels for dim, labels in checked(coords).items() if dim not in SAMPLE_DIMS}
    if var_names is None and filter_vars is None and not own:
        return trace, np.arange(trace.size)
    left_out = dict.fromkeys(trace.left_out, 0)
    everything = trace.dataset.assign(left_out) if left_out else trace.dataset
    names = [name for name in named(everything, var_names, filter_vars) if name in trace.layout]
    if not names:
        raise ValueError(f"var_names={var_names!r} selects nothing with a number for each draw.")
    every = np.arange(trace.size)
    if own:
        chosen, numbered = (at_coords(part, own) for part in (trace.dataset, trace.labelled(every)))
        columns = [numbered.variables[name].values.ravel() for name in names]
    else:
        chosen, columns = trace.dataset, [every[trace.layout[name][0]] for name in names]
    if not all(map(len, columns)):
        raise ValueError(f"coords={own!r} selects no scalar.")
    return replace(trace, dataset=chosen[names], hidden=()), np.concatenate(columns)


def named(draws: xr.Dataset, var_names: VarNames, filter_vars: Any) -> list[Hashable]:
    """Return the variables that `var_names` picks, in its order."""
    if var_names is None and filter_vars is None:
        return list(draws.data_vars)
    plain = [var_names] if isinstance(var_names, str) else var_names
    if filter_vars is None and plain and all(name in draws.data_vars for name in plain):
        return list(dict.fromkeys(plain))
    # Only here, since arviz-base is slow to import.
    from arviz_base.utils import _var_names

    try:
        names = _var_names(var_names, draws, filter_vars)
    except re.error as error:
        raise ValueError(f"var_names={var_names!r} is no regular expression: {error}.") from error
    if names is not None and len(names) == 0:
        raise ValueError(f"var_names={var_names!r} selects none of {list(draws.data_vars)}.")
    return list(dict.fromkeys(draws.data_vars if names is None else names))


def checked(coords: Any) -> Mapping[str, Any]:
    if not isinstance(coords, Mapping | None):
        raise TypeError(f"coords must be a dict from dimension to labels, got {coords!r}.")
    return coords or {}


def at_coords(draws: xr.Dataset, coords: Mapping[str, Any]) -> xr.Dataset:
    if unknown := [dim for dim in coords if dim not in draws.dims and dim not in draws.coords]:
        raise KeyError(f"coords names {unknown}, but the dimensions are {list(draws.dims)}.")
    # Positions stand in for missing labels, so that rows keep their names and `trim` can follow.
    if unlabelled := {d: np.arange(draws.sizes[d]) for d in coords if d not in draws.coords}:
        draws = draws.assign_coords(unlabelled)
    try:
        return draws.sel(coords)
    except (KeyError, IndexError) as error:
        raise KeyError(f"coords={dict(coords)!r} names a label that is not there.") from error
