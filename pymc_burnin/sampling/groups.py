"""A trace as a dict of datasets, which are cheaper to join and cut than a DataTree."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pymc.backends.base import MultiTrace

from pymc_burnin.adapters.groups import family

Groups = dict[str, xr.Dataset]

WARNING_STAT = ["warning", "warning_dim_0"]  # Objects, which no file can hold.
# The groups that grow with the chains.
DRAWN = ("posterior", "sample_stats", "unconstrained_posterior")


def read_groups(result: xr.DataTree) -> Groups:
    return {name: node.to_dataset() for name, node in result.children.items()}


def as_result(groups: Groups, attrs: dict[str, Any] | None = None) -> xr.DataTree:
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **groups})


def count_draws(groups: Groups) -> int:
    return groups["posterior"].sizes["draw"] if "posterior" in groups else 0


@contextmanager
def few_draws_allowed() -> Iterator[None]:
    """Keep ArviZ from suspecting swapped axes in a run with fewer draws than chains."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(chain dimension to be longer|More chains)")
        yield


@few_draws_allowed()
def label_traces(traces: list[Any], tune: int, length: int, **idata_kwargs: Any) -> Groups:
    """Label the first ``length`` iterations of PyMC's traces; the tuning too, if that is all."""
    keep_warmup = idata_kwargs.pop("save_warmup", False) or length <= tune
    groups: Groups = {}
    for prefix, part in (("warmup_", range(min(tune, length))), ("", range(tune, length))):
        if part and (keep_warmup or not prefix):
            draws = MultiTrace([trace[part.start : part.stop] for trace in traces])
            options = {"model": traces[0].model, "save_warmup": False} | idata_kwargs
            for name, group in read_groups(pm.to_inference_data(draws, **options)).items():
                if name in DRAWN:
                    groups[prefix + name] = group.assign_attrs(tuning_steps=min(tune, length))
                else:
                    groups[name] = group
    return groups


def usable_traces(traces: list[Any], tune: int) -> tuple[list[Any], int]:
    """Return the chains and common length with the most draws, as ``pm.sample`` does on Ctrl-C."""
    lengths = sorted(map(len, traces))
    tune = tune if lengths[-1] > tune else 0
    length = max(lengths, key=lambda n: (n - tune) * sum(other >= n for other in lengths))
    return [trace for trace in traces if len(trace) >= length], length


def drop_variables(groups: Groups, names: list[str], kind: str) -> Groups:
    """Drop variables from the groups of one kind, such as every ``*posterior``."""
    return {
        name: group.drop_vars(names, errors="ignore") if name.endswith(kind) else group
        for name, group in groups.items()
    }


def join(early: Groups, late: Groups) -> Groups:
    """Append the draws of ``late``. In all else, labels included, ``early`` has the say."""
    joined = late | early
    if not count_draws(early) or "posterior" not in late:
        return joined | {name: late[name] for name in DRAWN if name in late}
    # nutpie keeps the transformed variables in a group of their own, and PyMC in the posterior.
    values = late["posterior"].assign(late.get("unconstrained_posterior", {}))
    new = {"sample_stats": late.get("sample_stats") or values[["draw"]]}
    joined |= {n: _append(early[n], new.get(n, values), n) for n in DRAWN if n in early}
    if not (early.get("unconstrained_posterior") and joined["unconstrained_posterior"]):
        joined.pop("unconstrained_posterior", None)  # It would cover only part of the draws.
    return joined


def _append(early: xr.Dataset, late: xr.Dataset, group: str) -> xr.Dataset:
    # Another sampler has other statistics, and may not store the transformed variables.
    names = [*early, *late] if group == "sample_stats" else [name for name in early if name in late]
    variables = {}
    for name in dict.fromkeys(names):
        like = (early if name in early else late).variables[name]
        parts = [_values(part, name, like) for part in (early, late)]
        variables[name] = (like.dims, np.concatenate(parts, axis=1), like.attrs)
    labels = early["draw"].values
    draw = np.concatenate([labels, labels[-1] + 1 + np.arange(late.sizes["draw"])])
    coords = early.drop_dims("draw").coords.assign(draw=draw)
    return xr.Dataset(variables, coords, late.attrs | early.attrs)


def _values(part: xr.Dataset, name: Any, like: Any) -> Any:
    if name in part:
        own = part.variables[name]
        if own.dims != like.dims and {*own.dims} == {*like.dims}:  # The caller transposed a trace.
            own = own.transpose(*like.dims)
        if own.shape[2:] == like.shape[2:]:
            return own.values
    shape = (like.shape[0], part.sizes["draw"], *like.shape[2:])
    return np.full(shape, np.nan if like.dtype.kind in "fO" else 0, like.dtype)


def split(groups: Groups, n0: int) -> tuple[Groups, Groups]:
    """Return the first ``n0`` draws, and the trace without them, numbered from 0 again."""
    labels = groups["posterior"]["draw"].values
    first = labels[n0] if n0 < labels.size else labels.max(initial=-1) + 1
    early, rest = {}, dict(groups)
    for name, group in groups.items():
        if "draw" in group.dims and family(name) == "posterior":
            # By label, since a resumed trace can have predictions for only some of its draws.
            cut = int(np.searchsorted(group["draw"].values, first))
            early[name], late = group.isel(draw=slice(cut)), group.isel(draw=slice(cut, None))
            rest[name] = late.assign_coords(draw=late["draw"] - first)
            if not late.sizes["draw"] and name != "posterior":
                del rest[name]
    return early, rest


def set_aside(groups: Groups, prefix: str) -> Groups:
    """Rename groups of draws and their ``draw``, so that a selection by draw passes them by."""
    return {
        f"{prefix}_{name}": group.rename(draw=f"{prefix}_draw")
        for name, group in groups.items()
        if name in DRAWN or group.sizes["draw"]
    }


def with_unfinished(groups: Groups, unfinished: Groups) -> Groups:
    """Add draws that fit no trace. Those of an earlier failure get a number, and so are kept."""
    if not unfinished:
        return groups
    number = next(n for n in count(1) if f"unfinished_{n}_posterior" not in groups)
    older = {f"unfinished_{name}": f"unfinished_{number}_{name}" for name in DRAWN}
    kept = {older.get(name, name): group for name, group in groups.items()}
    return kept | set_aside(unfinished, "unfinished")


def statistic(groups: Groups, *names: str) -> Any:
    """Return the first of these sampler statistics as ``(chain, draw, step)``, or None."""
    stats = groups.get("sample_stats", xr.Dataset())
    found = (stats[name].values for name in names if name in stats and stats[name].size)
    return next((values.reshape(*values.shape[:2], -1) for values in found), None)
