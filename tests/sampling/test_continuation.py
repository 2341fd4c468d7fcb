"""An extended chain is the chain that an uninterrupted run would have drawn."""

from contextlib import closing

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from pymc.model.transform import optimization
from pymc.step_methods.arraystep import ArrayStep

from pymc_burnin import sample
from pymc_burnin.sampling import nutpie_chains
from pymc_burnin.sampling.chains import start_chains
from pymc_burnin.sampling.groups import WARNING_STAT, as_result, drop_variables
from pymc_burnin.sampling.settings import read_settings

COMMON = {"tune": 110, "chains": 3, "random_seed": 7, "progressbar": False}
CLOCKS = {"perf_counter_diff", "perf_counter_start", "process_time_diff"}


def extended(lengths, **kwargs):
    with closing(start_chains(read_settings(kwargs), lengths[0])) as chains:
        for draws in lengths:
            list(chains.advance(draws))
        groups = chains.collect(chains.tune + lengths[-1])
    return as_result(drop_variables(groups, WARNING_STAT, "sample_stats"))


def assert_same_draws(ours, theirs, groups=("posterior", "sample_stats")):
    for group in groups:
        for name in set(theirs[group].data_vars) - CLOCKS:
            np.testing.assert_array_equal(ours[group][name], theirs[group][name], err_msg=name)


STEPS = {
    "nuts": lambda model: {"nuts_sampler": "pymc", "target_accept": 0.7},
    "metropolis": lambda model: {"step": pm.Metropolis()},
    "slice and nuts": lambda model: {"step": pm.Slice([model["scale"]])},
    "demetropolisz": lambda model: {"step": pm.DEMetropolisZ()},
}


@pytest.mark.parametrize("name", STEPS)
def test_extended_steps_equal_one_pm_sample(model, layout, name):
    with model:
        # Core for core: a worker loads Numba's cached code, which can round unlike the fresh.
        for cores in (1, 2):
            kwargs = COMMON | STEPS[name](model) | {"discard_tuned_samples": False}
            ours = extended([13, 14, 60], cores=cores, **kwargs)
            theirs = pm.sample(60, cores=cores, compute_convergence_checks=False, **kwargs)
            assert_same_draws(ours, theirs, ("posterior", "sample_stats", "warmup_posterior"))
            assert type(ours) is type(theirs)
            assert layout(ours) == layout(theirs)
            assert {*ours["posterior"].attrs, "sampling_time"} == theirs["posterior"].attrs.keys()


def test_spawned_workers_draw_the_same_chains(quick, normal):
    # Uncompiled, since each new process would compile again.
    kwargs = quick | {"step": pm.Slice(model=normal, compile_kwargs={"mode": "FAST_COMPILE"})}
    spawned = extended([20], **kwargs | {"cores": 2, "mp_ctx": "spawn"})
    assert_same_draws(spawned, extended([20], **kwargs))


def test_a_used_step_is_tuned_afresh(quick, normal):
    step = pm.step_methods.CompoundStep([pm.Metropolis(scaling=500, model=normal)])
    kwargs = quick | {"step": step, "tune": 400}
    new = extended([20], **kwargs)
    pm.sample(20, compute_convergence_checks=False, **kwargs)
    step.methods[0].scaling = np.array([1e6])
    used = extended([20], **kwargs)
    assert (new["sample_stats"]["scaling"] < 100).all()
    assert (used["sample_stats"]["scaling"] < 100).all()


@pytest.mark.parametrize("key", ["nuts", "nuts_sampler_kwargs"])
def test_the_arguments_of_nuts_are_passed_on_and_left_alone(quick, key):
    nuts = {"max_treedepth": 1}
    kwargs = quick | {"step": None, "nuts_sampler": "pymc", "target_accept": 0.99, "tune": 300}
    assert extended([20], **kwargs, **{key: nuts})["sample_stats"]["tree_depth"].max() == 1
    assert nuts == {"max_treedepth": 1}


class Counter(ArrayStep):
    """A user's step method, with state that neither `sampling_state` nor a copy would carry."""

    calls = 0

    def __init__(self, vars, **_):
        super().__init__(vars, [])

    def astep(self, point):
        Counter.calls += 1
        return np.full(1, float(Counter.calls)), [{}]


@pytest.mark.parametrize("cores", [1, 2])
def test_state_outside_a_step_is_treated_as_pm_sample_treats_it(quick, normal, cores):
    kwargs = quick | {"step": Counter(normal.value_vars, model=normal), "cores": cores}
    Counter.calls = 0
    ours = extended([70, 150], **kwargs)["posterior"]["x"].values
    # Each chain counts on without a break; on one core, the second goes on from the first.
    assert ours.shape == (2, 150)
    assert (np.diff(ours) == 1).all()
    assert ours[1, 0] - ours[0, 0] == (200 if cores == 1 else 0)


