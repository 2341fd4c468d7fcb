"""Runs with known answers, for the plots and their curves."""

from functools import cache

import numpy as np
import xarray as xr
from scipy.signal import lfilter

from pymc_burnin.report.diagnose import examine


def ar1(rate, start=0.0, shape=(4, 1000), seed=0):
    """Unit-variance AR(1) chains, displaced by `start` at draw 0."""
    noise = np.random.default_rng(seed).normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - rate**2)
    noise[:, 0] += start
    return lfilter([1], [1, -rate], noise, axis=1)


def schools(start=0.0):
    theta = ar1(0.2, shape=(4, 1000, 3), seed=1)
    return xr.Dataset(
        {
            "mu": (("chain", "draw"), 4 + 3 * ar1(0.9, start)),
            "theta": (("chain", "draw", "school"), theta),
        },
        {"chain": range(4), "draw": range(1000), "school": ["A", "B", "C"]},
    )


@cache
def diagnosis(name):
    apart = {"mu": ar1(0.5) + np.array([[0], [0], [0], [10]])}
    return examine({"healthy": schools(), "far": schools(1e6), "apart": apart}[name])
