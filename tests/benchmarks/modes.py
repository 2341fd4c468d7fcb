"""Models for the mode search: hidden ones, whose chains miss a mode, and healthy ones.

A hidden model's `initval`s hold the default run in one mode, as a narrow basin or bad luck would.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

HIDDEN, HEALTHY = {}, {}  # name: function that builds the model
ORDERED = pm.distributions.transforms.ordered


def listed_in(group):
    def register(declare):
        def build():
            with pm.Model() as model:
                declare(np.random.default_rng(0))
            return model

        group[declare.__name__] = build
        return build

    return register


@listed_in(HIDDEN)
def aliased(rng):
    """Evenly spaced times cannot tell a frequency from its alias."""
    t = np.arange(30.0)
    frequency = pm.Uniform("frequency", 0, 1, initval=0.04)
    wave = pm.Normal("level", 0, 1) + pt.cos(2 * np.pi * frequency * t[:8])
    pm.Normal("y", wave, 0.3, observed=np.cos(2 * np.pi * 0.05 * t[:8]) + 0.3 * rng.normal(size=8))


@listed_in(HIDDEN)
def periodogram(rng):
    """The chains sit on side lobes, and the true frequency has a narrow basin."""
    t = np.sort(rng.uniform(0, 40, 50))
    y = 2 * np.sin(4.3 * t + 1) + 0.5 * rng.normal(size=50)
    frequency = pm.LogNormal("frequency", 0.5, 1, initval=0.5)
    a = pm.Normal("a", 0, 3, shape=2)
    wave = a[0] * pt.sin(frequency * t) + a[1] * pt.cos(frequency * t)
    pm.Normal("y", wave, pm.HalfNormal("sd", 2), observed=y)


@listed_in(HIDDEN)
def three_labels(rng):
    """A mixture whose labels are exchangeable, with a simplex."""
    y = rng.normal(np.repeat([-6, 0, 7], [30, 50, 70]))
    mu = pm.Normal("mu", 0, 10, shape=3, initval=[-6, 0, 7])
    pm.NormalMixture("y", pm.Dirichlet("w", np.ones(3)), mu, pm.HalfNormal("sd", 2), observed=y)


@listed_in(HIDDEN)
def too_few_components(rng):
    """Two ordered components for three clusters: the middle one can join either."""
    y = np.repeat([-10, 0, 10], 30) + np.tile(np.linspace(-1.5, 1.5, 30), 3)
    mu = pm.Normal("mu", 0, 10, shape=2, transform=ORDERED, initval=[-10, 5])
    pm.NormalMixture("y", pm.Dirichlet("w", np.full(2, 5.0)), mu, 2, observed=y)


@listed_in(HIDDEN)
def assignments(rng):
    """Exchangeable labels, with a discrete one for each point."""
    y = rng.normal(np.repeat([-4, 4], 10))
    mu = pm.Normal("mu", 0, 5, shape=2, initval=[-4, 4])
    z = pm.Categorical("z", [0.5, 0.5], shape=20, initval=np.repeat([0, 1], 10))
    pm.Normal("y", mu[z], 1, observed=y)


@listed_in(HIDDEN)
def sign_switch(rng):
    """A discrete sign that can only change together with the slope."""
    x = np.linspace(-1, 1, 30)
    flipped = pm.Bernoulli("flipped", 0.3, initval=0)
    slope = pm.Normal("slope", 0, 5, initval=3)
    pm.Normal("y", (1 - 2 * flipped) * slope * x, 0.5, observed=3 * x + 0.5 * rng.normal(size=30))


@listed_in(HIDDEN)
def flat_wells(rng):
    """No prior to draw from, and a potential with two wells."""
    x, scale = pm.Flat("x"), pm.HalfFlat("scale")
    wells = pt.logaddexp(-2 * (x - 1) ** 2, -((x + 25) ** 2) / 8)
    pm.Potential("wells", wells + 5 * pt.log(scale) - 2 * scale)


@listed_in(HIDDEN)
def factor_sign(rng):
    """A factor and its loadings can change sign together, in 90 dimensions."""
    y = np.outer(rng.normal(size=80), np.linspace(1, 2, 9)) + 0.5 * rng.normal(size=(80, 9))
    loadings = pm.Normal("loadings", 0, 2, shape=9, initval=np.full(9, 3.0))
    factor = pm.Normal("factor", shape=(80, 1), initval=y[:, :1])
    pm.Normal("y", factor * loadings, pm.HalfNormal("sd", 1), observed=y)


@listed_in(HIDDEN)
def one_odd_group(rng):
    """Among 300 groups with robust priors, one has data that conflict with its prior."""
    y = np.append(rng.normal(size=299), 40)
    effect = pm.StudentT("effect", nu=12, mu=pm.Normal("mu"), sigma=1, shape=300)
    pm.StudentT("y", nu=12, mu=effect, sigma=1, observed=y)


@listed_in(HIDDEN)
def many_wells(rng):
    """Each of 40 scalars has a second well, and in only one does it carry weight."""
    x = pm.Normal("x", 0, 5, shape=40, initval=np.full(40, 3.0))
    pm.Normal("square", x**2, 0.5, observed=np.full(40, 9.0))
    pm.Potential("tilt", (np.append(np.full(39, 3.0), 0) * x).sum())


@listed_in(HIDDEN)
def signal_or_noise(rng):
    """A tight prior says that the level is 0; either the prior or the noise must give."""
    level = pm.StudentT("level", nu=30, mu=0, sigma=0.1)
    sd = pm.LogNormal("sd", 0, 3, initval=50)
    pm.Normal("y", level, sd, observed=50 + rng.normal(size=41))


@listed_in(HIDDEN)
def minor_far(rng):
    """A mode of 2%, so far off that it moves the mean by half an sd."""
    pm.NormalMixture("x", w=[0.98, 0.02], mu=[0, 30], sigma=[1, 0.5], initval=0)


@listed_in(HIDDEN)
def narrow_far(rng):
    """The likelihood's main peak lies eight prior sds out."""
    x = pm.Normal("x", 0, 1, shape=3)
    near, far = -(x**2).sum() / 2, 100 - ((x - 8) ** 2).sum() / (2 * 0.5**2)
    pm.Potential("peaks", pt.logaddexp(near, far))


