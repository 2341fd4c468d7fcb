"""Traces on disk."""

from os import PathLike
from pathlib import Path

import xarray as xr

# A trace this small is read once and its file closed. A larger one is read in blocks, on demand.
MAX_LOADED_BYTES = 2**28


def open_trace(path: str | PathLike[str]) -> xr.DataTree:
    """Open a netCDF file or a Zarr store."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file or Zarr store at '{path}'.")
    try:
        tree = _open_store(path) if path.is_dir() else xr.open_datatree(path)
        if tree.nbytes <= MAX_LOADED_BYTES:
            tree.load().close()
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        # xarray's advice to install other backends would mislead here.
        foreign = "backends" in str(error) or isinstance(error, FileNotFoundError)
        cause = "its format is not recognised" if foreign else str(error).rstrip(".")
        message = f"'{path}' is not a readable netCDF file or Zarr store: {cause}."
        raise ValueError(" ".join(message.split())) from error
    return tree


def _open_store(path: Path) -> xr.DataTree:
    # Importing zarr takes a while, and most traces do without it.
    from pymc_burnin.adapters.zarr_store import open_store

    return open_store(path)
