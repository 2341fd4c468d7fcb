"""The search finds modes whose weights and places are known exactly, and invents none."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytensor.graph import Apply, Op
from scipy import special

from pymc_burnin.search import search_modes
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Region
from pymc_burnin.search.space import Space
from pymc_burnin.search.weigh import weigh
from tests.benchmarks import models, modes
from tests.search.exact import as_draws, first_well, normal, two_wells

WELLS = two_wells()


def assert_weight(mode, weight):
    """Within three of its own errors, which must be small."""
    assert mode.log_error < 0.3
    assert abs(special.logit(mode.weight) - special.logit(weight)) < 3 * mode.log_error


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.floats(-12, 8), st.floats(25, 300), st.sampled_from([-1, 1]), st.floats(0.3, 2))
def test_any_second_well_is_found_and_weighed(log_odds, distance, side, sd):
    weight = special.expit(log_odds)
    pm.set_data({"weight": weight, "at": side * distance, "sd": sd}, model=WELLS)
    found = search_modes(WELLS, first_well(), random_seed=0)
    [mode] = found.modes
    assert_weight(mode, weight)
    assert found.home.weight + mode.weight == pytest.approx(1)
    assert mode.mean["x"] == pytest.approx(side * distance, abs=0.4 * sd)
    assert mode.mean["double"] == pytest.approx(2 * mode.mean["x"])
    assert mode.sd["x"] == pytest.approx(sd, rel=0.3)
    assert abs(mode.initvals["x"] - side * distance) < 3 * sd
    assert mode.isolated
    assert not mode.relabelled


def test_a_mode_that_the_draws_cover_is_not_missed():
    draws = first_well()
    draws["x"] += 20 * (np.random.default_rng(1).random((4, 500)) < 0.3)
    assert search_modes(two_wells(sd=1.0), draws, random_seed=0).modes == ()


def test_a_mode_beside_a_narrow_ridge_differs_in_no_single_variable():
    with pm.Model() as model:
        x, y = pm.Normal("x"), pm.Flat("y")
        pm.Potential("ridges", pt.logaddexp(*(-(((y - x - c) / 0.02) ** 2) / 2 for c in (0, 0.5))))
    x = normal()
    [mode] = search_modes(model, as_draws(x=x, y=x + normal(0, 0.02, 1)), random_seed=0).modes
    assert_weight(mode, 0.5)
    assert mode.visited == 0


def test_weights_allow_for_correlation_and_the_jacobian():
    tight = np.array([[1, 0.99], [0.99, 1]])
    with pm.Model() as model:
        x = pm.HalfFlat("x", shape=2)
        wells = [pm.MvNormal.dist([0, 0], tight / 9), pm.MvNormal.dist([5, -4], np.eye(2) / 4)]
        in_logs = pt.logaddexp(*(pm.logp(well, pt.log(x)) for well in wells))
        pm.Potential("wells", in_logs - pt.log(x).sum())
    logs = np.random.default_rng(0).multivariate_normal([0, 0], tight / 9, size=(4, 500))
    [mode] = search_modes(model, as_draws(x=np.exp(logs)), random_seed=0).modes
    assert_weight(mode, 0.5)


def test_one_scalar_among_many_with_a_second_well_that_counts():
    draws = as_draws(x=normal(np.append(np.full(39, 3.02), 3), 0.083))
    found = search_modes(modes.HIDDEN["many_wells"](), draws, random_seed=0)
    assert_weight(found.modes[0], 0.5)
    assert np.flatnonzero(found.modes[0].mean["x"] < 0).tolist() == [39]


def test_a_mode_hundreds_of_prior_sds_out():
    draws = as_draws(level=normal(0, 0.1), sd=np.exp(normal(np.log(50), 0.11, 1)))
    [mode] = search_modes(modes.HIDDEN["signal_or_noise"](), draws, random_seed=0).modes
    assert mode.mean["level"] == pytest.approx(50, abs=0.5)
    assert mode.weight > 0.999


def test_a_shallow_discrete_mode():
    """These draws end at 23. Beyond lies 5.8% of the mass, and 4.1% around a second peak at 28."""
    rng, year = np.random.default_rng(0), np.arange(50)
    model = models.change_point().model
    y = model.rvs_to_values[model["y"]].eval()
    switch = rng.choice(np.arange(19, 24), p=[0.2, 0.42, 0.29, 0.07, 0.02], size=(4, 500))
    before = year < switch[..., None]
    sides = np.stack([before, ~before], axis=-1)
    rates = rng.gamma(2 + (sides * y[:, None]).sum(axis=2), 1 / (1 + sides.sum(axis=2)))
    draws = as_draws(switch=switch, rates=rates)
    # So faint a mode escapes one search in five, and each weight has an error of 15%.
    searches = [search_modes(model, draws, random_seed=seed) for seed in range(12)]
    found = [search.modes[0] for search in searches if search.modes]
    assert len(found) >= len(searches) / 2
    assert 0.041 / 1.15 < np.median([mode.weight for mode in found]) < 0.058 * 1.15
    assert 25 < np.median([mode.mean["switch"] for mode in found]) < 29
    assert found[0].initvals["switch"].dtype.kind == "i"


def test_a_model_of_categories_alone():
    with pm.Model() as model:
        spins = 2 * pm.Bernoulli("up", 0.5, shape=8) - 1
        pm.Potential("aligned", 0.4 * spins.sum() ** 2)
    [mode] = search_modes(model, as_draws(up=np.ones((4, 100, 8), int)), random_seed=0).modes
    assert_weight(mode, 0.5)
    assert mode.initvals["up"].tolist() == [0] * 8


class Square(Op):
    """A black box, without a gradient, that raises far from 0."""

    __props__ = ()

    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        if abs(inputs[0]) > 30:
            raise RuntimeError("The solver gave up.")
        outputs[0][0] = np.asarray(inputs[0] ** 2)


def test_a_black_box_that_has_no_gradient_and_raises():
    with pm.Model() as model:
        pm.Normal("y", Square()(pm.Normal("x", 0, 5)), 0.6, observed=9.0)
        pm.Normal("smooth")
    draws = as_draws(x=normal(3, 0.1), smooth=normal(seed=1))
    [mode] = search_modes(model, draws, random_seed=0).modes
    assert_weight(mode, 0.5)


def test_an_angle_a_turn_further_is_the_same_mode():
    with pm.Model() as model:
        pm.VonMises("angle", 1, 50)
    angles = np.random.default_rng(0).vonmises(1, 50, size=(4, 500))
    assert search_modes(model, as_draws(angle=angles), random_seed=0).modes == ()


@pytest.mark.parametrize("prior_sd", [10, 1e4])
def test_swapped_labels_are_told_from_a_new_mode(prior_sd):
    y = np.repeat([-5, 5], [30, 70]) + np.append(np.linspace(-1, 1, 30), np.linspace(-1, 1, 70))
    with pm.Model() as model:
        w, mu = pm.Beta("w", 1, 1), pm.Normal("mu", 0, prior_sd, shape=2)
        pm.NormalMixture("y", [w, 1 - w], mu, 1, observed=y)
    shares = np.random.default_rng(1).beta(31, 71, size=(4, 500))
    draws = as_draws(w=shares, mu=normal(np.array([-5, 5]), np.array([30, 70]) ** -0.5))
    mode = search_modes(model, draws, random_seed=0).modes[0]
    assert_weight(mode, 0.5)
    assert mode.relabelled


@pytest.mark.parametrize("name", ["banana", "heavy_tails", "skewed_rates", "shares"])
def test_tails_are_no_modes(name):
    rng, size = np.random.default_rng(0), (4, 500)
    model, x = modes.HEALTHY[name](), normal()
    exact = {
        "banana": lambda: {"x": x, "y": x**2 / 2 + normal(0, 0.7, 1)},
        "heavy_tails": lambda: {"x": rng.standard_t(4, (*size, 5)), "scale": np.exp(x)},
        "shares": lambda: {"w": rng.dirichlet(0.7 + np.array([20, 10, 6, 3, 1, 0]), size)},
        "skewed_rates": lambda: {
            "rates": rng.gamma(0.5 + model.rvs_to_values[model["y"]].eval(), 1 / 1.1, (*size, 200))
        },
    }
    found = search_modes(model, as_draws(**exact[name]()), random_seed=0)
    assert (found.modes, found.failure, found.lost) == ((), None, 0)


def test_the_shell_around_the_draws_is_no_mode():
    with pm.Model() as model:
        pm.Normal("x", shape=30)
    density, rng = Density(Space(model, model.eval_rv_shapes())), np.random.default_rng(0)
    # A short run is often a little too narrow, which leaves real mass in the shell.
    x, many = normal(np.zeros(30), 0.88, draws=150), rng.normal(size=(30_000, 30))
    own = density(x.reshape(-1, 30))
    home = Region(own.points, density.space)
    shell = density(many[home.excludes(many)][:300])
    assert len(shell) == 300
    assert weigh([shell], own, home, density, as_draws(x=x), rng) == []