@listed_in(HIDDEN)
def moving_average(rng):
    """A moving average and its non-invertible twin have one likelihood."""
    noise = rng.normal(size=41)
    theta, sd = pm.Normal("theta", 0, 4, initval=-0.2), pm.LogNormal("sd", 0, 2)
    lag_one = np.eye(40, k=1) + np.eye(40, k=-1)
    cov = sd**2 * ((1 + theta**2) * np.eye(40) + theta * lag_one)
    pm.MvNormal("y", np.zeros(40), cov, observed=noise[1:] + 0.3 * noise[:-1])


@listed_in(HIDDEN)
def wide_walk(rng):
    """An ambiguous gain on a random walk of 400 correlated steps."""
    y = np.cumsum(0.3 * rng.normal(size=400)) + rng.normal(size=400)
    gain = pm.Normal("gain", 0, 5, initval=3)
    pm.Normal("square", gain**2, 0.3, observed=9.0)
    start, step = pm.Normal.dist(0, 1), pm.LogNormal("step", -2.3, 0.2)
    level = pm.GaussianRandomWalk("level", sigma=step, init_dist=start, shape=400)
    pm.StudentT("y", nu=4, mu=gain * level, sigma=1, observed=y)


@listed_in(HIDDEN)
def bearing(rng):
    """An angle that is seen only through its double."""
    angle = pm.VonMises("angle", 0, 0.1, initval=1.2)
    pm.Normal("y", pt.cos(angle - 1.2) ** 2, 0.01, observed=1.0)
    pm.Potential("sharper", 50 * pt.cos(2 * (angle - 1.2)))


