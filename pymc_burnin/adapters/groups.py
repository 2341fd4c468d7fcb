"""From whatever the user holds to the analysed group and the sampler's statistics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.adapters import Variable
from pymc_burnin.adapters.files import open_trace
from pymc_burnin.adapters.frames import frame_groups
from pymc_burnin.adapters.sampler import SMC_STAT

UNNAMED = "x"  # as ArviZ calls a bare array


@dataclass(frozen=True)
class Groups:
    draws: xr.Dataset
    stats: xr.Dataset = field(default_factory=xr.Dataset)
    origin: Mapping[Any, Any] = field(default_factory=dict)  # the sampler's attrs
    notes: Sequence[str] = ()  # what was done to the input


def is_a(data: Any, name: str) -> bool:
    """Recognise a class by name, without importing PyMC or a version of ArviZ that has it."""
    return any(cls.__name__ == name for cls in type(data).__mro__)


def family(group: str) -> str:
    """Return which run of draws a group belongs to: warmup, burnin, prior or posterior."""
    words = group.split("_")
    if words[0] in ("warmup", "burnin"):
        return words[0]
    # log_prior is evaluated at the posterior's draws.
    return "prior" if "prior" in words and group != "log_prior" else "posterior"


def opened(data: Any) -> Any:
    """Return a trace that is kept in a store as a DataTree, and anything else as it is."""
    if is_a(data, "ZarrTrace"):
        return data.to_inferencedata(save_warmup=True)
    return open_trace(data) if isinstance(data, str | PathLike) else data


def read_groups(data: Any, group: str) -> Groups:
    if not isinstance(group, str):
        raise TypeError(f"group must be the name of a group, got {group!r}.")
    data = _from_multitrace(data) if is_a(data, "MultiTrace") else opened(data)
    if isinstance(data, xr.DataTree):
        return _from_tree(data, group)
    if is_a(data, "InferenceData") or is_dict_of_groups(data):
        return _pick(data, group)
    if group != "posterior":
        raise KeyError(
            f"group={group!r} was asked of a {type(data).__name__}, which has no groups."
        )
    if isinstance(data, pd.DataFrame):
        return Groups(*frame_groups(data))
    draws = _as_dataset(data)
    return Groups(draws, origin=draws.attrs)


def with_sample_dims(draws: xr.Dataset) -> xr.Dataset:
    """Give a group the dimensions chain and draw, undoing ``az.extract`` or ``sel(chain=0)``."""
    if "draw" in draws.coords and "sample" in draws.indexes:
        samples, draws = draws.sizes["sample"], draws.unstack("sample")
        if samples < draws.sizes.get("chain", 1) * draws.sizes["draw"]:
            raise ValueError("These samples are a subset of the chains' draws; pass whole chains.")
    if not draws.data_vars:
        raise ValueError("There are no variables to analyse.")
    if "draw" not in draws.dims:
        raise ValueError(
            f"The draws have no dimension named 'draw'; their dimensions are {list(draws.dims)}."
        )
    return draws if "chain" in draws.dims else draws.expand_dims("chain")


def is_dict_of_groups(data: Any) -> bool:
    plain = isinstance(data, Mapping) and not isinstance(data, xr.Dataset)
    return plain and bool(data) and all(isinstance(value, Mapping) for value in data.values())


def is_ragged(values: Any) -> bool:
    """Tell whether this is a list of chains of different lengths."""
    chains = isinstance(values, list | tuple) and all(hasattr(v, "__len__") for v in values)
    return chains and len({len(chain) for chain in values}) > 1


def lone_group(tree: xr.DataTree, group: str) -> bool:
    """Tell whether the tree is itself the group, as ``idata.posterior`` is."""
    return group not in tree.children and bool(tree.data_vars) and group in ("posterior", tree.name)


def _from_tree(tree: xr.DataTree, group: str) -> Groups:
    if lone_group(tree, group):
        if tree.parent is None:
            return Groups(tree.to_dataset(), origin=tree.attrs)
        tree, group = tree.parent, str(tree.name)
    return _pick(tree.children, group)


def _pick(groups: Mapping[str, Any], group: str) -> Groups:
    if group not in groups:
        raise KeyError(f"There is no group {group!r}; the groups are {sorted(groups)}.")
    draws, run = _as_dataset(groups[group]), family(group)
    if run == "prior":
        return Groups(draws)
    stats = "sample_stats" if run == "posterior" else f"{run}_sample_stats"
    origin = getattr(groups.get("posterior"), "attrs", draws.attrs)
    return Groups(draws, _as_dataset(groups.get(stats, {})), origin)


def _from_multitrace(trace: Any) -> Any:
    import pymc as pm

    # A MultiTrace is used outside its model's context too; its chains remember the model.
    model = trace._straces[trace.chains[0]].model
    converted = pm.to_inference_data(trace, model=model, log_likelihood=False)
    if hasattr(trace.report, SMC_STAT):  # which the conversion drops
        return {"posterior": converted["posterior"], "sample_stats": {SMC_STAT: [np.nan]}}
    return converted


def _as_dataset(data: Any) -> xr.Dataset:
    if isinstance(data, xr.DataTree):
        return data.to_dataset()
    if isinstance(data, xr.Dataset):
        return data
    if isinstance(data, xr.DataArray):
        return data.to_dataset(name=UNNAMED if data.name is None else data.name)
    if isinstance(data, pd.Series):
        return frame_groups(data.to_frame(UNNAMED if data.name is None else data.name))[0]
    if not isinstance(data, Mapping):
        if not (isinstance(data, list | tuple) or hasattr(data, "__array__")):
            raise TypeError(
                f"Cannot read draws from a {type(data).__name__}. Pass a DataTree, InferenceData, "
                "Dataset, DataArray, MultiTrace, DataFrame, dict of arrays, array or file path."
            )
        data = {UNNAMED: data}
    if "chain" in data or "draw" in data:
        raise ValueError("'chain' and 'draw' name axes; as columns, pass them in a DataFrame.")
    variables = {str(name): _as_variable(str(name), values) for name, values in data.items()}
    shapes = {name: (v.sizes.get("chain", 1), v.sizes.get("draw")) for name, v in variables.items()}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"The variables differ in their numbers of (chains, draws): {shapes}.")
    return xr.Dataset(variables)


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
            f"{values.shape[1]} draws. Which axis is which? Order them as (chain, draw, ...), "
            "or name them with xarray.DataArray(values, dims=...)."
        )
    others = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
    return xr.Variable(["chain", "draw", *others], values)
