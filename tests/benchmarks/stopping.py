"""Is the true error within the target when `pb.sample` stops, and what does it spend?

    python -m tests.benchmarks.stopping [--repeats 200] [--plans] [CASE ...]

With --plans, each run is a plain `pm.sample` of the length that `pb.plan` gave.

Exits with 1 if a goal is missed in any case.
"""

import argparse
import functools
import sys
import time
import warnings
from dataclasses import dataclass
from unittest import mock

import numpy as np
import nutpie
import pymc as pm
from pymc.model.transform.optimization import freeze_model

import pymc_burnin as pb
from pymc_burnin.sampling.steps import copy_step
from tests.benchmarks import models

# Errors of batch means, about the exact mean, give the variance that a draw really adds.
BATCHES = 3
MOST_SPENT = 2.0
LEAST_PLANS_MET = 0.95


@dataclass(frozen=True)
class Case:
    problem: object
    target: float
    chains: int
    step: object = None
    far: bool = False


# Targets are set so that the least run is above 1,000 draws a chain.
CASES = {
    "nutpie-60-rates": Case(models.many_rates, 0.012, 4),
    "nutpie-regression": Case(models.regression, 0.025, 4),
    "demetropolisz-bioassay": Case(models.bioassay, 0.06, 2, pm.DEMetropolisZ),
    "metropolis-bioassay-far": Case(
        models.bioassay, 0.08, 2, lambda: pm.Metropolis(blocked=True, scaling=3), far=True
    ),
}


def errors(result, means):
    """Return the kept draws less the exact means, as (chain, draw, scalar)."""
    parts = [result["posterior"][name].values - mean for name, mean in means.items()]
    return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=-1)


def summarise(result, means):
    error = errors(result, means)
    batches = np.array_split(error, BATCHES, axis=1)
    return {
        "met": result.attrs["burnin_target_met"],
        "spent": error.shape[1] + result.attrs["burnin_n0"],
        "squared_error": error.mean(axis=(0, 1)) ** 2,
        "variance": (error**2).mean(axis=(0, 1)),
        "per_draw": np.mean([b.shape[1] * b.mean(axis=1) ** 2 for b in batches], axis=(0, 1)),
    }


def follow_plan(*, target, random_seed, **kwargs):
    plan = pb.plan(target=target, random_seed=random_seed, search=False, **kwargs)
    if "step" in kwargs:  # pm.sample would leave its tuning in the shared step.
        kwargs["step"] = copy_step(kwargs["step"], pm.modelcontext(None))
    kwargs |= {"random_seed": 10**6 + random_seed, "compute_convergence_checks": False}
    result = pb.trim(pm.sample(plan.draws, **kwargs), n0=plan.n0)
    result.attrs["burnin_target_met"] = int(pb.diagnose(result).shortfall(target) <= 1)
    return result


def repeat(case, repeats, draw):
    problem = case.problem()
    with freeze_model(problem.model):  # Keeps its compiled functions.
        kwargs = {"step": case.step(), "tune": 500} if case.step else {"nuts_sampler": "nutpie"}
        kwargs |= {"initvals": problem.far, "tune": 0} if case.far else {}
        kwargs |= {"target": case.target, "chains": case.chains, "cores": 1, "quiet": True}
        runs = [
            summarise(draw(random_seed=seed, **kwargs), problem.means) for seed in range(repeats)
        ]
    return {key: np.array([run[key] for run in runs]) for key in runs[0]}


def score(name, case, runs, plans):
    """Print a row and return whether it passes."""
    met = runs["met"] == 1
    allowed = case.target**2 * runs["variance"].mean(axis=0)
    squared = runs["squared_error"] / allowed
    worst = squared[:, squared.mean(axis=0).argmax()]
    rmse = np.sqrt(worst.mean())
    noise = worst.std(ddof=1) / np.sqrt(worst.size) / (2 * rmse)
    # The least run is charged nothing for burn-in.
    least = (runs["per_draw"].mean(axis=0) / allowed).max() / case.chains
    spent = np.median(runs["spent"])
    print(
        f"| {name} | {case.chains} | {case.target} | {met.sum()}/{met.size} "
        f"| {rmse:.2f} ± {noise:.2f} | {spent:,.0f} | {least:,.0f} | {spent / least:.2f} |",
        flush=True,
    )
    return rmse <= 1 and (met.mean() >= LEAST_PLANS_MET if plans else spent <= MOST_SPENT * least)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--plans", action="store_true")
    args = parser.parse_args()
    draw = follow_plan if args.plans else functools.partial(pb.sample, search=False)
    warnings.simplefilter("ignore", pb.BurninWarning)
    print("| case | chains | target (sd) | met | true RMSE / target ", end="")
    print("| median draws | least draws | ratio |\n|" + "---|" * 8)
    # nutpie would otherwise spend most of the benchmark compiling the same model.
    with mock.patch("nutpie.compile_pymc_model", functools.cache(nutpie.compile_pymc_model)):
        passed = [
            score(n, CASES[n], repeat(CASES[n], args.repeats, draw), args.plans) for n in args.cases
        ]
    print(f"\n{time.process_time():.0f} CPU seconds")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
