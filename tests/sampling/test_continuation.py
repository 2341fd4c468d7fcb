"""An extended chain is the chain that an uninterrupted run would have drawn."""

import multiprocessing
import os
from contextlib import closing

import numpy as np
import pymc as pm
import pytest
from pymc.step_methods.arraystep import ArrayStep

from pymc_burnin.sampling import internals, nutpie_chains
from pymc_burnin.sampling.choice import start_chains
from pymc_burnin.sampling.settings import read_settings
from pymc_burnin.sampling.walkers import Walker, Worker, copy_step

COMMON = {"tune": 110, "chains": 3, "random_seed": 7, "progressbar": False}
CLOCKS = {"perf_counter_diff", "perf_counter_start", "process_time_diff"}


def extended(lengths, **kwargs):
    with closing(start_chains(read_settings(kwargs), lengths[0])) as chains:
        for draws in lengths:
            list(chains.advance(draws))
        return chains.collect(chains.tune + lengths[-1], 1.0)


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
        kwargs = COMMON | STEPS[name](model) | {"discard_tuned_samples": False}
        ours = [extended([13, 14, 60], cores=cores, **kwargs) for cores in (1, 2)]
        theirs = pm.sample(60, cores=1, compute_convergence_checks=False, **kwargs)
    for result in ours:
        assert_same_draws(result, theirs, ("posterior", "sample_stats", "warmup_posterior"))
        assert type(result) is type(theirs)
        assert layout(result) == layout(theirs)
        assert result["posterior"].attrs.keys() == theirs["posterior"].attrs.keys()


def test_a_spawned_worker_draws_the_same_chain(quick, normal):
    walker = Walker(copy_step(quick["step"], normal), normal.initial_point(), tune=0)
    with closing(Worker(walker, 0, multiprocessing.get_context("spawn"), 1)) as worker:
        for _ in range(3):
            worker.pipe.send(1)
            assert worker.receive() == walker.walk(1)


class Counter(ArrayStep):
    """A user's step method, with state that PyMC's `sampling_state` knows nothing of."""

    def __init__(self, vars, *, fail=None, **_):
        super().__init__(vars, [])
        self.calls, self.fail = [], fail

    def astep(self, point):
        self.calls.append(None)
        if self.fail and len(self.calls) == 60:
            self.fail()
        return np.full(1, float(len(self.calls))), [{}]


@pytest.mark.parametrize("cores", [1, 2])
def test_each_chain_has_its_own_step_state(quick, normal, cores):
    step = Counter(normal.value_vars, model=normal)
    result = extended([70, 150], **quick | {"step": step, "cores": cores})
    np.testing.assert_array_equal(result["posterior"]["x"], [np.arange(51, 201)] * 2)
    assert step.calls == []


@pytest.mark.parametrize(
    ("fail", "error", "message"),
    [(lambda: 1 / 0, ZeroDivisionError, "division"), (lambda: os._exit(1), RuntimeError, "died")],
)
def test_a_failing_worker_raises_and_leaves_no_process(quick, normal, fail, error, message):
    step = Counter(normal.value_vars, model=normal, fail=fail)
    before = set(multiprocessing.active_children())
    with pytest.raises(error, match=message):
        extended([100], **quick | {"step": step, "cores": 2})
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize(("cores", "reserved"), [(1, nutpie_chains.RESERVED_VALUES), (2, 1)])
def test_extended_nutpie_equals_uninterrupted_nutpie(model, nutpie, monkeypatch, cores, reserved):
    # With nothing reserved, the chains outgrow their samplers and are replayed.
    monkeypatch.setattr(nutpie_chains, "RESERVED_VALUES", reserved)
    ours = extended([50, 3000], model=model, nuts_sampler="nutpie", cores=cores, **COMMON)
    compiled = nutpie.compile_pymc_model(model)
    for chain, seed in enumerate(internals.seed_chains(7, 3)[1]):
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


@pytest.mark.skipif(not internals.PYMC_6, reason="frozen models came with PyMC 6")
def test_a_frozen_model_gives_the_same_chains(quick, normal):
    frozen = pm.model.transform.optimization.freeze_model(normal)
    ours = extended([20], **quick | {"model": frozen, "step": pm.Slice(model=frozen)})
    assert_same_draws(ours, extended([20], **quick))
