"""The search takes any model with its own trace, refuses another's, and changes neither."""

import gc
import pickle
import weakref

import bambi
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pymc.dims as pmd
import pymc_bart
import pytensor.tensor as pt
import pytest
import xarray as xr

from pymc_burnin.search import ModelMismatchError, search_modes
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.space import Space
from pymc_burnin.search.starts import spread_out
from tests.search.exact import as_draws, first_well, group, normal, sample, two_wells

ORDERED = pm.distributions.transforms.ordered


def regression():
    with pm.Model(coords={"term": ["level", "slope"]}) as model:
        x = pm.Data("x", np.linspace(-1, 1, 30))
        y = pm.Data("y", 1 + 2 * x.get_value() + normal(draws=30)[0] / 2)
        line = pm.Normal("line", 0, 10, dims="term")
        pm.Normal("fit", line[0] + line[1] * x, pm.HalfNormal("sd"), observed=y)
    return model


@pytest.fixture(scope="module", params=["pymc", "nutpie"])
def run(request):
    trace = sample(regression(), nuts_sampler=request.param)
    return group(trace), group(trace, "sample_stats")


def test_a_trace_passes_with_its_own_model(run):
    draws, stats = run
    model, kept = regression(), draws.isel(draw=slice(50, None))
    renumbered = kept.assign_coords(draw=range(250))
    for given in (kept, renumbered, kept.transpose("draw", ...), kept.isel(chain=[1])):
        found = search_modes(model, given, stats=stats, random_seed=0)
        assert (found.modes, found.failure) == ((), None)


def test_other_data_are_refused_with_or_without_the_stored_density(run):
    draws, stats = run
    model = regression()
    pm.set_data({"y": model["y"].get_value() + 1}, model=model)
    with pytest.raises(ModelMismatchError, match="differs from the one that the sampler stored"):
        search_modes(model, draws, stats=stats, random_seed=0)
    with pytest.raises(ModelMismatchError, match=r"move 'line' by .* other data"):
        search_modes(model, draws, random_seed=0)
    pm.set_data({"x": np.zeros(7)}, model=model)
    with pytest.raises(ModelMismatchError, match=r"no density.*set_data"):
        search_modes(model, draws, random_seed=0)


def test_a_mismatch_names_the_variable(run):
    draws, model = run[0], regression()
    with pytest.raises(ModelMismatchError, match=r"\['sd'\] are not in the draws"):
        search_modes(model, draws.drop_vars("sd"))
    with pytest.raises(ModelMismatchError, match=r"'line' has shape \(2,\) in the model and \(1,"):
        search_modes(model, draws.isel(term=[0]))
    with pytest.raises(ModelMismatchError, match="no density"):
        search_modes(model, draws.assign(sd=-draws["sd"]))
    with pytest.raises(TypeError, match=r"must be a pymc\.Model, got str"):
        search_modes("model", draws)


def test_mixed_steps_store_a_density_that_proves_nothing():
    with regression() as model:
        trace = sample(model, step=[pm.NUTS(model["line"]), pm.Slice(model["sd"])])
    assert search_modes(model, group(trace), stats=group(trace, "sample_stats")).failure is None


def test_chains_that_have_not_arrived_are_not_blamed_on_the_model():
    creeping = 50 + 0.01 * normal().cumsum(axis=1)
    with pm.Model() as model:
        pm.Normal("x")
    [mode] = search_modes(model, as_draws(x=creeping), random_seed=0).modes
    assert abs(mode.mean["x"]) < 0.4


def test_a_mode_may_lean_on_a_wall():
    with pm.Model() as model:
        pm.Exponential("x", 1, default_transform=None)
    draws = as_draws(x=np.random.default_rng(0).exponential(size=(4, 500)))
    assert search_modes(model, draws, random_seed=0).modes == ()


def test_a_search_is_seeded_picklable_and_changes_nothing(capsys):
    model, draws = two_wells(), first_well()
    generator = model["x"].owner.inputs[0]
    before = repr(generator.get_value().bit_generator.state), draws.copy(deep=True)
    first, again, other = (search_modes(model, draws, random_seed=seed) for seed in (1, 1, 2))
    restored = pickle.loads(pickle.dumps(first))
    assert restored.modes[0].weight == again.modes[0].weight != other.modes[0].weight
    xr.testing.assert_identical(restored.modes[0].mean, again.modes[0].mean)
    assert repr(generator.get_value().bit_generator.state) == before[0]
    xr.testing.assert_identical(draws, before[1])
    assert capsys.readouterr() == ("", "")


