"""A temporary copy of a variable whose stored chunks cut across all of its columns."""

import itertools
import math
import tempfile
from collections.abc import Hashable, Iterable

import numpy as np
import xarray as xr

from pymc_burnin.adapters import SAMPLE_DIMS, Variable
from pymc_burnin.adapters.guarded_file import GuardedFile
from pymc_burnin.adapters.threads import in_threads


def stored_chunk(variable: Variable, dim: Hashable) -> int:
    """Return the length of a variable's chunks along `dim`, in Dask or on disk; 1 if unchunked."""
    if variable._in_memory:  # It still remembers how it was stored.
        return 1
    on_disk = variable.encoding.get("preferred_chunks", {}).get(dim, 1)
    return int(min(max(variable.chunksizes.get(dim, [on_disk])), variable.sizes[dim]))


def with_progress[Item](items: Iterable[Item], description: str) -> Iterable[Item]:
    """Show a passing progress bar, in a terminal or a notebook."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    unseen = not (console.is_terminal or console.is_jupyter)
    return track(items, description, console=console, transient=True, disable=unseen)


def copy_unchunked(variable: Variable, values_at_once: int) -> Variable:
    """Read each chunk once, into a file that is cheap to read by column and vanishes after use."""
    import h5netcdf  # type: ignore[import-untyped]

    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    dims, regions = [str(dim) for dim in variable.dims], regions_of(variable, values_at_once)
    chunks = _slab_of(regions[0], variable, values_at_once)
    # netCDF has neither booleans nor half precision.
    dtype = np.promote_types(variable.dtype, np.float32)
    # The next region is decoded while this one is written.
    parts = in_threads((variable[region].to_numpy for region in regions), ahead=1)
    with GuardedFile(file.fileno(), "r+", closefd=False) as raw, h5netcdf.File(raw, "w") as target:
        target.dimensions = dict(zip(dims, variable.shape, strict=True))
        stored = target.create_variable("values", dims, dtype, chunks=chunks)
        for region, values in zip(with_progress(regions, "Copying draws"), parts, strict=True):
            stored[region] = values
            if raw.error:
                raw.error.strerror = (
                    f"{raw.error.strerror}, in copying {variable.nbytes / 1e9:.2g} GB of draws to "
                    f"'{tempfile.gettempdir()}'. Set TMPDIR to a folder with more room"
                )
                break
    # HDF5 reads a partly filled chunk a few values at a time, unless it fits the cache.
    cache = {"rdcc_nbytes": math.prod(chunks) * dtype.itemsize}
    copy = xr.open_dataset(file, engine="h5netcdf", cache=False, driver_kwds=cache)
    return copy.variables["values"]


def _slab_of(region: tuple[slice, ...], variable: Variable, values_at_once: int) -> tuple[int, ...]:
    """Return the shape of what a region shares with a slab: few columns, with all their draws."""
    shape, columns = {}, values_at_once // math.prod(variable.sizes[dim] for dim in SAMPLE_DIMS)
    for dim, part in reversed(list(zip(variable.dims, region, strict=True))):
        shape[dim] = part.stop if dim in SAMPLE_DIMS else max(min(part.stop, columns), 1)
        columns //= 1 if dim in SAMPLE_DIMS else variable.sizes[dim]
    return tuple(shape[dim] for dim in variable.dims)


def regions_of(variable: Variable, values_at_once: int) -> list[tuple[slice, ...]]:
    """Tile a variable with whole chunks, grown along the last axes first."""
    steps = [stored_chunk(variable, dim) for dim in variable.dims]
    for axis in reversed(range(variable.ndim)):
        grown = steps[axis] * max(values_at_once // math.prod(steps), 1)
        steps[axis] = min(grown, variable.shape[axis])
    cuts = (
        [slice(start, min(start + step, size)) for start in range(0, size, step)]
        for size, step in zip(variable.shape, steps, strict=True)
    )
    return list(itertools.product(*cuts))
