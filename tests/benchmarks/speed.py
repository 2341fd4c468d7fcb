"""Time what users call: beside its peers, by interface, and at ten times the usual size.

Each figure is the median of three calls, on a new trace of a new length each time.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import xarray as xr

import pymc_burnin as pb
from tests.benchmarks import scoring
from tests.memory import with_peak
from tests.traces import ar

REPEATS = 3
PEER_SHAPES = [(4, 1000, 10, 2), (4, 1000, 200, 200), (4, 1000, 2000, 2), (4, 100_000, 10, 2)]
INTERFACE_SHAPES = [(4, 800, 12, 3), (4, 3000, 600, 6)]
GROWTH_SHAPES = [
    (4, 2000, 200, 2),
    (40, 2000, 200, 2),
    (4, 20_000, 200, 2),
    (4, 2000, 2000, 2),
    (4, 200_000, 200, 2),
    (4, 2000, 20_000, 2),
]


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


def nuts(data):
    """A run of nutpie of the same size as `data`, with all its statistics."""
    return sampled(*stacked(data).shape)


@functools.lru_cache(maxsize=1)
def sampled(chains, draws, scalars):
    return nutpie.sample(hierarchy(scalars), draws=draws, chains=chains, seed=1, progress_bar=False)


@functools.cache
def hierarchy(scalars):
    y = np.random.default_rng(0).normal(0, 2, scalars - 2)
    with pm.Model() as model:
        effects = pm.Normal("mu") + pm.HalfNormal("tau", 2) * pm.Normal("z", shape=y.size)
        pm.Normal("y", effects, 2, observed=y)
    return nutpie.compile_pymc_model(model)


def peers():
    calls = {"pb.summary": pb.summary, "az.summary": az.summary, "az.mcse": az.mcse}
    table = pd.DataFrame({name(shape): medians(calls, shape) for shape in PEER_SHAPES}).T
    return table.assign(**{"times as fast": table["az.summary"] / table["pb.summary"]})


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

    def of(function, *arguments, **options):
        return lambda data: function(data, *arguments, **options)

    def counts(data):
        return (data + 1).clip(0).round().astype(int)

    def all_far(data):
        return data + 25 * 0.9 ** xr.DataArray(np.arange(data.sizes["draw"]), dims="draw")

    def saved(function, **options):
        return lambda data: function(data, **options).savefig(folder / "plot.png")

    def csv(data):
        frame(data).to_csv(folder / "trace.csv", float_format="%.6g")
        return folder / "trace.csv"

    def eight(data):
        some = xr.Dataset({"x": (("chain", "draw", "unit"), stacked(data)[..., :8])})
        return tree(some.assign_coords({dim: range(size) for dim, size in some.sizes.items()}))

    # Each call with the ArviZ call nearest to it.
    calls = {
        "`summary` of a DataTree": (tree, pb.summary, "az.summary"),
        "`summary` of an array": (stacked, pb.summary, "az.summary"),
        "`summary` of a DataFrame": (frame, pb.summary, "az.summary"),
        "`summary` of a netCDF file": (netcdf, pb.summary, "az.summary"),
        "`summary` of a Zarr store": (zarr, pb.summary, "az.summary"),
        "`summary` of a CSV file": (csv, pb.summary, "read_csv, az.summary"),
        "`summary` of NUTS output": (nuts, pb.summary, "az.summary of the same"),
        "`summary` of counts": (counts, pb.summary, "az.summary"),
        "`summary`, every scalar far out": (all_far, pb.summary, "az.summary"),
        '`summary(var_names="v1")`': (tree, of(pb.summary, "v1"), "az.summary"),
        '`summary(recipe="l2")`': (tree, of(pb.summary, recipe="l2"), "az.summary"),
        "`summary(ci_prob=0.89)`": (tree, of(pb.summary, ci_prob=0.89), "az.summary"),
        '`summary(kind="all")`': (tree, of(pb.summary, kind="all"), "az.summary"),
        "`trim`": (tree, pb.trim, "az.summary"),
        "`draws_needed` of a Diagnosis": (pb.diagnose, of(pb.draws_needed, 0.01), "az.ess"),
        "`estimate_mean` of a function": (pb.diagnose, of(pb.estimate_mean, abs), "az.mcse"),
        "`estimate_sd`": (pb.diagnose, pb.estimate_sd, "az.mcse, sd"),
        "`estimate_quantile`": (pb.diagnose, of(pb.estimate_quantile, 0.1), "az.mcse, quantile"),
        "`plot_burnin`": (pb.diagnose, saved(pb.plot_burnin), "az.plot_trace_dist"),
        "`plot_error_bound`": (
            pb.diagnose,
            saved(pb.plot_error_bound, max_vars=8),
            "az.plot_ess_evolution",
        ),
        "`plot_spectrum`": (pb.diagnose, saved(pb.plot_spectrum), "az.plot_autocorr"),
        "`plot_convergence`": (pb.diagnose, saved(pb.plot_convergence), "az.plot_autocorr"),
        "`pymc-burnin summary`, a new process": (netcdf, command("summary"), "import arviz"),
    }
    nearest = {
        "az.summary": az.summary,
        "az.summary of the same": (nuts, az.summary),
        "read_csv": (csv, pd.read_csv),
        "az.ess": az.ess,
        "az.mcse": az.mcse,
        "az.mcse, sd": of(az.mcse, method="sd"),
        "az.mcse, quantile": of(az.mcse, method="quantile", prob=0.1),
        "az.plot_trace_dist": (eight, saved(az.plot_trace_dist, compact=False)),
        "az.plot_ess_evolution": (eight, saved(az.plot_ess_evolution)),
        "az.plot_autocorr": (eight, saved(az.plot_autocorr)),
        "import arviz": (netcdf, python("import arviz")),
    }
    table = pd.DataFrame({"beside": {call: peer for call, (_, _, peer) in calls.items()}})
    for shape in INTERFACE_SHAPES:
        times = medians({call: parts[:2] for call, parts in calls.items()} | nearest, shape)
        times["read_csv, az.summary"] = times["read_csv"] + times["az.summary"]
        table[f"{name(shape)}, s"] = times
        table[f"{name(shape)}, times as fast"] = table["beside"].map(times) / times
    return table


def growth():
    rows = {}
    for shape in GROWTH_SHAPES:
        data = trace(*shape, seed=0)
        peak = with_peak(pb.summary, data)[1]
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