def test_a_step_that_is_told_the_length_gets_a_run_of_that_length(quick, normal):
    class Buffered(ArrayStep):
        def __init__(self, vars, **_):
            super().__init__(vars, [])

        def setup_chain(self, rng, tune, draws):
            self.ready = list(rng.normal(3, 2, size=tune + draws))

        def astep(self, point):
            return np.array([self.ready.pop()]), [{}]

    step = Buffered(normal.value_vars, model=normal)
    result = sample(100, target=0.03, search=False, **quick | {"step": step, "cores": 2})
    assert result.attrs["burnin_stopped_by"] == "target"
    assert result["posterior"]["x"].mean() == pytest.approx(3, abs=3 * 0.03 * 2)


@pytest.mark.parametrize(("cores", "headroom"), [(1, 100), (2, 4), (1, 1)])
def test_extended_nutpie_equals_uninterrupted_nutpie(model, nutpie, monkeypatch, cores, headroom):
    # With little room, the chains reach the end of their samplers and are replayed.
    monkeypatch.setattr(nutpie_chains, "RESERVED_VALUES", 1)
    monkeypatch.setattr(nutpie_chains, "HEADROOM", headroom)
    ours = extended([50, 3000], model=model, nuts_sampler="nutpie", cores=cores, **COMMON)
    compiled = nutpie.compile_pymc_model(model)
    for chain, seed in enumerate(read_settings(COMMON | {"model": model}).seed_chains()[1]):
        alone = nutpie.sample(
            compiled, draws=3000, tune=110, chains=1, seed=seed, progress_bar=False
        )
        np.testing.assert_array_equal(ours["posterior"]["x"][chain], alone["posterior"]["x"][0])
    assert len(np.unique(ours["posterior"]["scale"][:, -1])) == 3


@pytest.mark.parametrize("choice", [{}, {"nuts_sampler": "nutpie"}])
def test_sampler_and_layout_are_those_of_pm_sample(model, nutpie, layout, choice):
    kwargs = {"model": model, "chains": 2, "cores": 1, "progressbar": False, **choice}
    ours, theirs = extended([20], **kwargs), pm.sample(20, **kwargs)
    assert type(ours) is type(theirs)
    assert layout(ours) == layout(theirs)
    for key in ("inference_library", "tuning_steps"):
        assert ours["posterior"].attrs[key] == theirs["posterior"].attrs[key]


@pytest.mark.parametrize("discard", [True, False])
def test_nutpie_groups_are_those_of_nutpie_itself(nutpie, discard):
    with pm.Model(coords={"place": ["a", "b"]}) as model:
        scale = pm.HalfNormal("scale", dims="place")
        pm.Dirichlet("shares", np.ones(2), dims="place")
        pm.Normal("matrix", shape=(2, 3))
        pm.Normal("one", shape=1)
        pm.Deterministic("large", scale[0] > 1)
        pm.Deterministic("empty", scale[:0])
    common = {"model": model, "tune": 30, "chains": 2, "random_seed": 4, "progressbar": False}
    options = {"idata_kwargs": {"include_transformed": True}, "discard_tuned_samples": discard}
    ours = extended([10, 40], nuts_sampler="nutpie", **common, **options)
    for chain, seed in enumerate(read_settings(common).seed_chains()[1]):
        theirs = nutpie.sample(
            nutpie.compile_pymc_model(model),
            **{"draws": 40, "tune": 30, "chains": 1, "seed": seed, "progress_bar": False},
            store_unconstrained=True,
        )
        drawn = {name for name in theirs if not (discard and name.startswith("warmup_"))}
        assert set(ours) == drawn | {"constant_data", "observed_data"}
        for name in drawn:
            own = ours[name].to_dataset().isel(chain=chain, drop=True)
            xr.testing.assert_equal(own, theirs[name].to_dataset().isel(chain=0, drop=True))


def test_a_copy_that_is_behind_its_report_shortens_every_nutpie_chain(model, nutpie):
    settings = read_settings(COMMON | {"model": model, "nuts_sampler": "nutpie"})
    with closing(start_chains(settings, 20)) as chains:
        list(chains.advance(20))
        whole = chains.collect(chains.tune + 20)
        chains._last_tables[1] = [table.slice(0, chains.tune + 19) for table in chains._tables(1)]
        short = chains.collect(chains.tune + 20)
    for group in ("posterior", "sample_stats"):
        xr.testing.assert_equal(short[group], whole[group].isel(draw=slice(19)))


@pytest.mark.filterwarnings("error:.*chain dimension")
@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_fewer_draws_than_chains_are_not_taken_for_swapped_axes(model, nutpie, sampler):
    ours = extended([2], model=model, nuts_sampler=sampler, cores=1, **COMMON)
    assert ours["posterior"]["scale"].shape == (3, 2)


def test_a_frozen_model_gives_the_same_chains(quick, normal):
    frozen = optimization.freeze_model(normal)
    ours = extended([20], **quick | {"model": frozen, "step": pm.Slice(model=frozen)})
    assert_same_draws(ours, extended([20], **quick))
