"""Zarr stores of format 2 or 3, and PyMC's ZarrTrace even while it runs."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr

from pymc_burnin.adapters.padding import WRITTEN

STATE = "_sampling_state"
SAMPLED = ("/posterior", "/sample_stats", "/unconstrained_posterior")


class _WithoutPickles(zarr.storage.LocalStore):
    """Hides the pickled arrays of a store from PyMC 5, since Zarr cannot even list them."""

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        async for name in super().list_dir(prefix):
            metadata = self.root / prefix / name / ".zarray"
            if not (metadata.is_file() and b'"pickle"' in metadata.read_bytes()):
                yield name


def open_store(path: Path) -> xr.DataTree:
    if not any((path / mark).exists() for mark in ("zarr.json", ".zgroup")):
        raise FileNotFoundError(path)
    store = _WithoutPickles(path, read_only=True)
    return open_root(zarr.open_group(store, mode="r", use_consolidated=False))


def open_root(root: Any) -> xr.DataTree:
    """Open a store lazily, and only to read: `ZarrTrace.to_inferencedata` would rewrite it."""
    # The count comes first, so that every draw that it covers has been written.
    written = root[f"{STATE}/draw_idx"][:] if f"{STATE}/draw_idx" in root else None
    groups = {f"/{group.path}": _dataset(group) for group in _groups(root)}
    if written is not None and "/posterior" in groups:
        groups = _as_finished(groups, written, int(root[f"{STATE}/tuning_steps"][()]))
    return xr.DataTree.from_dict(groups)


def _groups(group: Any) -> Iterator[Any]:
    yield group
    for name, child in sorted(group.groups(), key=lambda member: member[0]):
        if name != STATE:
            yield from _groups(child)


def _dataset(group: Any) -> xr.Dataset:
    """A store keeps no order, so its variables come in that of their names."""
    data = xr.open_dataset(
        group.store,
        engine="zarr",
        group=group.path or None,
        consolidated=False,
        mask_and_scale=False,
    )
    for variable in data.variables.values():
        # A ZarrTrace fills its integers with 0, which xarray would read as missing.
        if variable.attrs.get("_FillValue") == 0:
            del variable.attrs["_FillValue"]
    variables = {name: data.variables[name] for name in sorted(data.data_vars, key=str)}
    return xr.decode_cf(xr.Dataset(variables, data.coords, data.attrs))


def _as_finished(groups: dict[str, xr.Dataset], written: Any, tune: int) -> dict[str, xr.Dataset]:
    """Set the warm-up apart, as PyMC does at the end, and say how far each chain has come."""
    result = dict(groups)
    for name in (name for name in SAMPLED if name in groups):
        draws, early = groups[name], f"/warmup_{name[1:]}"
        if tune and early not in groups:
            result[early], draws = draws.isel(draw=slice(tune)), draws.isel(draw=slice(tune, None))
            draws = draws.assign_coords(draw=np.arange(draws.sizes["draw"]))
        result[name] = draws.assign_attrs(inference_library="pymc", tuning_steps=tune)
        for run, count in ((early, written), (name, written - tune)):
            if run in result and count.min() < result[run].sizes["draw"]:
                result[run] = result[run].assign_coords({WRITTEN: ("chain", count.clip(0))})
    return result
