import json
import os
import signal
import threading

import arviz as az
import numpy as np
import pymc as pm
import pytest

from pymc_burnin import plan, sample
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.problems import BurninWarning, Status
from pymc_burnin.sampling import goal

pytestmark = pytest.mark.filterwarnings("error::pymc_burnin.report.problems.BurninWarning")


def length(result):
    return result["posterior"].sizes["draw"] + result["burnin_posterior"].sizes["burnin_draw"]


def test_stops_near_the_length_that_the_target_needs(quick):
    result = sample(200, target=0.02, **quick)
    # Slice draws of a normal are nearly independent: 2,500 give an error of 0.02 sd.
    assert 2500 <= 2 * length(result) <= 2 * 2500
    assert examine(result).shortfall(0.02) <= 1
    assert abs(result["posterior"]["x"].mean() - 3) < 3 * 0.02 * 2
    assert result.isel(draw=0)["posterior"]["x"].shape == (2,)
    assert result.attrs["burnin_target"] == 0.02
    assert result.attrs["burnin_target_met"] == 1
    assert result.attrs["burnin_status"] == "ok"
    assert result["posterior"].attrs["burnin_stopped_by"] == "target"


def test_the_seed_alone_decides_the_result(quick):
    one, two, other = (
        sample(100, target=0.05, **quick | change)["posterior"]["x"]
        for change in ({}, {"cores": 2}, {"random_seed": 2})
    )
    assert one.equals(two)
    assert not one.equals(other)


def test_burnin_is_set_aside_and_nothing_is_lost(quick, normal, tmp_path):
    far = quick | {"step": pm.Metropolis(scaling=3, model=normal), "tune": 0}
    far["initvals"] = {"x": 100.0}
    result = sample(target={"x": 0.2}, **far)
    n0 = result.attrs["burnin_n0"]
    assert 50 < n0 < 300  # The chain walks down about 1.2 a draw.
    assert result["burnin_sample_stats"].sizes["burnin_draw"] == n0
    assert examine(result).rmse_bound["x"] <= 0.2
    whole = pm.sample(length(result), **far)["posterior"]["x"].values
    np.testing.assert_array_equal(result["burnin_posterior"]["x"], whole[:, :n0])
    np.testing.assert_array_equal(result["posterior"]["x"], whole[:, n0:])

    for draw in (0, result["posterior"].sizes["draw"] - 1):
        for picked in (result.isel(draw=draw), result.sel(draw=draw)):
            np.testing.assert_array_equal(picked["posterior"]["x"], whole[:, n0 + draw])

    result.to_netcdf(tmp_path / "result.nc")
    stored = az.from_netcdf(tmp_path / "result.nc")
    assert json.loads(stored.attrs["burnin_target"]) == {"x": 0.2}
    assert stored["burnin_posterior"].sizes["burnin_draw"] == n0


def test_nutpie_meets_the_target_whatever_the_cores(model, nutpie):
    kwargs = {"nuts_sampler": "nutpie", "chains": 4, "random_seed": 1, "progressbar": False}
    kwargs["idata_kwargs"] = {"log_likelihood": True}
    with model:
        one, two = (sample(target=0.01, cores=cores, **kwargs) for cores in (1, 2))
    assert one["posterior"]["x"].equals(two["posterior"]["x"])
    assert 0.6 < examine(one).shortfall(0.01) <= 1
    np.testing.assert_allclose(one["posterior"]["x"].mean(["chain", "draw"]), [1, -2], atol=0.025)
    assert one["log_likelihood"]["y"].shape == one["posterior"]["x"].shape


def test_a_discrete_model_gets_a_compound_step_and_var_names_are_kept():
    with pm.Model():
        coin = pm.Bernoulli("coin", 0.3)
        pm.Deterministic("unwanted", pm.Normal("x", coin) ** 2)
        result = sample(
            target=0.1, var_names=["coin", "x"], tune=200, cores=1, random_seed=1, quiet=True
        )
    assert set(result["posterior"].data_vars) == {"coin", "x"}
    assert result["posterior"]["coin"].mean() == pytest.approx(0.3, abs=3 * 0.1 * 0.46)


