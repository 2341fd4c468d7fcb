"""A trace larger than the memory allowed: 8 GB of noise that hides one slow variable.

    python -m tests.benchmarks.large [--scalars 250000] [--folder DIR] [LAYOUT ...]

Each layout is written to a temporary folder, and then analysed and read in fresh processes: once
from the system's cache, and once from the disk. Exits with 1 if a goal is missed. For Linux.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import h5netcdf
import numpy as np
import xarray as xr
import zarr
from scipy.signal import lfilter

import pymc_burnin as pb

CHAINS, DRAWS, SLOW_RATE = 4, 1000, 0.9
DIMS = ("chain", "draw", "unit")
MOST_GB, MOST_READINGS = 1.0, 3
# As DataTree.to_netcdf, ArviZ 0.23's to_netcdf, DataTree.to_zarr and PyMC's ZarrTrace store draws.
LAYOUTS = ("netcdf", "netcdf-zlib", "zarr", "zarr-by-draw")


def hidden_at(scalars):
    return scalars * 5 // 7


def fill(array):
    rng, scalars = np.random.default_rng(1), array.shape[2]
    run = array.chunks[1] if array.chunks and array.chunks[1] > 1 else 50
    steps = rng.standard_normal((CHAINS, 2 * DRAWS)) * np.sqrt(1 - SLOW_RATE**2)
    slow = lfilter([1], [1, -SLOW_RATE], steps)[:, DRAWS:]
    for chain in range(CHAINS):
        for start in range(0, DRAWS, run):
            rows = slice(start, min(start + run, DRAWS))
            values = rng.standard_normal((rows.stop - start, scalars))
            values[:, hidden_at(scalars)] = slow[chain, rows]
            array[chain, rows] = values


def write(path, layout, scalars):
    shape = (CHAINS, DRAWS, scalars)
    if layout.startswith("zarr"):
        chunks = "auto" if layout == "zarr" else (1, 1, scalars)
        group = zarr.create_group(path).create_group("posterior")
        array = group.create_array(
            "x", shape=shape, dtype="f8", chunks=chunks, dimension_names=DIMS
        )
        fill(array)
        return array.chunks
    with h5netcdf.File(path, "w") as file:
        group = file.create_group("posterior")
        group.dimensions = dict(zip(DIMS, shape, strict=True))
        packing = {"compression": "gzip"} if layout == "netcdf-zlib" else {}
        array = group.create_variable("x", DIMS, "f8", **packing)
        fill(array)
        return array.chunks


def read_once(path):
    """Seconds to read every draw in stored order, a few hundred megabytes at a time."""
    start = time.perf_counter()
    options = {"engine": "zarr", "consolidated": False} if path.is_dir() else {"engine": "h5netcdf"}
    with xr.open_datatree(path, cache=False, **options) as tree:
        draws = tree["posterior/x"].variable
        rows = max(draws.encoding.get("preferred_chunks", {}).get("draw", 1), 100)
        for chain in range(CHAINS):
            for first in range(0, DRAWS, rows):
                draws[chain, first : first + rows].to_numpy()
    return round(time.perf_counter() - start, 1)


def drop_from_cache(path):
    os.sync()
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def analyse(path):
    wall, cpu = time.perf_counter(), time.process_time()
    found = pb.diagnose(path)
    table = pb.summary(found)
    return {
        "seconds": round(time.perf_counter() - wall, 1),
        "cpu seconds": round(time.process_time() - cpu),
        "peak GB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
        "n0": found.n0,
        "status": found.status,
        "bounded": int(np.isfinite(table["rmse_bound"]).sum()),
        "beta": round(found.beta, 3),
        "slowest": next(iter(found.slowest.index), None),
    }


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("layouts", nargs="*", default=LAYOUTS, help=", ".join(LAYOUTS))
    parser.add_argument("--scalars", type=int, default=250_000)
    parser.add_argument("--folder", help="where the temporary folder goes")
    options = parser.parse_args()
    if unknown := set(options.layouts) - set(LAYOUTS):
        parser.error(f"unknown layouts {sorted(unknown)}")
    wanted = {"n0": 0, "status": "ok", "slowest": f"x[{hidden_at(options.scalars)}]"}
    missed = False
    for layout in options.layouts:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            path = Path(folder, "trace")
            chunks = in_fresh_process(write, path, layout, options.scalars)
            print(f"{layout}, {options.scalars:,} scalars, chunks {chunks}")
            for source, prepare in {"disk": drop_from_cache, "cache": lambda _: None}.items():
                prepare(path)
                result = in_fresh_process(analyse, path)
                prepare(path)
                result["one read"] = reading = in_fresh_process(read_once, path)
                print(f"  from the {source}: {result}", flush=True)
                missed |= result["peak GB"] > MOST_GB or not wanted.items() <= result.items()
                missed |= result["seconds"] > MOST_READINGS * reading
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