def test_the_kept_density_follows_the_model_and_does_not_keep_it_alive():
    model, draws = two_wells(), first_well()
    assert len(search_modes(model, draws, random_seed=0).modes) == 1
    with model:
        pm.Potential("ruled_out", pt.where(model["x"] < 10, 0, -np.inf))
    assert search_modes(model, draws, random_seed=0).modes == ()
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_sampler_s_density_serves_the_search():
    model = two_wells()
    compiled = nutpie.compile_pymc_model(model).logp_func
    shared, own = (
        search_modes(model, first_well(), random_seed=0, compiled=one) for one in (compiled, None)
    )
    assert shared.modes[0].weight == pytest.approx(own.modes[0].weight, abs=0.03)


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    search_modes(two_wells(), first_well(), progressbar=True)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    search_modes(two_wells(), first_well(), progressbar=True)
    assert "Searching for modes" in capsys.readouterr().err


def test_an_interrupt_is_not_taken_for_a_lost_scout():
    def interrupted(point):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search_modes(two_wells(), first_well(), compiled=interrupted, progressbar=True)


def test_starts_follow_an_ordered_prior_that_hangs_on_a_flat_one():
    with pm.Model() as model:
        pm.Normal("x", 1000 + pm.Flat("centre"), 1, shape=5, transform=ORDERED)
    space = Space(model, model.eval_rv_shapes())
    own = Sample(np.zeros((1, 6)), np.zeros(1), np.zeros((1, 6)))
    with np.errstate(all="ignore"):
        starts = spread_out(space, own, 400, np.random.default_rng(0))[:320:2]
    # The least of five normal draws has mean -1.163.
    assert (starts[:, 1] - starts[:, 0]).mean() == pytest.approx(1000 - 1.163, abs=0.2)
    assert 0.5 < starts[:, 0].std() < 2


def test_a_prior_that_cannot_draw():
    with pm.Model() as model:
        pm.CustomDist("x", logp=lambda x: pt.logaddexp(-(x**2) / 2, -((x - 15) ** 2) / 2))
    [mode] = search_modes(model, as_draws(x=normal()), random_seed=0).modes
    assert mode.weight == pytest.approx(0.5, abs=0.05)


def test_imputed_data_and_limits_that_are_variables():
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):  # noqa: PT031
        x = pm.Uniform("x", 0, pm.Gamma("top", 5, 1))
        pm.Normal("y", x, 1, observed=[1.0, np.nan, 2.0])
    trace = sample(model, nuts_sampler="pymc")
    found = search_modes(model, group(trace), stats=group(trace, "sample_stats"), random_seed=0)
    assert (found.modes, found.failure) == ((), None)


def test_variables_with_named_dimensions():
    with pm.Model(coords={"site": ["a", "b"]}) as model:
        x = pmd.Normal("x", 0, 5, dims="site")
        pmd.HalfNormal("scale", 1, dims="site")
        pmd.Normal("y", x.isel(site=0) ** 2, 0.6, observed=pmd.as_xtensor(9.0, dims=()))
    values = {"x": normal(np.array([3, 0]), [0.1, 5]), "scale": abs(normal(np.zeros(2), 1, 1))}
    draws = xr.Dataset(
        {k: (("chain", "draw", "site"), v) for k, v in values.items()},
        model.coords | {"site": ["a", "b"]},
    )
    [mode] = search_modes(model, draws, random_seed=0).modes
    assert mode.mean["x"].sel(site="a") == pytest.approx(-3, abs=0.1)


def test_no_search_without_room_to_start():
    with pm.Model() as model:
        x = pm.Normal("x", 0, 100)
        pm.Potential("slot", pt.where(abs(x) < 1, 0, -np.inf))
    draws = as_draws(x=np.random.default_rng(0).uniform(-1, 1, size=(4, 500)))
    found = search_modes(model, draws, random_seed=0)
    assert f"no density at {found.lost} of the 80 starts" in found.failure


def test_no_search_from_a_handful_of_draws():
    assert "at least 20 draws" in search_modes(two_wells(), first_well(draws=4)).failure


def test_no_search_of_a_random_density():
    with pm.Model() as model:
        pm.Normal(
            "y", pm.Normal("x"), observed=pm.Minibatch(normal()[0], batch_size=9), total_size=500
        )
    assert "random" in search_modes(model, as_draws(x=normal())).failure


def test_no_search_of_trees():
    x = np.linspace(0, 1, 10)
    with pm.Model() as model:
        pm.Normal("y", pymc_bart.BART("mu", x[:, None], x, m=3), 1, observed=x)
    assert "sum of trees" in search_modes(model, as_draws(mu=normal(x))).failure


def test_a_bambi_fit_is_refused_with_the_way_out():
    x = 5 + normal(draws=30)[0]
    model = bambi.Model("y ~ x", pd.DataFrame({"x": x, "y": 2 * x + normal(draws=30)[1]}))
    trace = model.fit(200, 200, chains=2, cores=1, random_seed=0, progressbar=False)
    for given, error in ((model, TypeError), (model.backend.model, ModelMismatchError)):
        with pytest.raises(error, match=r"pb\.sample\(model=bambi_model\)"):
            search_modes(given, group(trace), stats=group(trace, "sample_stats"))
