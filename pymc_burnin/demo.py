"""A regression whose posterior is known exactly, sampled from a bad start."""

import logging

import numpy as np
import pandas as pd
import pymc as pm

from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.summary import summary
from pymc_burnin.report.table import DISPLAYED

CHAINS, DRAWS = 4, 3000
PRIOR_SD, NOISE_SD = 10.0, 2.0
START = {"intercept": 60.0, "slope": -40.0}
X = np.linspace(-1.5, 2.0, 8)
Y = np.array([-2.9, 0.7, -1.1, 2.4, 0.6, 4.9, 3.2, 5.8])


def exact_posterior() -> tuple[Array, Array]:
    """Return the posterior means and sds of the intercept and the slope."""
    design = np.column_stack([np.ones_like(X), X])
    covariance = np.linalg.inv(design.T @ design / NOISE_SD**2 + np.eye(2) / PRIOR_SD**2)
    return covariance @ design.T @ Y / NOISE_SD**2, np.sqrt(covariance.diagonal())


def report(seed: int) -> str:
    """Sample, and set the true error of each mean beside its bound, with and without the cut."""
    trace = _sample(seed)
    found, uncut = examine(trace, list(START)), examine(trace, list(START), n0=0)
    mean, sd = exact_posterior()
    tables = {"all draws": summary(uncut), "after the cut": summary(found)}
    errors = {
        name: pd.DataFrame({"true error": abs(table["mean"] - mean), "bound": table["rmse_bound"]})
        for name, table in tables.items()
    }
    distance = np.abs((list(START.values()) - mean) / sd).max()
    sections = [
        f"A linear regression, by untuned Metropolis from {distance:.0f} posterior sds away.",
        f">>> pb.diagnose(trace)\n{found}",
        f">>> pb.summary(trace)\n{tables['after the cut'].to_string(float_format=DISPLAYED)}",
        "The posterior is Gaussian, so the true error of each mean is known:",
        pd.concat(errors, axis=1).to_string(float_format="{:.3f}".format, col_space=14),
        "The bound is on the root mean square error. As with a standard error, up to one error in\n"
        "three exceeds it, and one in twenty is twice as large.",
    ]
    return "\n\n".join(sections)


def _sample(seed: int) -> object:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    with pm.Model():
        intercept, slope = (pm.Normal(name, 0, PRIOR_SD) for name in START)
        pm.Normal("y", intercept + slope * X, NOISE_SD, observed=Y)
        return pm.sample(
            DRAWS,
            tune=0,
            chains=CHAINS,
            cores=1,
            step=pm.Metropolis(),
            initvals=START,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
        )