def test_a_population_is_run_afresh_at_the_planned_length(quick, normal):
    step = pm.DEMetropolis(model=normal, scaling=0.5)
    result = sample(300, target=0.06, **quick | {"step": step, "chains": 4})
    assert 300 < length(result) < 3000
    assert result.attrs["burnin_target_met"] == 1
    assert examine(result).shortfall(0.06) <= 1


def test_max_draws_returns_the_draws_and_says_how_many_are_needed(quick):
    with pytest.warns(BurninWarning, match=r"max_draws at 300 draws.*About [\d,]+ draws") as caught:
        result = sample(200, target=0.001, max_draws=300, **quick)
    assert [warning.filename for warning in caught] == [__file__]
    assert length(result) == 300
    assert result.attrs["burnin_target_met"] == 0
    assert result.attrs["burnin_stopped_by"] == "max_draws"


def test_the_default_limit_bounds_memory(quick, monkeypatch):
    monkeypatch.setattr(goal, "DEFAULT_MAX_BYTES", 10_000)
    with pytest.warns(BurninWarning, match="max_draws"):
        result = sample(200, target=0.001, **quick)
    assert 5000 < result["posterior"].nbytes <= 10_100


@pytest.fixture(params=["one core", "two cores", "nutpie"])
def endless(request, quick, model):
    """More chains than cores, and a target out of reach."""
    kwargs = quick | {"chains": 3, "target": 1e-5, "max_draws": 10**7}
    if request.param == "nutpie":
        request.getfixturevalue("nutpie").compile_pymc_model(model)
        return kwargs | {"model": model, "step": None, "nuts_sampler": "nutpie", "tune": 200}
    return kwargs | {"cores": 1 + (request.param == "two cores")}


def assert_cut_short(result, reason):
    x = result["posterior"]["x"]
    assert x.sizes["chain"] == 3
    assert x.sizes["draw"] > 0
    assert np.isfinite(x).all()
    assert result["sample_stats"].sizes["draw"] == x.sizes["draw"]
    assert (result.attrs["burnin_stopped_by"], result.attrs["burnin_target_met"]) == (reason, 0)


def test_max_time_returns_every_chain(endless):
    with pytest.warns(BurninWarning, match="max_time"):
        assert_cut_short(sample(max_time=1, **endless), "max_time")


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_returns_every_chain(endless, monkeypatch):
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))

    def start_timer_and_examine(*arguments):
        if timer.ident is None:
            timer.start()
        return examine(*arguments)

    monkeypatch.setattr(goal, "examine", start_timer_and_examine)
    with pytest.warns(BurninWarning, match="interrupted"):
        assert_cut_short(sample(**endless), "interrupt")


def test_a_stop_while_tuning_returns_the_tuning_draws(endless):
    with pytest.warns(BurninWarning, match="while tuning"):
        result = sample(max_time=0.2, **endless | {"tune": 10**6})
    assert result["posterior"].sizes["draw"] == 0
    assert result["warmup_posterior"].sizes["chain"] == 3
    assert np.isfinite(result["warmup_posterior"]["x"]).all()
    assert result.attrs["burnin_status"] == Status.TOO_SHORT


@pytest.mark.parametrize("draws", [1, 2, 5])
def test_a_handful_of_draws_is_returned_as_too_short(quick, draws):
    with pytest.warns(BurninWarning, match="max_draws"):
        result = sample(target=0.1, max_draws=draws, **quick)
    assert length(result) == draws
    assert result.attrs["burnin_status"] == Status.TOO_SHORT


def test_separate_modes_stop_the_run_early(quick):
    with pm.Model():
        pm.Potential("wells", -((abs(pm.Flat("x")) - 20) ** 2) / 2)
        starts = [{"x": -20.0}, {"x": 20.0}]
        kwargs = quick | {"model": None, "step": pm.Metropolis(), "initvals": starts}
        with pytest.warns(BurninWarning, match="gave up"):
            result = sample(200, target=0.05, **kwargs)
    assert result.attrs["burnin_status"] == Status.CHAINS_DISAGREE
    assert length(result) <= 3200


