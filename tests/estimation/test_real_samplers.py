"""The main job, on real PyMC output."""

import arviz as az
import numpy as np
import nutpie
import pymc as pm
import pytest

import pymc_burnin as pb
from tests.benchmarks.slow_mixing import groups

MEANS = np.array([1.0, -2.0])
QUIET = {"cores": 1, "progressbar": False, "compute_convergence_checks": False, "random_seed": 3}


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        pm.Normal("x", MEANS, 1)
    return model


def test_metropolis_from_far_out_is_cut_just_past_the_last_arrival(model):
    step = pm.Metropolis(model=model)
    start = {"x": MEANS + 150}
    trace = pm.sample(2500, tune=0, chains=4, step=step, initvals=start, model=model, **QUIET)
    draws = trace.posterior["x"].values
    last_arrival = (np.abs(draws - MEANS).max(axis=2) < 3).argmax(axis=1).max()
    found = pb.diagnose(trace)
    assert last_arrival - 10 <= found.n0 <= last_arrival + 60
    error = np.abs(found.mean["x"] - MEANS)
    assert (error < 2 * found.rmse_bound["x"]).all()
    assert (found.rmse_bound["x"] < 0.08).all()
    assert (np.abs(draws.mean(axis=(0, 1)) - MEANS) > 5).all()


def test_default_nuts_needs_no_cut_and_agrees_with_arviz(model):
    trace = pm.sample(chains=4, model=model, **QUIET)
    found = pb.diagnose(trace)
    assert (found.status, found.n0 <= 5) == ("ok", True)
    ratio = found.rmse_bound["x"].values / az.mcse(trace)["x"].values
    assert ((ratio > 0.9) & (ratio < 1.3)).all()


@pytest.mark.filterwarnings("ignore::pymc_burnin.BurninWarning")
def test_stalls_show_the_neck_of_a_funnel_in_which_nuts_hardly_diverges():
    problem, runs = groups(), 60
    compiled = nutpie.compile_pymc_model(problem.model)
    chains = nutpie.sample(compiled, chains=4 * runs, cores=1, seed=2, progress_bar=False)

    def missed():
        found = [pb.diagnose(chains.isel(chain=slice(4 * i, 4 * i + 4))) for i in range(runs)]
        errors = [abs(f.mean["tau"] - problem.means["tau"]) / f.rmse_bound["tau"] for f in found]
        assert np.count_nonzero(errors) >= runs / 3
        return np.mean(np.greater(errors, 1.96))

    with_stalls = missed()
    del chains["sample_stats"]["mean_tree_accept"]
    assert with_stalls < 0.7 * missed()
