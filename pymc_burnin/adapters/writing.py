"""Writing a trace as netCDF or Zarr, in little memory however large it is."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS, Variable
from pymc_burnin.adapters.guarded_file import GuardedFile
from pymc_burnin.adapters.scratch import regions_of, with_progress

# xarray would load each group whole, so variables that are still on disk and larger than this are
# left out of its work, and then copied region by region.
LARGE_VALUES = 2**16
REGION_VALUES = 2**23
CHUNK_VALUES = 2**18

Large = dict[tuple[str, str], Variable]  # by group and name


def write_trace(trace: xr.DataTree, path: Path) -> None:
    """Write a Zarr store if the name ends in .zarr, and otherwise a netCDF file."""
    groups, large = {}, {}
    for node in trace.subtree:
        groups[node.path] = group = node.to_dataset(inherit=False).copy()
        for name, variable in group.data_vars.variables.items():
            lazy = not variable._in_memory and variable.dtype.kind in "biuf"
            if lazy and variable.size > LARGE_VALUES:
                large[node.path, str(name)] = variable.copy(deep=False)
    as_zarr = path.suffix.lower() == ".zarr"
    for group in groups.values():
        # Chunk shapes and codecs describe the source, and may suit neither this size nor format.
        for variable in group.variables.values():
            compressed = variable.encoding.get("zlib") and not as_zarr
            variable.encoding = {"zlib": True} if compressed else {}
    (_write_zarr if as_zarr else _write_netcdf)(groups, large, path)


def _write_zarr(groups: dict[str, xr.Dataset], large: Large, path: Path) -> None:
    import zarr

    for (group, name), variable in large.items():
        # Zarr stores nothing for chunks that hold only the fill value.
        blank = np.array(np.nan if variable.dtype.kind == "f" else 0, variable.dtype)
        values = np.broadcast_to(blank, variable.shape)
        encoding = {"chunks": _chunks(variable), "write_empty_chunks": False}
        groups[group][name] = xr.Variable(variable.dims, values, variable.attrs, encoding)
    xr.DataTree.from_dict(groups).to_zarr(path)
    for (group, name), variable in large.items():
        array = zarr.open_array(str(path), mode="r+", path=f"{group}/{name}".strip("/"))
        for region in with_progress(regions_of(variable, REGION_VALUES), f"Writing {group}"):
            array[region] = variable[region].values


def _write_netcdf(groups: dict[str, xr.Dataset], large: Large, path: Path) -> None:
    import h5netcdf  # type: ignore[import-untyped]

    with GuardedFile(path, "w+") as stream, h5netcdf.File(stream, "w") as file:
        for group, dataset in groups.items():
            target = file if group == "/" else file.create_group(group)
            own = {name: variable for (home, name), variable in large.items() if home == group}
            small = dataset.drop_vars(list(own))
            small.dump_to_store(xr.backends.H5NetCDFStore(target, mode="w"))
            stream.check()
            for name, variable in own.items():
                array = _create(target, name, variable)
                regions = regions_of(variable, REGION_VALUES)
                for region in with_progress(regions, f"Writing {group}"):
                    array[region] = variable[region].values.astype(array.dtype, copy=False)
                    stream.check()


def _create(group: Any, name: str, variable: Variable) -> Any:
    for dim, size in variable.sizes.items():
        if dim not in group.dimensions:
            group.dimensions[dim] = size
    compression = {"compression": "gzip", "shuffle": True, "chunks": _chunks(variable)}
    # netCDF has no booleans, and xarray marks them so.
    boolean = variable.dtype.kind == "b"
    array = group.create_variable(
        name,
        variable.dims,
        "i1" if boolean else variable.dtype,
        **(compression if variable.encoding.get("zlib") else {}),
    )
    array.attrs.update({**variable.attrs, **({"dtype": "bool"} if boolean else {})})
    return array


def _chunks(variable: Variable) -> tuple[int, ...]:
    """Take a region's draws, so that no chunk is written twice, of few scalars at a time."""
    chunks = [part.stop for part in regions_of(variable, REGION_VALUES)[0]]
    for axis in sorted(range(variable.ndim), key=lambda axis: variable.dims[axis] in SAMPLE_DIMS):
        excess = -(-int(np.prod(chunks)) // CHUNK_VALUES)
        chunks[axis] = -(-chunks[axis] // excess)
    return tuple(chunks)
