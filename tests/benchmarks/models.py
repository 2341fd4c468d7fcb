"""PyMC models whose posterior means are known by conjugacy or quadrature."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
from scipy import special, stats


@dataclass(frozen=True)
class Problem:
    """A model, the exact posterior mean of each variable, and a start far from the posterior."""

    model: pm.Model
    means: dict
    far: dict


def average(log_weight, **values):
    """Weighted means over a grid, which spans the leading axes of each value."""
    weight = special.softmax(log_weight)
    return {name: np.tensordot(weight, value, weight.ndim) for name, value in values.items()}


def regression():
    """Normal-inverse-gamma regression on two predictors with correlation near 0.95."""
    rng = np.random.default_rng(1)
    size, prior_variance, shape, scale = 40, 100.0, 3.0, 3.0
    first, other = rng.standard_normal((2, size))
    design = np.column_stack([np.ones(size), first, 0.95 * first + 0.31 * other])
    y = design @ [1.0, 2.0, -1.0] + rng.standard_normal(size)
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", shape, scale)
        slopes = pm.Normal("slopes", 0, pm.math.sqrt(prior_variance * variance), shape=3)
        pm.Normal("y", design @ slopes, pm.math.sqrt(variance), observed=y)
    centre = np.linalg.solve(design.T @ design + np.eye(3) / prior_variance, design.T @ y)
    spread = (scale + y @ (y - design @ centre) / 2) / (shape + size / 2 - 1)
    far = {"slopes": np.array([15.0, -20.0, 20.0]), "variance": 50.0}
    return Problem(model, {"slopes": centre, "variance": spread}, far)


EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def schools_means():
    """Given tau all is Gaussian, which leaves one integral, over log tau."""
    tau = np.exp(np.linspace(-20, 8, 4001))
    precision = 1 / (ERRORS**2 + tau[:, None] ** 2)
    mu_precision = precision.sum(axis=1) + 1 / 5**2
    mu = precision @ EFFECTS / mu_precision
    evidence = np.log(precision).sum(axis=1) - np.log(mu_precision)
    evidence += mu**2 * mu_precision - precision @ EFFECTS**2
    z = tau[:, None] * precision * (EFFECTS - mu[:, None])
    log_weight = evidence / 2 + stats.halfcauchy.logpdf(tau, scale=5) + np.log(tau)
    return average(log_weight, mu=mu, tau=tau, z=z, theta=mu[:, None] + tau[:, None] * z)


def centred_schools():
    """Eight schools (Rubin 1981) as a funnel, whose neck NUTS seldom enters."""
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    means = schools_means()
    del means["z"]
    return Problem(model, means, {"mu": 100.0, "tau": 50.0})


def noncentred_schools():
    """The same posterior with the funnel taken out."""
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    return Problem(model, schools_means(), {"mu": 100.0, "tau": 50.0})


def mixture():
    """Two unit normals; a positive distance between them identifies the labels."""
    rng = np.random.default_rng(2)
    y = rng.standard_normal(60) + np.where(rng.random(60) < 0.35, 2.0, -1.0)
    with pm.Model() as model:
        share = pm.Beta("share", 3, 3)
        left = pm.Normal("left", 0, 2)
        distance = pm.Gamma("distance", 4, 1.5)
        centres = pm.math.stack([left, left + distance])
        pm.NormalMixture("y", pm.math.stack([1 - share, share]), centres, 1, observed=y)
    axes = np.linspace(0.01, 0.99, 70), np.linspace(-3, 1, 70), np.linspace(0.5, 6, 70)
    w, a, d = np.meshgrid(*axes, indexing="ij")
    log_weight = stats.beta.logpdf(w, 3, 3) + stats.norm.logpdf(a, 0, 2)
    log_weight += stats.gamma.logpdf(d, 4, scale=1 / 1.5)
    for point in y:
        low, high = np.exp(-((point - a) ** 2) / 2), np.exp(-((point - a - d) ** 2) / 2)
        log_weight += np.log((1 - w) * low + w * high)
    far = {"share": 0.95, "left": -10.0, "distance": 20.0}
    return Problem(model, average(log_weight, share=w, left=a, distance=d), far)


def bioassay():
    """Logistic dose response (Racine et al. 1986), with a skewed posterior."""
    dose, deaths = np.array([-0.86, -0.3, -0.05, 0.73]), np.array([0, 1, 3, 5])
    with pm.Model() as model:
        logit = pm.Normal("level", 0, 5) + pm.Normal("slope", 0, 10) * dose
        pm.Binomial("deaths", 5, logit_p=logit, observed=deaths)
    a, b = np.meshgrid(np.linspace(-10, 15, 400), np.linspace(-15, 70, 400))
    logit = a[..., None] + b[..., None] * dose
    log_weight = (deaths * logit - 5 * np.logaddexp(0, logit)).sum(axis=-1)
    log_weight -= (a / 5) ** 2 / 2 + (b / 10) ** 2 / 2
    return Problem(model, average(log_weight, level=a, slope=b), {"level": -25.0, "slope": -30.0})


def change_point():
    """Poisson counts whose rate drops once; the rates integrate out, leaving a finite sum."""
    year = np.arange(50)
    y = np.random.default_rng(3).poisson(np.where(year < 20, 4.0, 1.2))
    with pm.Model() as model:
        switch = pm.DiscreteUniform("switch", 1, year.size - 1)
        rates = pm.Gamma("rates", 2, 1, shape=2)
        pm.Poisson("y", pm.math.switch(year < switch, rates[0], rates[1]), observed=y)
    before = y.cumsum()[:-1]
    shape = 2 + np.column_stack([before, y.sum() - before])
    rate = 1 + np.column_stack([year[1:], year.size - year[1:]])
    log_weight = (special.gammaln(shape) - shape * np.log(rate)).sum(axis=1)
    means = average(log_weight, switch=year[1:], rates=shape / rate)
    return Problem(model, means, {"switch": 35, "rates": np.array([30.0, 0.05])})


def many_rates():
    """Sixty conjugate Poisson rates, some of them as skewed as an exponential."""
    y = np.random.default_rng(4).poisson(np.geomspace(0.3, 30, 60))
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rates", 1, 0.1, shape=y.size), observed=y)
    return Problem(model, {"rates": (1 + y) / 1.1}, {"rates": np.full(y.size, 500.0)})
