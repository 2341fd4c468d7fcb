"""Does the bound still hold where `pb.sample` chose to stop, on models that mix slowly?

    python -m tests.benchmarks.slow_mixing [--runs 30] [--seed 0] [--target 0.1] [CASE ...]

A run stops at a check that looks good, and a loose target lets it stop soonest. Most models have
no data, so their means are those of the prior. Needs nutpie. Exits with 1 if the goal is missed.
"""

import argparse
import functools
import logging
import sys
import warnings
from unittest import mock

import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import pymc_burnin as pb
from tests.benchmarks import models
from tests.benchmarks.models import Problem

MOST_MISS = 0.05


def funnel():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.math.exp(pm.Normal("log_scale", 0, 1)), shape=8)
    return Problem(model, {"log_scale": 0, "x": 0}, {})


def hierarchy():
    with pm.Model() as model:
        pm.Normal("effects", pm.Normal("mu", 1, 1), pm.Gamma("tau", 3, 3), shape=40)
    return Problem(model, {"mu": 1, "tau": 1}, {})


def groups():
    """Twenty centred group effects that the data barely tell apart; NUTS seldom diverges."""
    y = np.random.default_rng(20).normal(0, np.hypot(1, 0.7), 20)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("effects", 0, pm.HalfNormal("tau", 2), shape=y.size), observed=y)
    tau = np.linspace(0, 10, 20_001)
    variance = 1 + tau**2
    log_weight = -(tau**2) / 8 - (y.size * np.log(variance) + y @ y / variance) / 2
    means = models.average(log_weight, tau=tau, effects=np.outer(tau**2 / variance, y))
    return Problem(model, means, {})


def banana():
    with pm.Model() as model:
        pm.Normal("y", 2 * pm.Normal("x") ** 2, 0.3)
    return Problem(model, {"x": 0, "y": 2}, {})


def two_humps():
    with pm.Model() as model:
        pm.NormalMixture("x", [0.75, 0.25], [-3, 3], 1)
    return Problem(model, {"x": -1.5}, {})


def random_walk():
    with pm.Model() as model:
        scale = pm.LogNormal("scale", 0, 0.7)
        pm.GaussianRandomWalk("path", 0, scale, init_dist=pm.Normal.dist(), shape=25)
    return Problem(model, {"scale": np.exp(0.7**2 / 2)}, {})


def ridge():
    with pm.Model() as model:
        pm.Normal("y", pm.Gamma("x", 2, 1), 0.5)
    return Problem(model, {"x": 2, "y": 2}, {})


def spike_and_slab():
    with pm.Model() as model:
        wide = pm.Bernoulli("wide", 0.3)
        pm.Normal("x", wide, 0.1 + 0.9 * wide)
    return Problem(model, {"wide": 0.3, "x": 0.3}, {})


CASES = {
    "funnel": (funnel, None),
    "hierarchy": (hierarchy, None),
    "groups": (groups, None),
    "banana": (banana, None),
    "two_humps": (two_humps, None),
    "random_walk": (random_walk, None),
    "centred_schools": (models.centred_schools, None),
    "metropolis-ridge": (ridge, pm.Metropolis),
    "metropolis-spike_and_slab": (spike_and_slab, pm.Metropolis),
    "demetropolisz-regression": (models.regression, pm.DEMetropolisZ),
}


def score(build, step, target, seeds):
    problem, rows = build(), []
    with problem.model:
        sampler = {"step": step()} if step else {"nuts_sampler": "nutpie"}
        sampler |= {"chains": 4, "cores": 1, "quiet": True, "search": False, "max_draws": 30_000}
        for seed in seeds:
            result = pb.sample(target=target, random_seed=seed, **sampler)
            found = pb.diagnose(result)
            # Each variable counts once, so that many quick scalars do not hide a slow one.
            missed = [
                (abs(found.mean[name] - mean) > 1.96 * found.rmse_bound[name]).mean().item()
                for name, mean in problem.means.items()
            ]
            met = result.attrs["burnin_target_met"]
            draws = found.draws + result.attrs["burnin_n0"]
            rows.append({"met": met, "miss": np.mean(missed) if met else np.nan, "draws": draws})
    return pd.DataFrame(rows).agg({"met": "mean", "miss": "mean", "draws": "median"})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--target", type=float, default=0.1)
    args = parser.parse_args()
    warnings.simplefilter("ignore", pb.BurninWarning)
    logging.disable(logging.ERROR)
    seeds, misses = 1000 * args.seed + np.arange(args.runs), []
    print("| case | met | miss | median draws |\n|---|---|---|---|")
    # nutpie would otherwise spend most of the benchmark compiling the same model.
    compile_once = functools.cache(lambda model, real=nutpie.compile_pymc_model: real(model))
    with mock.patch("nutpie.compile_pymc_model", lambda model, **_: compile_once(model)):
        for name in args.cases:
            met, miss, draws = score(*CASES[name], args.target, seeds.tolist())
            misses.append(miss)
            print(f"| {name} | {met:.2f} | {miss:.3f} | {draws:,.0f} |", flush=True)
    print(f"| mean | | {np.nanmean(misses):.3f} | |")
    return int(np.nanmean(misses) > MOST_MISS)


if __name__ == "__main__":
    sys.exit(main())
