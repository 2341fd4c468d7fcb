"""Calibrate the bounds of sds, quantiles and probabilities on chains with known marginals.

Each chain is a monotone function of a Gaussian AR(1), or a random walk, started far out. `miss`
is how often the 95% normal interval misses the truth; `width` is the median bound over the true
RMSE of the same estimates.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy import signal, stats

import pymc_burnin as pb
from tests.benchmarks import scoring

SHAPE = (4, 1500)
LAWS = {
    "normal": stats.norm(),
    "gamma": stats.gamma(2),
    "student_10": stats.t(10),
    "cauchy": stats.cauchy(),
}


def copula(law, rate, rng, runs):
    steps = np.sqrt(1 - rate**2) * rng.standard_normal((runs, *SHAPE))
    steps[..., 0] = 6
    return law.isf(stats.norm.sf(signal.lfilter([1], [1, -rate], steps)))


def random_walk(law, rng, runs):
    path = np.full((SHAPE[1], runs, SHAPE[0]), law.mean() + 15 * law.std())
    for t in range(1, SHAPE[1]):
        proposal = path[t - 1] + 2 * law.std() * rng.standard_normal(path.shape[1:])
        gain = law.logpdf(proposal) - law.logpdf(path[t - 1])
        path[t] = np.where(np.log(rng.random(gain.shape)) < gain, proposal, path[t - 1])
    return np.moveaxis(path, 0, -1)


def quantities(law):
    """Each quantity that exists under `law`: its true value, and how to estimate it."""
    level = law.ppf(0.9)
    found = {
        "tail probability": (0.1, lambda run: pb.estimate_mean(run, lambda d: d["x"] > level)),
        "median": (law.median(), lambda run: pb.estimate_quantile(run, 0.5)),
        "5.5% quantile": (law.ppf(0.055), lambda run: pb.estimate_quantile(run, 0.055)),
        "94.5% quantile": (law.ppf(0.945), lambda run: pb.estimate_quantile(run, 0.945)),
    }
    return found | ({"sd": (law.std(), pb.estimate_sd)} if np.isfinite(law.std()) else {})


def score(law, runs):
    """A row for each quantity."""
    rows = {}
    with warnings.catch_warnings(action="ignore", category=pb.BurninWarning):
        diagnoses = [pb.diagnose(run) for run in runs]
        for name, (truth, estimator) in quantities(law).items():
            estimates = [estimator(found) for found in diagnoses]
            value, bound = np.array([(e.flat_value[0], e.flat_bound[0]) for e in estimates]).T
            low, high = np.array([e.interval().to_dataarray()[0] for e in estimates]).T
            answered = np.isfinite(bound)
            rows[name] = {
                "miss": np.mean((truth < low) | (truth > high)),
                "width": np.median(bound) / np.sqrt(np.mean((value - truth)[answered] ** 2)),
                "refused": np.mean(~answered),
            }
    return pd.DataFrame(rows).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, tables = np.random.default_rng(args.seed), []
    for name, law in LAWS.items():
        tables += [score(law, copula(law, rate, rng, args.runs)) for rate in (0.3, 0.9)]
        if name != "cauchy":
            tables.append(score(law, random_walk(law, rng, args.runs)))
    rows = pd.concat(tables).groupby(level=0, sort=False)
    table = rows.agg(
        chains=("miss", "size"),
        miss_mean=("miss", "mean"),
        miss_worst=("miss", "max"),
        width_median=("width", "median"),
        width_worst=("width", "max"),
        refused_worst=("refused", "max"),
    )
    print(scoring.markdown(table, "quantity"))


if __name__ == "__main__":
    main()
