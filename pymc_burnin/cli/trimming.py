"""Which files ``pymc-burnin trim`` writes, and what writes each."""

import os
from collections.abc import Callable
from pathlib import Path

import xarray as xr

from pymc_burnin.adapters.cut import cut_draws
from pymc_burnin.adapters.text_files import TextFiles, Writer
from pymc_burnin.adapters.writing import write_trace

STORES = (".nc", ".zarr")


def writers(
    trace: xr.DataTree | TextFiles, out: Path, group: str, remark: Callable[[str], None]
) -> dict[Path, Writer]:
    if not isinstance(trace, TextFiles) or out.suffix.lower() in STORES:
        return {out: lambda path, n0: write_trace(cut_draws(trace, n0, group, remark), path)}
    if group != "posterior":
        raise ValueError("A text file keeps its warm-up. To cut that, write to .nc or .zarr.")
    paths = [Path(os.path.abspath(text.path)) for text in trace.texts]
    if len(paths) == 1 and not out.is_dir():
        return trace.writers([out])
    if out.exists() and not out.is_dir():
        raise ValueError(f"Several files are written into a folder, but '{out}' is a file.")
    # Runs in folders of their own often share one file name.
    common = os.path.commonpath([path.parent for path in paths])
    return trace.writers([out / path.relative_to(common) for path in paths])
