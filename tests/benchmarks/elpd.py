"""Check the manual's bound on the Monte Carlo error of elpd_loo against repeated runs.

The model is a normal regression with a known noise and a flat prior, so its posterior and its
leave-one-out densities are exact. Each run is 4 x 1,000 draws of an AR(1) with that posterior.
`true_rmse` is that of ArviZ's PSIS estimate about the exact elpd_loo, `width` the median bound
over it, and `miss` how often the estimate lies over 1.96 bounds from the truth.
"""

import argparse
import warnings

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

import pymc_burnin as pb
from tests.traces import ar

# Observations, coefficients, the chains' rate, and how many sds off the most influential y lies.
CASES = {
    "independent": (50, 3, 0.0, 0),
    "like NUTS": (50, 3, 0.5, 0),
    "slow": (50, 3, 0.9, 0),
    "many coefficients": (100, 15, 0.5, 0),
    "an outlier": (50, 3, 0.5, 5),
}


def weight_total(log_likelihood):
    """The function of docs/elpd.md, whose mean has the error of elpd_loo to first order."""
    weights = np.exp(log_likelihood.min(["chain", "draw"]) - log_likelihood)
    relative = weights / weights.mean(["chain", "draw"])
    return relative.sum([dim for dim in relative.dims if dim not in ("chain", "draw")])


def regression(observations, coefficients, outlier):
    """Return the exact elpd_loo, and a function from standard normal draws to a trace."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(observations, coefficients)), rng.normal(size=observations)
    y[np.linalg.norm(x, axis=1).argmax()] += outlier
    covariance = np.linalg.inv(x.T @ x)
    mean, leverage = covariance @ x.T @ y, np.einsum("ij,jk,ik->i", x, covariance, x)
    exact = stats.norm.logpdf((y - x @ mean) / (1 - leverage), scale=(1 - leverage) ** -0.5).sum()

    def trace(normal):
        beta = mean + normal @ np.linalg.cholesky(covariance).T
        coords = {"chain": range(len(beta)), "draw": range(beta.shape[1])}
        groups = {
            "posterior": {"beta": (("chain", "draw", "coefficient"), beta)},
            "log_likelihood": {"y": (("chain", "draw", "obs"), stats.norm.logpdf(y - beta @ x.T))},
        }
        return xr.DataTree.from_dict({k: xr.Dataset(v, coords) for k, v in groups.items()})

    return exact, trace


def score(observations, coefficients, rate, outlier, runs):
    exact, trace = regression(observations, coefficients, outlier)
    rows = []
    for seed in range(runs):
        idata = trace(ar(rate, 4, 1000, coefficients, seed=seed))
        total = weight_total(idata["log_likelihood"]["y"])
        bound = pb.estimate_mean(idata, lambda _, total=total: total).rmse_bound["f"]
        loo = az.loo(idata, pointwise=True)
        rows.append((loo.elpd - exact, float(bound), float(loo.pareto_k.max())))
    error, bound, shape = np.transpose(rows)
    rmse, given = np.sqrt(np.mean(error**2)), np.isfinite(bound)
    return {
        "true_rmse": rmse,
        "width": np.median(bound[given]) / rmse,
        "miss": np.mean(np.abs(error[given]) > 1.96 * bound[given]),
        "refused": 1 - given.mean(),
        "pareto_k": np.median(shape),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", UserWarning)
    table = pd.DataFrame({name: score(*case, runs) for name, case in CASES.items()}).T
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
