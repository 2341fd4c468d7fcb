"""From whatever the user holds to the analysed group and the sampler's statistics."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters.arrays import UNNAMED, from_arrays
from pymc_burnin.adapters.frames import frame_sheet
from pymc_burnin.adapters.neighbours import looks_serial
from pymc_burnin.adapters.padding import WRITTEN, unpadded_lengths
from pymc_burnin.adapters.paths import as_paths, open_files
from pymc_burnin.adapters.sampler import APPROXIMATE, APPROXIMATION_GROUPS, SMC_STAT, is_untuned
from pymc_burnin.adapters.stacking import stack
from pymc_burnin.adapters.text_files import TextFiles

SET_ASIDE = "burnin_draw"
# Shared, since making even an empty Dataset shows in the time of a small summary.
NO_STATS = xr.Dataset()


@dataclass(frozen=True)
class Groups:
    draws: xr.Dataset
    stats: xr.Dataset = field(default_factory=lambda: NO_STATS)
    origin: Mapping[Any, Any] = field(default_factory=dict)  # the sampler's attrs
    notes: Sequence[str] = ()  # what was done to the input


def is_a(data: Any, name: str) -> bool:
    """Recognise a class by name, without importing its library."""
    return any(cls.__name__ == name for cls in type(data).__mro__)


def family(group: str) -> str:
    """Return which run of draws a group belongs to: warmup, burnin, prior or posterior."""
    words = group.split("_")
    if words[0] in ("warmup", "burnin"):
        return words[0]
    # log_prior is evaluated at the posterior's draws.
    return "prior" if "prior" in words and group != "log_prior" else "posterior"


def opened(data: Any) -> Any:
    """Return a stored trace as a DataTree, or as `TextFiles`, and anything else as it is."""
    if is_a(data, "ZarrTrace"):
        from pymc_burnin.adapters.zarr_store import open_root

        return open_root(data.root)
    paths = as_paths(data)
    return data if paths is None else open_files(paths)


def read_groups(data: Any, group: str) -> Groups:
    if not isinstance(group, str):
        raise TypeError(f"group must be the name of a group, got {group!r}.")
    data = _from_multitrace(data) if is_a(data, "MultiTrace") else opened(data)
    if isinstance(data, xr.DataTree):
        return _from_tree(data, group)
    if isinstance(data, TextFiles):
        return replace(_pick(data.groups, group), notes=data.notes)
    if is_dict_of_groups(data):
        return _pick(data, group)
    if group != "posterior":
        raise KeyError(
            f"group={group!r} was asked of a {type(data).__name__}, which has no groups."
        )
    if isinstance(data, pd.DataFrame):
        sheet = frame_sheet(data)
        return replace(_pick(stack([sheet]), group), notes=sheet.notes)
    return _alone(as_dataset(data))


def with_sample_dims(draws: xr.Dataset) -> xr.Dataset:
    """Give a group the dimensions chain and draw, undoing ``az.extract`` or ``sel(chain=0)``."""
    if "draw" in draws.coords and "sample" in draws.indexes and "draw" not in draws.dims:
        samples, draws = draws.sizes["sample"], draws.unstack("sample")
        if samples < draws.sizes.get("chain", 1) * draws.sizes["draw"]:
            raise ValueError("These samples are a subset of the chains' draws; pass whole chains.")
    if not draws.data_vars:
        raise ValueError("There are no variables to analyse.")
    if "draw" not in draws.dims:
        raise ValueError(
            f"The draws have no dimension named 'draw'; their dimensions are {list(draws.dims)}."
        )
    draws = with_distinct_dims(draws)
    return draws if "chain" in draws.dims else draws.expand_dims("chain")


def with_distinct_dims(draws: xr.Dataset) -> xr.Dataset:
    """Rename a dimension that a matrix has twice, which PyMC allows and xarray cannot work with."""
    renamed, labels = {}, {}
    for name, variable in draws.data_vars.variables.items():
        dims: list[Hashable] = []
        for dim in variable.dims:
            if (new := dim) in dims:
                taken = {*dims, *draws.dims, *draws.variables}
                new = next(f"{dim}_{n}" for n in count(2) if f"{dim}_{n}" not in taken)
                labels[new] = draws[dim].values
            dims.append(new)
        if tuple(dims) != variable.dims:
            renamed[name] = variable.copy(deep=False)
            renamed[name].dims = dims
    return draws.assign(renamed).assign_coords(labels) if renamed else draws


def with_draw(group: xr.Dataset) -> xr.Dataset:
    """Call the draws that `pb.sample` set aside by the usual name."""
    return group.rename({SET_ASIDE: "draw"}) if SET_ASIDE in group.dims else group


def is_dict_of_groups(data: Any) -> bool:
    plain = isinstance(data, Mapping) and not isinstance(data, xr.Dataset)
    return plain and bool(data) and all(isinstance(value, Mapping) for value in data.values())


def lone_group(tree: xr.DataTree, group: str) -> bool:
    """Tell whether the tree is itself the group, as ``idata.posterior`` is."""
    return group not in tree.children and bool(tree.data_vars) and group in ("posterior", tree.name)


def _from_tree(tree: xr.DataTree, group: str) -> Groups:
    if lone_group(tree, group):
        if tree.parent is None:
            return _alone(tree.to_dataset())
        tree, group = tree.parent, str(tree.name)
    return _pick(tree.children, group)


def _alone(draws: xr.Dataset) -> Groups:
    # Taken out of its trace, a log likelihood has the same attributes as variational draws.
    if is_untuned(draws.attrs) and looks_serial(draws):
        return Groups(draws)
    return Groups(draws, origin=draws.attrs)


def _pick(groups: Mapping[str, Any], group: str) -> Groups:
    if group not in groups:
        raise KeyError(f"There is no group {group!r}; the groups are {sorted(groups)}.")
    draws, run = with_draw(as_dataset(groups[group])), family(group)
    if run == "prior":
        return Groups(draws)
    stats = as_dataset(
        groups.get("sample_stats" if run == "posterior" else f"{run}_sample_stats", {})
    )
    origin = getattr(groups.get("posterior"), "attrs", draws.attrs)
    if "tuning_steps" not in origin and any(name in groups for name in APPROXIMATION_GROUPS):
        origin = {**origin, APPROXIMATE: 1}
    return Groups(_with_written(draws, stats), with_draw(stats), origin)


def _with_written(draws: xr.Dataset, stats: xr.Dataset) -> xr.Dataset:
    """Let the statistics show where chains of integers end, since these cannot hold NaN."""
    known = WRITTEN in draws.coords or any(
        v.dtype.kind == "f" for v in draws.data_vars.variables.values()
    )
    if known or not all(
        dim in draws.indexes and draws.indexes[dim].equals(stats.indexes.get(dim))
        for dim in ("chain", "draw")
    ):
        return draws
    labels, lengths = draws["draw"].values, unpadded_lengths(stats)
    if lengths.min() == labels.size:
        return draws
    return draws.assign_coords({WRITTEN: ("chain", np.append(labels, np.inf)[lengths])})


def _from_multitrace(trace: Any) -> Any:
    import pymc as pm

    # A MultiTrace is used outside its model's context too; its chains remember the model.
    model = trace._straces[trace.chains[0]].model
    converted = pm.to_inference_data(trace, model=model, log_likelihood=False)
    if hasattr(trace.report, SMC_STAT):  # which the conversion drops
        return {"posterior": converted["posterior"], "sample_stats": {SMC_STAT: [np.nan]}}
    return converted


def as_dataset(data: Any) -> xr.Dataset:
    if isinstance(data, xr.DataTree):
        return data.to_dataset()
    if isinstance(data, xr.Dataset):
        return data
    if isinstance(data, xr.DataArray):
        return data.to_dataset(name=UNNAMED if data.name is None else data.name)
    if isinstance(data, pd.Series):
        frame = data.to_frame(UNNAMED if data.name is None else data.name)
        return stack([frame_sheet(frame)])["posterior"]
    if not isinstance(data, Mapping):
        if not (isinstance(data, list | tuple) or hasattr(data, "__array__")):
            raise TypeError(
                f"Cannot read draws from a {type(data).__name__}. Pass a DataTree, Dataset, "
                "DataArray, MultiTrace, DataFrame, dict of arrays, array or file path."
            )
        data = {UNNAMED: data}
    return from_arrays(data)
