"""Writing an output whole or not at all, and never over the input."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

ZARR_MARKS = ("zarr.json", ".zgroup")


@contextmanager
def staged(out: Path, source: Path, force: bool) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `out` once the block has succeeded."""
    _check(out, source, force)
    with tempfile.TemporaryDirectory(prefix=".pymc-burnin-", dir=out.parent) as folder:
        draft = Path(folder, f"new{out.suffix}")
        yield draft
        _check(out, source, force)  # The work may have taken minutes.
        if not (out.exists() and (out.is_dir() or draft.is_dir())):
            draft.replace(out)
            return
        # No rename puts a folder over another, so the old one steps aside first.
        old = Path(folder, "old")
        try:
            out.replace(old)
            draft.replace(out)
        finally:
            if not out.exists():
                old.replace(out)


def write_trace(trace: xr.DataTree, path: Path) -> None:
    # Chunk shapes and codecs describe the source, and may suit neither this size nor this format.
    trace = trace.copy()
    for node in trace.subtree:
        for variable in node.variables.values():
            variable.encoding = {"zlib": True} if variable.encoding.get("zlib") else {}
    if path.suffix == ".zarr":
        trace.to_zarr(path)
    else:
        trace.to_netcdf(path, engine="h5netcdf")


def _check(out: Path, source: Path, force: bool) -> None:
    target, origin = out.resolve(), source.resolve()
    nested = target.is_relative_to(origin) or origin.is_relative_to(target)
    if nested or (out.exists() and source.exists() and out.samefile(source)):
        raise ValueError(f"Writing '{out}' would change the input, '{source}'.")
    if not out.parent.is_dir():
        raise ValueError(f"There is no folder '{out.parent}' to write into.")
    if out.exists() and not (out.is_file() or any((out / mark).exists() for mark in ZARR_MARKS)):
        raise ValueError(f"'{out}' exists, and is neither a file nor a Zarr store.")
    if out.exists() and not force:
        raise ValueError(f"'{out}' exists; pass --force to replace it.")
