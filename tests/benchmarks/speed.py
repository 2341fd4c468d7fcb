"""Time what users call: beside its peers, by interface, and at ten times the usual size.

Each figure is the median of three calls, on a new trace of a new length each time. The peers'
table needs the `benchmarks` extra.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

import pymc_burnin as pb
from tests.benchmarks import scoring
from tests.traces import ar

REPEATS = 3
PEER_SCALARS = 3  # the burn-in detectors take one scalar at a time; their time is scaled up
PEER_SHAPES = [(4, 1000, 10, 2), (4, 1000, 200, 200), (4, 1000, 2000, 2), (4, 100_000, 10, 2)]
INTERFACE_SHAPES = [(4, 800, 12, 3), (4, 3000, 600, 6)]
GROWTH_SHAPES = [(4, 2000, 200, 2), (40, 2000, 200, 2), (4, 20_000, 200, 2), (4, 2000, 2000, 2)]


def trace(chains, draws, scalars, names, seed):
    """AR(1) scalars of mixed rates; the first is the slowest, and starts 25 sds out."""
    rates = np.r_[0.92, np.random.default_rng(seed).uniform(-0.3, 0.8, scalars - 1)]
    draws += 7 * seed
    values = np.stack([ar(r, chains, draws, seed=[seed, i]) for i, r in enumerate(rates)], axis=2)
    values[..., 0] += 25 * rates[0] ** np.arange(draws)
    parts = (part.squeeze().copy() for part in np.array_split(values, names, axis=2))
    return xr.Dataset(
        {f"v{i}": (("chain", "draw", f"d{i}")[: p.ndim], p) for i, p in enumerate(parts)}
    )


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def medians(calls, shape):
    """Time each call, after one round that warms up imports. A pair is (prepare, call)."""
    rounds = []
    for seed in range(REPEATS + 1):
        data = trace(*shape, seed)
        pairs = {k: v if isinstance(v, tuple) else (lambda d: d, v) for k, v in calls.items()}
        rounds.append(
            {name: seconds(call, prepare(data)) for name, (prepare, call) in pairs.items()}
        )
    return pd.DataFrame(rounds[1:]).median()


def name(shape):
    return f"{shape[0]} × {shape[1]:,} × {shape[2]:,}" + " named" * (shape[2] == shape[3])


def stacked(data):
    return np.dstack([values.values for values in data.values()])


def peers():
    from pymbar.timeseries import detect_equilibration
    from red import detect_equilibration_window

    def first(data):
        return np.moveaxis(stacked(data)[..., :PEER_SCALARS], 2, 0).copy()

    def pymbar(series):
        return [detect_equilibration(x.mean(axis=0), nskip=x.shape[1] // 100) for x in series]

    def red(series):
        return [detect_equilibration_window(x, method="min_sse") for x in series]

    rows = {}
    for shape in PEER_SHAPES:
        calls = {"pb.summary": pb.summary, "az.summary": az.summary, "az.mcse": az.mcse}
        # Both detectors try many cuts, and take minutes for each scalar of a long run.
        detectors = {"pymbar": (first, pymbar), "red": (first, red)} if shape[1] <= 10_000 else {}
        row = medians(calls | detectors, shape)
        row[list(detectors)] *= shape[2] / PEER_SCALARS
        rows[name(shape)] = {
            **row,
            "az.summary / pb.summary": row["az.summary"] / row["pb.summary"],
        }
    return pd.DataFrame(rows).T


def interfaces(folder):
    def tree(data):
        return xr.DataTree.from_dict({"posterior": data})

    def netcdf(data):
        tree(data).to_netcdf(folder / "trace.nc")
        return folder / "trace.nc"

    def zarr(data):
        tree(data).to_zarr(folder / "trace.zarr", mode="w")
        return folder / "trace.zarr"

    def frame(data):
        values = stacked(data)
        index = pd.MultiIndex.from_product(map(range, values.shape[:2]), names=["chain", "draw"])
        return pd.DataFrame(values.reshape(len(index), -1), index)

    def python(code):
        return lambda path: subprocess.run(
            [sys.executable, "-c", code, path], check=True, capture_output=True
        )

    def command(*words):
        program = Path(sys.executable).with_name("pymc-burnin")
        return lambda path: subprocess.run([program, *words, path], check=True, capture_output=True)

    calls = {
        "`summary` of a DataTree": (tree, pb.summary),
        "`summary` of an array": (stacked, pb.summary),
        "`summary` of a DataFrame": (frame, pb.summary),
        "`summary` of a netCDF file": (netcdf, pb.summary),
        "`summary` of a Zarr store": (zarr, pb.summary),
        '`summary(recipe="l2")`': lambda data: pb.summary(data, recipe="l2"),
        '`summary(recipe="lp")`': lambda data: pb.summary(data, recipe="lp"),
        "`summary(ci_prob=0.89)`": lambda data: pb.summary(data, ci_prob=0.89),
        "`trim`": (tree, pb.trim),
        "`draws_needed` of a Diagnosis": (pb.diagnose, lambda found: pb.draws_needed(found, 0.01)),
        "`estimate_sd` of a Diagnosis": (pb.diagnose, pb.estimate_sd),
        "`estimate_quantile` of a Diagnosis": (pb.diagnose, lambda f: pb.estimate_quantile(f, 0.1)),
        "`estimate_mean` of a function of all scalars": (
            pb.diagnose,
            lambda f: pb.estimate_mean(f, abs),
        ),
        "new process: `import pymc_burnin`": (netcdf, python("import pymc_burnin")),
        "new process: `pymc-burnin --help`": (netcdf, command("--help")),
        "new process: `pymc-burnin summary`": (netcdf, command("summary")),
    }
    return pd.DataFrame({name(shape): medians(calls, shape) for shape in INTERFACE_SHAPES})


def growth():
    rows = {}
    for shape in GROWTH_SHAPES:
        data = trace(*shape, seed=0)
        tracemalloc.start()
        pb.summary(data)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sizes = {"draws (MB)": data.nbytes / 1e6, "extra memory (MB)": peak / 1e6}
        rows[name(shape)] = {**medians({"seconds": pb.summary}, shape), **sizes}
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["peers", "interfaces", "growth"])
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        tables = {"peers": peers, "interfaces": lambda: interfaces(Path(folder)), "growth": growth}
        print(scoring.markdown(tables[parser.parse_args().table](), "chains × draws × scalars"))


if __name__ == "__main__":
    main()
