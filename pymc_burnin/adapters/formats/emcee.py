"""emcee's HDF5 backend: ``chain`` by step, walker and parameter, and ``log_prob``."""

from pathlib import Path

import numpy as np
import xarray as xr

from pymc_burnin.adapters.stacking import FILE_ROW, FILE_ROWS, check_values

SIGNATURE = b"\x89HDF"
DEFAULT_NAME = "mcmc"


def read_file(path: Path) -> xr.DataTree | None:
    # Through a file object h5py takes no lock, so it does not stop a running sampler.
    with path.open("rb") as stream:
        if stream.read(len(SIGNATURE)) != SIGNATURE:
            return None
        import h5py  # type: ignore[import-untyped]

        try:
            file = h5py.File(stream)
        except OSError:
            return None  # The reader of netCDF files names the damage.
        with file:
            runs = [name for name in file if "nwalkers" in file[name].attrs]
            if not runs:
                return None
            if len(runs) > 1 and DEFAULT_NAME not in runs:
                raise ValueError(f"It holds the runs {runs}. Pass one as an array with named axes.")
            run = file[DEFAULT_NAME if DEFAULT_NAME in runs else runs[0]]
            steps = int(run.attrs["iteration"])  # Later rows are allocated, but unwritten.
            check_values(steps * np.prod(run["chain"].shape[1:]))
            values, log_prob = run["chain"][:steps], run["log_prob"][:steps]
    coords = {"chain": np.arange(values.shape[1]), "draw": np.arange(steps)}
    places = {FILE_ROW: ("draw", coords["draw"]), FILE_ROWS: steps}
    draws = {"x": (("chain", "draw", "x_dim_0"), values.swapaxes(0, 1))}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(draws, coords | places, {"inference_library": "emcee"}),
            "sample_stats": xr.Dataset({"lp": (("chain", "draw"), log_prob.T)}, coords),
        }
    )
