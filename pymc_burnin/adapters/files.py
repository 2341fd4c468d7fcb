"""netCDF files and Zarr stores."""

import os
from pathlib import Path

import xarray as xr

# A trace this small is read once and its file closed. A larger one is read in blocks, on demand.
MAX_LOADED_BYTES = 2**28
# HDF5 reads at least this much for each draw of a slab. Its default of 64 KB is mostly waste.
SIEVE_BYTES = 2**12
NETCDF_SIGNATURES = (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05")


def is_store(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in (".nc", ".nc4", ".netcdf"):
        return True
    return _signature(path) in NETCDF_SIGNATURES


def open_trace(path: str | os.PathLike[str]) -> xr.DataTree:
    """Open a netCDF file or a Zarr store."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file or Zarr store at '{path}'.")
    try:
        tree = _open_store(path) if path.is_dir() else _open_netcdf(path)
        if tree.nbytes <= MAX_LOADED_BYTES:
            tree.load().close()
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        # xarray's advice to install other backends would mislead here.
        foreign = "backends" in str(error) or isinstance(error, FileNotFoundError)
        cause = "its format is not recognised" if foreign else str(error).rstrip(".")
        message = f"'{path}' is not a readable netCDF file or Zarr store: {cause}."
        raise ValueError(" ".join(message.split())) from error
    return tree


def _open_netcdf(path: Path) -> xr.DataTree:
    signature = _signature(path)
    if signature == NETCDF_SIGNATURES[0]:
        return _open_hdf5(path)
    return xr.DataTree(xr.open_dataset(path))  # Older versions of the format have no groups.


def _open_hdf5(path: Path) -> xr.DataTree:
    import h5py  # type: ignore[import-untyped]

    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(SIEVE_BYTES)
    # xarray cannot pass that on, but HDF5 keeps the settings of whoever opened the file first.
    with h5py.File(h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access)):
        return xr.open_datatree(path, engine="h5netcdf")


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _open_store(path: Path) -> xr.DataTree:
    # Importing zarr takes a while, and most traces do without it.
    from pymc_burnin.adapters.zarr_store import open_store

    return open_store(path)