@listed_in(HEALTHY)
def heading(rng):
    """An angle whose posterior straddles the end of its range."""
    pm.VonMises("y", pm.VonMises("angle", 0, 0.1), 4, observed=rng.vonmises(3.1, 4, size=30))


@listed_in(HEALTHY)
def flat_regression(rng):
    x = rng.normal(1000, 100, size=60)
    line = pm.Flat("intercept") + pm.Flat("slope") * (x - 900)
    pm.Normal("y", line, pm.HalfFlat("sd"), observed=5000 + 3 * x + 200 * rng.normal(size=60))


@listed_in(HEALTHY)
def wide_hierarchy(rng):
    group = np.repeat(np.arange(500), 4)
    y = rng.poisson(np.exp(1 + 0.5 * rng.normal(size=500))[group])
    effect = pm.Normal("mu", 0, 2) + pm.HalfNormal("sd", 1) * pm.Normal("z", shape=500)
    pm.Poisson("y", pt.exp(effect)[group], observed=y)


@listed_in(HEALTHY)
def skewed_rates(rng):
    pm.Poisson("y", pm.Gamma("rates", 0.5, 0.1, shape=200), observed=rng.poisson(1, size=200))


@listed_in(HEALTHY)
def ordinal(rng):
    x = rng.normal(size=150)
    y = np.digitize(x + rng.logistic(size=150), [-1, 0.5, 2])
    cuts = pm.Normal("cuts", 0, 3, shape=3, transform=ORDERED, initval=[-1, 0, 1])
    pm.OrderedLogistic("y", pm.Normal("slope") * x, cuts, observed=y, compute_p=False)


@listed_in(HEALTHY)
def shares(rng):
    w = pm.Dirichlet("w", np.full(6, 0.7))
    pm.Multinomial("y", 40, w, observed=[20, 10, 6, 3, 1, 0])


@listed_in(HEALTHY)
def nested_limits(rng):
    """One variable is the limit of another's transform."""
    top = pm.Gamma("top", 5, 1)
    pm.Normal("y", pm.Uniform("x", 0, top, shape=3), 0.5, observed=[1.0, 2.0, 4.0])


@listed_in(HEALTHY)
def hard_wall(rng):
    x = pm.Normal("x", 0, 1, shape=2, initval=[2, 2])
    pm.Potential("wall", pt.where(x.sum() > -2.5, 0, -np.inf))


@listed_in(HEALTHY)
def banana(rng):
    x = pm.Normal("x")
    pm.Normal("y", x**2 / 2, 0.7)


@listed_in(HEALTHY)
def heavy_tails(rng):
    pm.StudentT("x", nu=4, shape=5)
    pm.LogNormal("scale")


@listed_in(HEALTHY)
def population_size(rng):
    size = pm.Poisson("size", 60)
    pm.Binomial("y", size, pm.Beta("seen", 30, 30), observed=[28, 31, 25])


@listed_in(HEALTHY)
def outlier_flags(rng):
    y = np.append(rng.normal(size=18), [7, -5])
    odd = pm.Bernoulli("odd", 0.1, shape=20)
    pm.Normal("y", pm.Normal("mu", 0, 5), pt.where(odd, 5, 1), observed=y)


@listed_in(HEALTHY)
def logistic_growth(rng):
    t = np.arange(20.0)
    y = 100 / (1 + np.exp(-0.6 * (t - 9))) + 3 * rng.normal(size=20)
    top, rate = pm.LogNormal("top", 4, 1), pm.HalfNormal("rate", 1)
    curve = top * pm.math.sigmoid(rate * (t - pm.Normal("middle", 10, 5)))
    pm.Normal("y", curve, pm.HalfNormal("sd", 10), observed=y)
