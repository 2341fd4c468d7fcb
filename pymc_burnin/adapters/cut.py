"""Dropping the first draws from each accepted form of trace, without changing its type."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters.arrays import is_ragged
from pymc_burnin.adapters.frames import frame_sheet, numbered
from pymc_burnin.adapters.groups import (
    SET_ASIDE,
    as_dataset,
    family,
    is_a,
    is_dict_of_groups,
    lone_group,
    with_draw,
)
from pymc_burnin.adapters.sampler import SMC_STAT
from pymc_burnin.adapters.text_files import TextFiles
from pymc_burnin.estimation.columns import Array

RECORD = "burnin_n0"
DATA_GROUPS = ("observed_data", "constant_data", "predictions_constant_data")

Remark = Callable[[str], None]


def cut_draws(data: Any, n0: int, group: str, remark: Remark = lambda _: None) -> Any:
    """Return `data` without the first `n0` draws of `group` and of the groups that follow it."""
    if isinstance(data, TextFiles):
        data = data.to_tree()
    if isinstance(data, xr.DataTree):
        return _cut_tree(data, n0, group, remark)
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
        cut = data[frame_sheet(pd.DataFrame(data)).kept(n0)].copy()
        cut.attrs = _recorded(data.attrs, n0)
        return cut
    if is_dict_of_groups(data):
        draws = {k: as_dataset(v) for k, v in data.items() if _follows(k, group, data)}
        counts = {k: _burn_in_of(k, v, draws[group], n0, remark) for k, v in draws.items()}
        return {
            k: v if counts.get(k) is None else cut_draws(v, counts[k] or 0, group)
            for k, v in data.items()
        }
    if isinstance(data, Mapping):
        return {name: cut_draws(values, n0, group) for name, values in data.items()}
    if not is_ragged(data) and np.ndim(data) == 1:
        return data[n0:]
    return type(data)(c[n0:] for c in data) if isinstance(data, list | tuple) else data[:, n0:]


def _places(data: xr.Dataset | xr.DataArray) -> Any:
    return np.unique(numbered(data["draw"].values), return_inverse=True)[1]


def _cut_tree(tree: xr.DataTree, n0: int, group: str, remark: Remark) -> xr.DataTree:
    groups = {node.relative_to(tree): node.to_dataset() for node in tree.subtree}
    groups = _cut_groups(groups, n0, "." if lone_group(tree, group) else group, remark)
    groups["."].attrs = _recorded(tree.attrs, n0)
    return xr.DataTree.from_dict(groups, name=tree.name)


def _cut_groups(
    groups: dict[str, xr.Dataset], n0: int, group: str, remark: Remark
) -> dict[str, xr.Dataset]:
    result, analysed = {}, with_draw(groups[group])
    for name, dataset in groups.items():
        draws, result[name] = with_draw(dataset), dataset.copy()
        if not _follows(name, group, groups):
            continue
        if (count := _burn_in_of(name, draws, analysed, n0, remark)) is not None:
            kept = cut_draws(draws, count, group).assign_attrs(_recorded(dataset.attrs, n0))
            result[name] = kept if draws is dataset else kept.rename(draw=SET_ASIDE)
    return result


def _burn_in_of(
    name: str, dataset: xr.Dataset, analysed: xr.Dataset, n0: int, remark: Remark
) -> int | None:
    """Return how many of a group's draws go with the first `n0` analysed; None to leave it be."""
    along = "draw" in dataset.dims or ("draw" in dataset.coords and dataset["draw"].ndim == 1)
    if not along or SMC_STAT in dataset:  # A file from PyMC 5 calls SMC's stages draws.
        return None
    own, draws = dataset["draw"].values, analysed["draw"].values
    if own.size == draws.size or own.size == 0:
        return n0
    if _share_labels(*sorted((own, draws), key=len)):
        if own[-1] >= draws[n0]:
            return int(np.searchsorted(own, draws[n0]))
        remark(f"'{name}' is left whole, though by its labels all of its draws are burn-in.")
        return None
    count = min(math.ceil(n0 * own.size / draws.size), own.size - 1)
    if n0:
        remark(
            f"'{name}' numbers its {own.size:,} draws in its own way. They are taken to be evenly "
            f"spread over the run, so the first {count:,} are cut."
        )
    return count


def _share_labels(fewer: Array, more: Array) -> bool:
    """Tell a selection that kept its labels from one that was numbered afresh."""
    if not all(a.dtype.kind in "iuf" and (np.diff(a) > 0).all() for a in (fewer, more)):
        return False
    afresh = (np.diff(fewer) == 1).all() and fewer[0] <= max(more[0], 1)
    return bool(not afresh and fewer[0] <= more[-1] and more[0] <= fewer[-1])


def _follows(name: str, group: str, groups: Mapping[str, Any]) -> bool:
    """Tell whether a group, nested or not, belongs to the same run of draws as `group`."""
    parts = name.split("/")
    other_run = parts[0] != group and f"{parts[0]}/posterior" in groups
    run = next((run for part in parts if (run := family(part)) != "posterior"), "posterior")
    return run == family(group) and not other_run and not {*parts} & {*DATA_GROUPS}


def _recorded(attrs: Mapping[Any, Any], n0: int) -> dict[Any, Any]:
    return {**attrs, RECORD: int(attrs.get(RECORD, 0)) + n0}
