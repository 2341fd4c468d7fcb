"""Dropping the first draws from each accepted form of trace, without changing its type."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters.frames import row_positions
from pymc_burnin.adapters.groups import family, is_a, is_dict_of_groups, is_ragged, lone_group
from pymc_burnin.adapters.sampler import SMC_STAT

RECORD = "burnin_n0"
DATA_GROUPS = ("observed_data", "constant_data", "predictions_constant_data")


def cut_draws(data: Any, n0: int, group: str) -> Any:
    """Return `data` without the first `n0` draws of `group` and of the groups that follow it."""
    if isinstance(data, xr.DataTree):
        return _cut_tree(data, n0, group)
    if is_a(data, "InferenceData"):
        groups = _cut_groups({name: data[name] for name in data.groups()}, n0, group)
        return type(data)(attrs=_recorded(data.attrs, n0), **groups)
    if isinstance(data, xr.Dataset | xr.DataArray):
        dim = data["draw"].dims[0]  # "sample" after az.extract
        cut = data.isel({dim: slice(n0, None) if dim == "draw" else _places(data) >= n0})
        return cut.assign_attrs(_recorded(data.attrs, n0))
    if is_a(data, "MultiTrace"):
        # A MultiTrace may still hold its tuning draws, which the posterior does not count.
        cut = data[len(data) - min(data.report.n_draws or len(data), len(data)) + n0 :]
        cut._report = copy.copy(data.report)
        cut.report._n_draws = len(cut)
        return cut
    if isinstance(data, pd.DataFrame | pd.Series):
        cut = data[row_positions(pd.DataFrame(data))[2] >= n0].copy()
        cut.attrs = _recorded(data.attrs, n0)
        return cut
    if is_dict_of_groups(data):
        return {k: cut_draws(v, n0, group) if _follows(k, group) else v for k, v in data.items()}
    if isinstance(data, Mapping):
        return {name: cut_draws(values, n0, group) for name, values in data.items()}
    if not is_ragged(data) and np.ndim(data) == 1:
        return data[n0:]
    return type(data)(c[n0:] for c in data) if isinstance(data, list | tuple) else data[:, n0:]


def _places(data: xr.Dataset | xr.DataArray) -> Any:
    return np.unique(data["draw"].values, return_inverse=True)[1]


def _cut_tree(tree: xr.DataTree, n0: int, group: str) -> xr.DataTree:
    groups = {
        node.relative_to(tree): node.to_dataset(inherit=node is tree) for node in tree.subtree
    }
    if lone_group(tree, group):
        groups["."] = cut_draws(groups["."], n0, group)
    else:
        groups = _cut_groups(groups, n0, group)
        groups["."].attrs = _recorded(tree.attrs, n0)
    return xr.DataTree.from_dict(groups, name=tree.name)


def _cut_groups(groups: dict[str, xr.Dataset], n0: int, group: str) -> dict[str, xr.Dataset]:
    draws, result = groups[group]["draw"].values, {}
    for name, dataset in groups.items():
        # PyMC 5 calls the stages of SMC draws.
        if "draw" not in dataset.dims or not _follows(name, group) or SMC_STAT in dataset:
            result[name] = dataset.copy()
        elif dataset.sizes["draw"] == draws.size:
            result[name] = cut_draws(dataset, n0, group)
        else:
            # One of the two groups was thinned, so they meet by label.
            later = dataset["draw"].values >= draws[n0]
            result[name] = dataset.isel(draw=later).assign_attrs(_recorded(dataset.attrs, n0))
    return result


def _follows(name: str, group: str) -> bool:
    return family(name) == family(group) and name not in DATA_GROUPS


def _recorded(attrs: Mapping[Any, Any], n0: int) -> dict[Any, Any]:
    return {**attrs, RECORD: int(attrs.get(RECORD, 0)) + n0}
