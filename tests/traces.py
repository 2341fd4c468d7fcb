"""Traces that several test modules share."""

import functools

import numpy as np
import xarray as xr
from scipy.signal import lfilter

SCHOOLS = ["a", "b", "c"]


def ar(rate, *shape, seed=0):
    """A stationary Gaussian AR(1) of unit variance, as (chain, draw, ...); 4 x 1000 by default."""
    steps = np.random.default_rng(seed).standard_normal(shape or (4, 1000))
    steps[:, 1:] *= np.sqrt(1 - rate**2)
    return lfilter([1], [1, -rate], steps, axis=1)


def late(seed=0):
    """An AR(0.5) whose first 100 draws are 30 sds out."""
    return ar(0.5, seed=seed) + 30 * (np.arange(1000) < 100)


def posterior():
    """A scalar that arrives late, and a vector that is stationary."""
    return xr.Dataset(
        {
            "mu": (("chain", "draw"), late()),
            "theta": (("chain", "draw", "school"), ar(0.3, 4, 1000, 3, seed=1)),
        },
        {"chain": np.arange(4), "draw": np.arange(1000), "school": SCHOOLS},
        {"note": "kept"},
    )


def tree(**groups):
    return xr.DataTree.from_dict({"posterior": posterior(), **groups})


def stats(**values):
    variables = {name: (("chain", "draw"), array) for name, array in values.items()}
    return xr.Dataset(variables, {"chain": np.arange(4), "draw": np.arange(1000)})


def assert_same_answer(found, expected, rtol=1e-5):
    """Compare two diagnoses, whatever their variables are called."""
    assert (found.n0, found.status) == (expected.n0, expected.status)
    np.testing.assert_allclose(found.beta, expected.beta, rtol=rtol)
    for name in ("mean", "rmse_bound"):
        ours, theirs = (
            np.concatenate([values.values.ravel() for values in getattr(one, name).values()])
            for one in (found, expected)
        )
        np.testing.assert_allclose(ours, theirs, rtol=rtol)


@functools.cache
def model():
    import pymc as pm

    with pm.Model(coords={"school": SCHOOLS}) as model:
        mu = pm.Normal("mu")
        theta = pm.Normal("theta", dims="school")
        pm.Normal("y", mu + theta, 2, observed=[0.5, -1.0, 2.0], dims="school")
    return model


@functools.cache
def _nuts():
    import pymc as pm

    return pm.NUTS(model=model())


def sample(**options):
    """Run PyMC's NUTS for 2 x 300 draws, after 100 of tuning."""
    import pymc as pm

    quiet = {"progressbar": False, "compute_convergence_checks": False}
    size = {"draws": 300, "tune": 100, "chains": 2, "cores": 1}
    return pm.sample(model=model(), step=_nuts(), random_seed=1, **size, **quiet, **options)


@functools.cache
def sampled():
    """One real run, with its warm-up. Tests must not change it."""
    return sample(discard_tuned_samples=False)
