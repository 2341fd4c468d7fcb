"""Score and time the search for missed modes.

    python -m tests.benchmarks.search modes [--runs 10] [MODEL ...]
    python -m tests.benchmarks.search cost [--runs 3] [MODEL ...]
    python -m tests.benchmarks.search change-point [--runs 100]

modes         how often a default run gets a bound, from its draws alone and with its model
cost          CPU seconds of a search beside `pm.sample`, and of `pb.sample` with and without one;
              each call gets a new model object, so each compiles, from a warm disk cache
change-point  how often the truth lies outside mean +- 1.96 bounds, in short compound runs
"""

import argparse
import logging
import time
import warnings

import numpy as np
import pandas as pd
import pymc as pm

import pymc_burnin as pb
from pymc_burnin.search import search_modes
from tests.benchmarks import models
from tests.benchmarks.modes import HEALTHY, HIDDEN
from tests.benchmarks.scoring import Z95, markdown

# One core, so that the CPU time of this process is all the work.
QUIET = {"cores": 1, "progressbar": False, "compute_convergence_checks": False}
TARGET = 0.05


def runs_of(model, runs, chains, **options):
    """Many runs from one call, which compiles once."""
    trace = pm.sample(model=model, chains=runs * chains, random_seed=0, **QUIET, **options)
    return [trace.isel(chain=slice(chains * run, chains * (run + 1))) for run in range(runs)]


def both_ways(model, traces):
    """Yield the diagnosis of each trace from its draws alone, and with the model."""
    for seed, trace in enumerate(traces):
        alone = pb.diagnose(trace)
        yield alone, pb.diagnose(alone, model=model, random_seed=seed)


def has_bound(found):
    return any(np.isfinite(bounds).any() for bounds in found.rmse_bound.values())


def modes(names, runs):
    for name in names or HIDDEN | HEALTHY:
        model = (HIDDEN | HEALTHY)[name]()
        alone, searched = zip(*both_ways(model, runs_of(model, runs, 4)), strict=True)
        yield (
            name,
            {
                "hidden": name in HIDDEN,
                "bound_alone": np.mean(list(map(has_bound, alone))),
                "bound_with_model": np.mean(list(map(has_bound, searched))),
                "noted": np.mean([any("another mode" in n for n in f.notes) for f in searched]),
            },
        )


def timed(function, *args, **kwargs):
    started = time.process_time()
    result = function(*args, **kwargs)
    return time.process_time() - started, result


def cost(names, runs, healthy=HEALTHY):
    for name in names or healthy:
        build, rounds = healthy[name], []
        for seed in range(runs + 1):
            common = {"chains": 4, "random_seed": seed, **QUIET}
            default, trace = timed(pm.sample, model=build(), **common)
            draws, stats = (trace[group].to_dataset() for group in ("posterior", "sample_stats"))
            search = timed(search_modes, build(), draws, stats=stats, random_seed=seed)[0]
            without, within = (
                timed(pb.sample, target=TARGET, model=build(), search=on, **common)[0]
                for on in (False, True)
            )
            rounds.append([default, search, search / default, without, within / without - 1])
        columns = ["pm.sample", "search", "ratio", "pb.sample", "added"]
        # The first round fills the disk cache.
        yield name, dict(zip(columns, np.median(rounds[1:], axis=0), strict=True))


def change_point(_, runs):
    problem = models.change_point()

    def misses(found):
        errors = {name: abs(found.mean[name].values - mean) for name, mean in problem.means.items()}
        return np.hstack([error > Z95 * found.rmse_bound[n].values for n, error in errors.items()])

    for name, options in {"tuned": {}, "far": {"tune": 50, "initvals": problem.far}}.items():
        traces = runs_of(problem.model, runs, 2, draws=600, **options)
        for way, found in zip(
            ("alone", "model"), zip(*both_ways(problem.model, traces), strict=True), strict=True
        ):
            miss, bound = (np.mean(list(map(figure, found))) for figure in (misses, has_bound))
            yield f"{name}, {way}", {"miss": miss, "refused": 1 - bound}


def main():
    benchmarks = {"modes": (modes, 10), "cost": (cost, 3), "change-point": (change_point, 100)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(HIDDEN | HEALTHY))
    parser.add_argument("--runs", type=int, help="repeats of each model")
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    benchmark, runs = benchmarks[args.benchmark]
    rows = dict(benchmark(args.models, args.runs or runs))
    print(markdown(pd.DataFrame(rows.values(), list(rows)), "case"))


if __name__ == "__main__":
    main()
