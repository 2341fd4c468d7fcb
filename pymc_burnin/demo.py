"""Two fits with exact answers: one from a bad start, and one that misses a mode."""

import logging

import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats

from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.summary import summary
from pymc_burnin.report.table import DISPLAYED

CHAINS, DRAWS = 4, 3000
PRIOR_SD, NOISE_SD = 10.0, 2.0
START = {"intercept": 60.0, "slope": -40.0}
X = np.linspace(-1.5, 2.0, 8)
Y = np.array([-2.9, 0.7, -1.1, 2.4, 0.6, 4.9, 3.2, 5.8])
# A place on a road, from its measured distance to a mast: it can lie on either side.
MAST, DISTANCE, DISTANCE_SD, PLACE_SD = 10.0, 8.0, 0.3, 20.0
QUIET = {"chains": CHAINS, "cores": 1, "progressbar": False, "compute_convergence_checks": False}


def exact_posterior() -> tuple[Array, Array]:
    """Return the posterior means and sds of the intercept and the slope."""
    design = np.column_stack([np.ones_like(X), X])
    covariance = np.linalg.inv(design.T @ design / NOISE_SD**2 + np.eye(2) / PRIOR_SD**2)
    return covariance @ design.T @ Y / NOISE_SD**2, np.sqrt(covariance.diagonal())


def exact_place() -> float:
    """Return the posterior mean of the place, by quadrature."""
    place = np.linspace(-2 * PLACE_SD, 2 * PLACE_SD, 8001)
    likelihood = stats.norm.pdf(DISTANCE, abs(place - MAST), DISTANCE_SD)
    return float(np.average(place, weights=stats.norm.pdf(place, 0, PLACE_SD) * likelihood))


def report(seed: int) -> str:
    """Run both fits, and return what they show."""
    logging.getLogger("pymc").setLevel(logging.ERROR)
    return "\n\n".join([*_bad_start(seed), *_missed_mode(seed)])


def _bad_start(seed: int) -> list[str]:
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
    return [
        f"1. A linear regression, by untuned Metropolis from {distance:.0f} posterior sds away.",
        f">>> pb.diagnose(trace)\n{found}",
        f">>> pb.summary(trace)\n{tables['after the cut'].to_string(float_format=DISPLAYED)}",
        "The posterior is Gaussian, so the true error of each mean is known:",
        pd.concat(errors, axis=1).to_string(float_format="{:.3f}".format, col_space=14),
        "The bound is on the root mean square error. As with a standard error, up to one error in\n"
        "three exceeds it, and one in twenty is twice as large.",
    ]


def _missed_mode(seed: int) -> list[str]:
    """Sample with the defaults, and diagnose the draws alone and then with their model."""
    with pm.Model() as model:
        place = pm.Normal("place", 0, PLACE_SD)
        pm.Normal("distance", abs(place - MAST), DISTANCE_SD, observed=DISTANCE)
        trace = pm.sample(random_seed=seed, **QUIET)
    row = pd.DataFrame(summary(examine(trace), kind="all")).loc["place"]
    return [
        f"2. A place on a road, measured as {DISTANCE:g} from a mast at {MAST:g}, by NUTS.",
        f"The draws look sound: R-hat is {row['r_hat']:.2f}, and the mean is {row['mean']:.2f} "
        f"with a bound of {row['rmse_bound']:.2g}.\nBut the true mean is {exact_place():.2f}. "
        "Only the model can show that:",
        f">>> pb.diagnose(trace, model=model)\n{examine(trace, model=model, random_seed=seed)}",
    ]


def _sample(seed: int) -> object:
    with pm.Model():
        intercept, slope = (pm.Normal(name, 0, PRIOR_SD) for name in START)
        pm.Normal("y", intercept + slope * X, NOISE_SD, observed=Y)
        return pm.sample(
            DRAWS, tune=0, step=pm.Metropolis(), initvals=START, random_seed=seed, **QUIET
        )
