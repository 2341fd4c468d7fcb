"""Zarr stores, those of PyMC 5's ZarrTrace included."""

from collections.abc import AsyncIterator
from pathlib import Path

import xarray as xr
from zarr.storage import LocalStore


class _DrawsOnly(LocalStore):
    """Hides a ZarrTrace's private state and its pickled warnings, which Zarr 3 cannot open."""

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        async for name in super().list_dir(prefix):
            metadata = self.root / prefix / name / ".zarray"
            pickled = metadata.is_file() and b'"pickle"' in metadata.read_bytes()
            if not pickled and name != "_sampling_state":
                yield name


def open_store(path: Path) -> xr.DataTree:
    """Open a store lazily. It keeps no order, so its variables come in that of their names."""
    store = _DrawsOnly(path, read_only=True)
    groups = xr.open_groups(store, engine="zarr", consolidated=False, mask_and_scale=False)
    return xr.DataTree.from_dict({name: _decoded(groups[name]) for name in sorted(groups)})


def _decoded(group: xr.Dataset) -> xr.Dataset:
    for variable in group.variables.values():
        # A ZarrTrace fills its integers with 0, which xarray would read as missing.
        if variable.attrs.get("_FillValue") == 0:
            del variable.attrs["_FillValue"]
    variables = {name: group.variables[name] for name in sorted(group.data_vars, key=str)}
    return xr.decode_cf(xr.Dataset(variables, group.coords, group.attrs))
