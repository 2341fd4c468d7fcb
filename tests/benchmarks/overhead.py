"""The time of `pb.sample` beside one `pm.sample` of the same length, and that of its extras.

    python -m tests.benchmarks.overhead [--repeats 2] [--cpu] [CASE ...]

The two sides alternate, and each is given its best time. The search for modes has a goal of its
own, so it is off here. With --cpu, the times are CPU seconds of all processes, which a busy
machine disturbs less. Exits with 1 if a goal is missed.
"""

import argparse
import logging
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pymc as pm

import pymc_burnin as pb
from pymc_burnin.sampling.checkpoint import Checkpoint

MOST_RATIO = 1.3
MOST_SHARE = 0.05  # For the monitor, and for the checkpoint.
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


def cpu_time():
    return sum(os.times()[:4])


def timed(function, *args, clock=time.perf_counter, **kwargs):
    started = clock()
    result = function(*args, **kwargs)
    return clock() - started, result


def compare(name, repeats, clock):
    build, target, sampler = CASES[name]
    ours, theirs, goal = [], [], {"target": target, "search": False}
    with build():
        planned = pb.plan(**goal, **COMMON, **sampler())  # Also warms the compiler.
        for _ in range(repeats):
            seconds, result = timed(pb.sample, clock=clock, **goal, **COMMON, **sampler())
            ours.append(seconds)
            draws = result["posterior"].sizes["draw"] + result.attrs["burnin_n0"]
            theirs.append(timed(pm.sample, draws, clock=clock, **COMMON, **sampler())[0])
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
    return share <= MOST_SHARE


def checkpoint_share(name):
    """Time the writes from inside, for the same reason."""
    build, target, sampler = CASES[name]
    write, spent = Checkpoint.write, []

    def timed_write(*args):
        spent.append(timed(write, *args)[0])

    patch = mock.patch.object(Checkpoint, "write", timed_write)
    with build(), patch, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.nc")
        seconds = timed(pb.sample, target=target, checkpoint=path, **COMMON, **sampler())[0]
    share = sum(spent) / (seconds - sum(spent))
    print(
        f"Checkpoint, {name}: {len(spent)} writes, {sum(spent):.2f} s of {seconds:.1f}, {share:.1%}"
    )
    return share <= MOST_SHARE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--cpu", action="store_true")
    args = parser.parse_args()
    logging.getLogger("pymc").setLevel(logging.ERROR)
    warnings.simplefilter("error", pb.BurninWarning)  # A run that gave up would time nothing.
    print(f"PyMC {pm.__version__}, 4 chains on 2 cores\n")
    print("| sampler | parameters | draws | pb.sample (s) | pm.sample (s) | ratio | plan | load |")
    print("|" + "---|" * 8)
    clock = cpu_time if args.cpu else time.perf_counter
    passed = [compare(name, args.repeats, clock) for name in args.cases]
    passed += [monitor_share(), *map(checkpoint_share, args.cases)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
