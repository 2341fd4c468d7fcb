"""Independent draws from one mode of a model, as a run that stayed there would give them."""

import numpy as np
import pymc as pm
import xarray as xr


def as_draws(**variables):
    """Label arrays of (chain, draw, ...) as a posterior group."""
    return xr.Dataset(
        {
            name: (("chain", "draw", *(f"{name}_dim_{i}" for i in range(values.ndim - 2))), values)
            for name, values in variables.items()
        }
    ).pipe(lambda draws: draws.assign_coords({dim: range(n) for dim, n in draws.sizes.items()}))


def normal(mean=0.0, sd=1.0, seed=0, draws=500):
    return np.random.default_rng(seed).normal(mean, sd, size=(4, draws, *np.shape(mean)))


def two_wells(weight=0.3, at=20.0, sd=2.0):
    """A standard normal, and a second mode whose weight, place and width are data."""
    with pm.Model() as model:
        weight, at, sd = map(pm.Data, ("weight", "at", "sd"), (weight, at, sd), strict=True)
        x = pm.NormalMixture("x", w=[1 - weight, weight], mu=[0, at], sigma=[1, sd])
        pm.Deterministic("double", 2 * x)
    return model


def first_well(seed=0, draws=500):
    x = normal(seed=seed, draws=draws)
    return as_draws(x=x, double=2 * x)


def sample(model, draws=300, **options):
    options = {"tune": 300, "chains": 2, "cores": 1, "random_seed": 0} | options
    return pm.sample(
        draws, model=model, progressbar=False, compute_convergence_checks=False, **options
    )


def group(trace, name="posterior"):
    return trace[name].to_dataset()
