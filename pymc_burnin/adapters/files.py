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
    options = {"engine": "zarr", "consolidated": False} if path.is_dir() else {}
    try:
        tree = xr.open_datatree(path, **options)  # type: ignore[arg-type]
        if tree.nbytes <= MAX_LOADED_BYTES:
            tree.load().close()
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        # xarray's advice to install other backends would mislead here.
        cause = "its format is not recognised" if "backends" in str(error) else str(error)
        message = f"'{path}' is not a readable netCDF file or Zarr store: {cause}."
        raise ValueError(" ".join(message.split())) from error
    return tree
