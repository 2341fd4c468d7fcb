"""One NumPy array, with its axes in the order of any bare array."""

from pathlib import Path

import numpy as np
import xarray as xr

from pymc_burnin.adapters.arrays import UNNAMED, from_arrays


def read_file(path: Path) -> xr.DataTree | None:
    if path.suffix.lower() != ".npy":
        return None
    values = np.lib.format.open_memmap(path, mode="r")
    return xr.DataTree.from_dict({"posterior": from_arrays({UNNAMED: np.asarray(values)})})
