"""Reading a large Stan CSV, trimming a trace larger than the memory allowed, and starting up.

    python -m tests.benchmarks.files stan [--megabytes 500] [--columns 50 500 5000]
    python -m tests.benchmarks.files trim [--scalars 250000] [--layouts netcdf ...] [--out .nc ...]
    python -m tests.benchmarks.files start

Files are written to a temporary folder and deleted. Timings are the best of three interleaved
runs, with the file in the system's cache. Exits with 1 if a goal is missed. For Linux.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pymc_burnin as pb
from pymc_burnin.adapters.groups import read_groups
from tests.benchmarks import large
from tests.traces import ar, tree

MOST_TIMES_PANDAS, MOST_FOR_TENFOLD, MOST_GB_TO_TRIM = 1.5, 12, 1.5
COMMAND = [sys.executable, "-c", "from pymc_burnin.cli import main; main()"]


def write_stan(path, megabytes, columns):
    """One chain of AR(0.3) in a vector, to Stan's six digits."""
    names = ["lp__", "accept_stat__", "divergent__", *(f"x.{i + 1}" for i in range(columns))]
    with path.open("w") as file:
        file.write(f"# stan_version_major = 2\n# method = sample\n{','.join(names)}\n")
        file.write("# Adaptation terminated\n")
        while file.tell() < megabytes * 1e6:
            values = ar(0.3, 1, 500_000 // columns, columns + 3, seed=file.tell())[0]
            values[:, 1:3] = 0.9, 0
            block = io.StringIO()
            np.savetxt(block, values, "%.6g", ",")
            file.write(block.getvalue())
        file.write("#  Elapsed Time: 1 seconds (Total)\n")


def best(**calls):
    """Return each call's least wall and CPU seconds, those of child processes included."""
    runs = {name: [] for name in calls}
    for _ in range(3):
        for name, call in calls.items():
            wall, cpu = time.perf_counter(), sum(os.times()[:4])
            call()
            runs[name].append([time.perf_counter() - wall, sum(os.times()[:4]) - cpu])
    times = {name: np.min(seconds, axis=0) for name, seconds in runs.items()}
    for name, (wall, cpu) in times.items():
        print(f"  {name}: {wall:.2f} s, {cpu:.2f} s of CPU", flush=True)
    return times


def stan(folder, options):
    met = True
    for columns in options.columns:
        whole, tenth = folder / "whole.csv", folder / "tenth.csv"
        write_stan(whole, options.megabytes, columns)
        write_stan(tenth, options.megabytes / 10, columns)
        print(f"{options.megabytes} MB, {columns:,} parameters")
        times = best(
            read_csv=lambda path=whole: pd.read_csv(path, comment="#"),
            reading=lambda path=whole: read_groups(path, "posterior"),
            diagnose=lambda path=whole: pb.diagnose(path),
            tenth=lambda path=tenth: pb.diagnose(path),
        )
        ratio, growth = (times["diagnose"] / times[other] for other in ("read_csv", "tenth"))
        print(
            f"  diagnose / read_csv {ratio.round(2)}, whole / tenth {growth.round(1)} (wall, CPU)"
        )
        met &= ratio[0] <= MOST_TIMES_PANDAS and growth[0] <= MOST_FOR_TENFOLD
    return met


def trim(folder, options):
    met = True
    for layout in options.layouts:
        with tempfile.TemporaryDirectory(dir=folder) as inner:
            source = Path(inner, "trace")
            large.in_fresh_process(large.write, source, layout, options.scalars)
            for suffix in options.out:
                start, out = time.perf_counter(), Path(inner, f"kept{suffix}")
                imposed = [] if options.n0 is None else ["--n0", str(options.n0)]
                child = subprocess.Popen([*COMMAND, "trim", source, out, *imposed])
                _, status, usage = os.wait4(child.pid, 0)
                peak, seconds = usage.ru_maxrss * 1024 / 1e9, time.perf_counter() - start
                print(f"{layout} to {suffix}: {peak:.2f} GB at most, {seconds:.0f} s", flush=True)
                met &= status == 0 and peak <= MOST_GB_TO_TRIM
    return met


def start(folder, _):
    tree().to_netcdf(folder / "small.nc")
    write_stan(folder / "small.csv", 1, 500)

    def running(*words):
        return lambda: subprocess.run(words, capture_output=True, check=True)

    times = best(
        arviz=running(sys.executable, "-c", "import arviz"),
        netcdf=running(*COMMAND, "summary", folder / "small.nc"),
        stan=running(*COMMAND, "summary", folder / "small.csv"),
    )
    return max(times["netcdf"][0], times["stan"][0]) < times["arviz"][0]


def main():
    benchmarks = {"stan": stan, "trim": trim, "start": start}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--columns", type=int, nargs="+", default=[50, 500, 5000])
    parser.add_argument("--scalars", type=int, default=250_000)
    parser.add_argument("--layouts", nargs="+", choices=large.LAYOUTS, default=large.LAYOUTS)
    parser.add_argument("--out", nargs="+", choices=[".nc", ".zarr"], default=[".nc", ".zarr"])
    parser.add_argument("--n0", type=int, help="time the writing alone")
    parser.add_argument("--folder", help="where the temporary folder goes")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pb.BurninWarning)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        return int(not benchmarks[options.benchmark](Path(folder), options))


if __name__ == "__main__":
    sys.exit(main())