def test_a_variable_without_a_mean_blocks_nothing_outside_target_vars(quick):
    with pm.Model():
        pm.Normal("x")
        pm.HalfCauchy("nuisance", 1)
        kwargs = quick | {"model": None, "step": pm.Slice(), "target": 0.03, "target_vars": "x"}
        result, planned = sample(**kwargs), plan(**kwargs)
    assert result.attrs["burnin_target_met"] == 1
    assert examine(result).status == Status.HEAVY_TAIL
    assert 1000 < planned.draws < 5000


def test_a_tail_quantile_takes_more_draws_and_meets_the_target(quick):
    kwargs = quick | {"target": 0.04, "search": False}
    mean, tail = sample(200, **kwargs), sample(200, quantiles=[0.025], **kwargs)
    # For independent normal draws, this quantile has seven times the variance of the mean.
    assert 3 < length(tail) / length(mean) < 20
    assert tail["posterior"]["x"].quantile(0.025) == pytest.approx(3 - 1.96 * 2, abs=3 * 0.04 * 2)
    assert plan(quantiles=[0.025], **kwargs).draws > 3 * plan(**kwargs).draws


def test_a_target_beyond_any_length_runs_to_the_limit(quick):
    with pytest.warns(BurninWarning, match="max_draws"):
        assert length(sample(target=1e-12, max_draws=700, **quick)) == 700


def test_the_bar_shows_the_bound_against_the_target(quick, capsys):
    result = sample(target=0.1, **quick | {"progressbar": True})
    bound = examine(result).shortfall(0.1) * 0.1
    assert f"bound {bound:.3g} sd, target 0.1" in capsys.readouterr().out
    sample(target=0.1, **quick)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"target": 0}, ValueError, "target"),
        ({"target": {"z": 0.1}}, KeyError, "z"),
        ({"draws": 0.02}, TypeError, "draws must be a whole number"),
        ({"max_draws": 0}, ValueError, "max_draws"),
        ({"max_time": float("nan")}, ValueError, "max_time"),
        ({"max_time": "1h"}, TypeError, "seconds"),
        ({"chains": 0}, ValueError, "chains"),
        ({"var_names": ["z"]}, KeyError, "z"),
        ({"return_inferencedata": False}, ValueError, "not supported"),
        ({"nuts_sampler": "nutpie"}, ValueError, "no step="),
        ({"target_accept": 0.9, "nuts": {"target_accept": 0.8}}, ValueError, "twice"),
        ({"target_accept": 1.5}, ValueError, "between 0 and 1"),
        ({"target": {"x": [0.1, 0.2]}}, ValueError, "shape"),
        ({"target_vars": ["z"]}, KeyError, "z"),
        ({"idata_kwargs": {"log_likelihood": ["z"]}}, KeyError, "z"),
        ({"idata_kwargs": {"log_likelyhood": True}}, ValueError, "log_likelyhood"),
        ({"idata_kwargs": {"dims": {"x": ["a", "b"]}}}, ValueError, "idata_kwargs do not fit"),
        ({"quantiles": [0.5, 97.5]}, ValueError, "quantiles"),
        ({"callback": "print"}, TypeError, "callable"),
        ({"checkpoint": "no/such/folder/run.nc"}, FileNotFoundError, "no folder"),
        ({"checkpoint": "."}, ValueError, "netCDF"),
        ({"resume": {"x": [1.0]}}, TypeError, "resume takes"),
        ({"tunes": 10}, ValueError, "tunes"),
    ],
)
def test_bad_arguments_are_refused_before_any_draw(quick, change, error, message):
    def callback(**_):
        pytest.fail("sampled")

    with pytest.raises(error, match=message):
        sample(**{"target": 0.1, "callback": callback} | quick | change)
