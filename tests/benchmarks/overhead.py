"""Wall time of `pb.sample` beside one `pm.sample` of the same length, and the monitor's cost.

    python -m tests.benchmarks.overhead [--repeats 2] [CASE ...]

The two sides alternate, and each is given its best time. Exits with 1 if a goal is missed.
"""

import argparse
import logging
import os
import sys
import time
import warnings

import numpy as np
import pymc as pm

import pymc_burnin as pb

MOST_RATIO = 1.2
MOST_MONITOR_SHARE = 0.05
COMMON = {"chains": 4, "cores": 2, "random_seed": 1, "progressbar": False}


def logistic(predictors, observations):
    rng = np.random.default_rng(0)
    design = rng.standard_normal((observations, predictors))
    outcome = design.mean(axis=1) + rng.logistic(size=observations) > 0
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=design @ pm.Normal("slopes", shape=predictors), observed=outcome)
    return model


def independent(size):
    """The hardest kind: a draw costs hardly more than checking it."""
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=size), observed=np.ones(size))
    return model


# Model, target and sampler, sized so that a run takes ten seconds or more. The wide one would then
# fill several GB, so it is shorter.
CASES = {
    "nuts": (lambda: logistic(20, 500), 0.0035, lambda: {"nuts_sampler": "pymc"}),
    "nutpie": (lambda: logistic(100, 3000), 0.008, lambda: {"nuts_sampler": "nutpie"}),
    "metropolis": (lambda: logistic(3, 100), 0.008, lambda: {"step": pm.Metropolis()}),
    "nutpie-wide": (lambda: independent(1000), 0.006, lambda: {"nuts_sampler": "nutpie"}),
}


def timed(function, *args, **kwargs):
    started = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - started, result


def compare(name, repeats):
    build, target, sampler = CASES[name]
    ours, theirs = [], []
    with build():
        planned = pb.plan(target=target, **COMMON, **sampler())  # Also warms the compiler.
        for _ in range(repeats):
            seconds, result = timed(pb.sample, target=target, **COMMON, **sampler())
            ours.append(seconds)
            draws = result["posterior"].sizes["draw"] + result.attrs["burnin_n0"]
            theirs.append(timed(pm.sample, draws, **COMMON, **sampler())[0])
    size = sum(values[0, 0].size for values in result["posterior"].values())
    ratio = min(ours) / min(theirs)
    print(
        f"| {name} | {size:,} | {draws:,} | {min(ours):.1f} | {min(theirs):.1f} | {ratio:.2f} "
        f"| {planned.draws:,} draws, {planned.seconds:.1f} s | {os.getloadavg()[0]:.1f} |",
        flush=True,
    )
    return ratio <= MOST_RATIO


def monitor_share(draws=15000):
    """Time the callback from inside, which resolves what two whole runs could not."""
    monitor, spent = pb.BurninMonitor(), []

    def callback(trace, draw):
        spent.append(timed(monitor, trace, draw)[0])

    with CASES["nuts"][0]():
        seconds = timed(pm.sample, draws, callback=callback, **COMMON)[0]
    spent.append(timed(lambda: monitor.diagnosis)[0])
    share = sum(spent) / (seconds + spent[-1] - sum(spent))
    print(f"\nMonitor, last diagnosis included: {sum(spent):.2f} s of {seconds:.1f}, {share:.1%}")
    return share <= MOST_MONITOR_SHARE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    logging.getLogger("pymc").setLevel(logging.ERROR)
    warnings.simplefilter("error", pb.BurninWarning)  # A run that gave up would time nothing.
    print(f"PyMC {pm.__version__}, 4 chains on 2 cores\n")
    print("| sampler | parameters | draws | pb.sample (s) | pm.sample (s) | ratio | plan | load |")
    print("|" + "---|" * 8)
    passed = [compare(name, args.repeats) for name in args.cases]
    return int(not all([*passed, monitor_share()]))


if __name__ == "__main__":
    sys.exit(main())
