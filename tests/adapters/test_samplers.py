"""What real samplers return."""

import arviz as az
import emcee
import numpy as np
import pymc as pm
import pytest
import xarray as xr

import pymc_burnin as pb
from tests.traces import ar, assert_same_answer, model, sample, sampled, stats, tree


@pytest.fixture(scope="module")
def expected():
    found = pb.diagnose(sampled())
    assert (found.status, found.draws, len(found.trace.hidden)) == ("ok", 300, 1)
    return found


def test_the_result_is_trimmed_into_its_own_type():
    before = sampled().copy(deep=True)
    trimmed = pb.trim(sampled(), n0=20)
    assert type(trimmed) is type(sampled())
    for name, group in trimmed.children.items():
        follows = name in ("posterior", "sample_stats")
        whole = before[name].to_dataset()
        wanted = whole.isel(draw=slice(20, None)).assign_attrs(burnin_n0=20) if follows else whole
        xr.testing.assert_identical(group.to_dataset(), wanted)
    assert set(trimmed.children) == set(before.children) >= {"warmup_posterior"}
    assert trimmed.attrs["burnin_n0"] == 20
    assert az.summary(trimmed).shape[0] == 4
    xr.testing.assert_identical(sampled(), before)


@pytest.mark.parametrize("discard", [True, False])
def test_a_multitrace_counts_from_the_end_of_tuning(discard, expected):
    trace = sample(return_inferencedata=False, discard_tuned_samples=discard)
    assert_same_answer(pb.diagnose(trace), expected)
    trimmed = pb.trim(trace, n0=20)
    assert type(trimmed) is type(trace)
    kept = sampled().posterior["mu"].values[:, 20:]
    np.testing.assert_array_equal(trimmed.get_values("mu", combine=False), kept)
    assert pb.diagnose(trimmed).draws == 280
    assert (len(trace), trace.report.n_draws) == (300 if discard else 400, 300)


@pytest.mark.filterwarnings("ignore::UserWarning:zarr", "ignore::FutureWarning:zarr")
def test_files_as_pymc_writes_them(tmp_path, expected):
    sampled().to_netcdf(str(tmp_path / "trace.nc"))
    sampled().to_zarr(tmp_path / "3.zarr")
    sampled().to_zarr(tmp_path / "2.zarr", zarr_format=2)
    for path in tmp_path.iterdir():
        assert_same_answer(pb.diagnose(path), expected)
    assert_same_answer(pb.diagnose(az.from_netcdf(str(tmp_path / "trace.nc"))), expected)


def test_saved_warm_up_is_no_reason_to_tune_less():
    with pytest.warns(pb.BurninWarning, match="no reason to tune less"):
        assert pb.diagnose(sampled(), group="warmup_posterior").draws == 100


def test_extracted_draws_are_put_back_in_their_chains():
    posterior = sampled()["posterior"].to_dataset()
    assert_same_answer(pb.diagnose(az.extract(sampled())), pb.diagnose(posterior))


def assert_refused(draws):
    with pytest.warns(pb.BurninWarning, match="Not a Markov chain"):
        found = pb.diagnose(draws)
    assert (found.status, found.n0) == ("not a Markov chain", None)
    assert np.isinf(found.rmse_bound["mu"])


@pytest.fixture(scope="module")
def small():
    with pm.Model() as small:
        pm.Normal("y", pm.Normal("mu"), observed=1.0)
    return small


@pytest.mark.parametrize("labelled", [True, False])
def test_smc_is_refused(small, labelled):
    options = {"chains": 2, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
    result = pm.sample_smc(
        200, model=small, random_seed=1, return_inferencedata=labelled, **options
    )
    assert_refused(result)
    if labelled:
        assert_refused(result["posterior"].to_dataset())


def test_variational_draws_are_refused(small):
    with small:
        fitted = pm.MeanField()
        assert_refused(fitted.sample(300, random_seed=1))
        assert_refused(fitted.sample(300, random_seed=1, return_inferencedata=False))


def test_a_converted_slice_of_a_multitrace_is_still_a_chain():
    trace = sample(return_inferencedata=False)[10:]
    assert pb.diagnose(pm.to_inference_data(trace, model=model())).status == "ok"


def test_emcee_axes_are_found_by_name():
    start = emcee.State(np.random.default_rng(0).normal(size=(8, 2)))
    start.random_state = np.random.RandomState(0).get_state()
    sampler = emcee.EnsembleSampler(8, 2, lambda x: -(x**2).sum(axis=1) / 2, vectorize=True)
    sampler.run_mcmc(start, 3000)
    converted = az.from_emcee(sampler, var_names=["a", "b"])["posterior"].to_dataset()
    named = xr.DataArray(sampler.get_chain(), dims=["draw", "chain", "parameter"])
    expected = pb.diagnose(sampler.get_chain().swapaxes(0, 1))
    assert expected.status == "ok"
    # Known as walkers, they get at least the error of their average.
    labelled = pb.diagnose(converted)
    ratio = labelled.rmse_bound.to_dataarray().values / expected.rmse_bound["x"].values
    assert 1 <= ratio.min() < ratio.max() < 2
    assert_same_answer(pb.diagnose(converted.drop_attrs()), expected)
    assert_same_answer(pb.diagnose(named), expected)
    with pytest.raises(ValueError, match="Which axis is which"):
        pb.diagnose(sampler.get_chain())


def test_emcees_array_with_more_walkers_than_steps_is_not_read_the_wrong_way_round():
    start = emcee.State(np.random.default_rng(0).normal(size=(200, 2)))
    start.random_state = np.random.RandomState(0).get_state()
    sampler = emcee.EnsembleSampler(200, 2, lambda x: -(x**2).sum(axis=1) / 2, vectorize=True)
    sampler.run_mcmc(start, 100)
    for swapped in (sampler.get_chain(), {"a": sampler.get_chain()[..., 0]}):
        with pytest.raises(ValueError, match="each chain would depend on the one before it"):
            pb.diagnose(swapped)


@pytest.mark.filterwarnings("ignore::pymc_burnin.BurninWarning")
@pytest.mark.parametrize("rate", [0, 0.9, -0.9])
def test_many_chains_with_a_shared_transient_are_the_right_way_round(rate):
    draws = ar(rate, 64, 200) + 20 * np.exp(-np.arange(200) / 30)
    assert pb.diagnose(draws).chains == 64


def test_a_log_likelihood_taken_out_of_its_trace_is_still_a_chain():
    # A few hundred draws of NUTS can be too nearly independent to show that they are a chain.
    quiet = {"progressbar": False, "compute_convergence_checks": False}
    trace = pm.sample(1500, tune=200, chains=2, cores=1, model=model(), random_seed=1, **quiet)
    pm.compute_log_likelihood(trace, model=model(), progressbar=False)
    bare = trace["log_likelihood"].to_dataset()
    assert "tuning_steps" not in bare.attrs
    assert_same_answer(pb.diagnose(bare), pb.diagnose(bare.drop_attrs()))


def test_pathfinder_is_known_by_the_groups_that_it_adds():
    fit = tree(sample_stats=stats(logp=ar(0)), pathfinder=xr.Dataset({"num_paths": 4}))
    assert_refused(fit)
