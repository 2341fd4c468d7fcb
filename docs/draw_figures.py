"""Redraw every figure of the manual: ``python docs/draw_figures.py``."""

import warnings
from pathlib import Path

import numpy as np
import pymc as pm
from PIL import Image

import pymc_burnin as pb

FIGURES = Path(__file__).parent / "figures"
SAMPLING = {"tune": 0, "chains": 4, "cores": 1, "random_seed": 1, "progressbar": False}


def bad_start():
    """A regression by Metropolis, with no warm-up, started far from its posterior."""
    rng = np.random.default_rng(1)
    x = rng.normal(0.8, 1, size=40)
    with pm.Model():
        intercept, slope = pm.Normal("intercept", 0, 10), pm.Normal("slope", 0, 10)
        sigma = pm.HalfNormal("sigma", 2)
        pm.Normal("y", intercept + slope * x, sigma, observed=rng.normal(1 + 2 * x))
        step = pm.Metropolis(scaling=0.35)
        start = {"intercept": 25, "slope": -10}
        return pm.sample(2000, step=step, initvals=start, **SAMPLING)


def two_modes():
    """Chains that start in different modes, and never cross."""
    with pm.Model():
        centre = pm.NormalMixture("centre", w=[0.5, 0.5], mu=[-6, 6], sigma=1)
        pm.Normal("offset", 0.05 * centre, 1)
        starts = [{"centre": start} for start in (-6, -6, -6, 6)]
        return pm.sample(1000, step=pm.Metropolis(), initvals=starts, **SAMPLING)


def save(collection, name):
    path = FIGURES / f"{name}.png"
    collection.savefig(path, dpi=120)
    # A palette makes the file a third of the size.
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(
        path, optimize=True
    )


def main():
    found = pb.diagnose(bad_start())
    save(pb.plot_burnin(found, ["intercept", "slope"]), "burnin")
    save(pb.plot_error_bound(found, target=0.02), "error_bound")
    save(pb.plot_error_bound(found, kind="n0"), "error_bound_n0")
    save(pb.plot_spectrum(found), "spectrum")
    save(pb.plot_convergence(found), "convergence")
    with warnings.catch_warnings(action="ignore", category=pb.BurninWarning):
        save(pb.plot_burnin(two_modes()), "hopeless")


if __name__ == "__main__":
    main()
