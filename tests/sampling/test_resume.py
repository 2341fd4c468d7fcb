"""`resume=` and `checkpoint=`."""

import datetime
import multiprocessing
import os
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy.stats import norm

from pymc_burnin import sample
from pymc_burnin.report.problems import BurninWarning
from pymc_burnin.sampling import checkpoint

pytestmark = pytest.mark.filterwarnings("error::pymc_burnin.report.problems.BurninWarning")
QUIET = {"cores": 1, "random_seed": 1, "quiet": True}


def regression(prior=1.0, slope=2.0, observed=(1.0, 3.0), power=2, shape=2, name="x"):
    with pm.Model() as model:
        x = pm.Normal(name, 0, prior, shape=shape)
        noise = pm.LogNormal("noise", -1, 0.5)  # A half-normal would diverge now and then.
        pm.Deterministic("power", noise**power)
        pm.Normal("y", slope * x[0], 1 + noise, observed=observed)
    return model


@pytest.fixture(scope="module")
def fitted():
    model = regression()
    return model, pm.sample(200, tune=200, chains=2, nuts_sampler="pymc", model=model, **QUIET)


@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_a_run_of_pm_sample_is_kept_and_extended(model, whole, request, sampler):
    if sampler == "nutpie":
        request.getfixturevalue("nutpie")
    with model:
        first = pm.sample(300, chains=3, nuts_sampler=sampler, **QUIET)
        pm.sample_posterior_predictive(first, extend_inferencedata=True, progressbar=False)
        pm.compute_log_likelihood(first, progressbar=False)
        before = first["posterior"]["x"].values.copy()
        result = sample(target=0.015, resume=first, search=False, nuts_sampler=sampler, **QUIET)
    x = result["posterior"]["x"]
    np.testing.assert_array_equal(first["posterior"]["x"], before)
    np.testing.assert_array_equal(whole(result)[:, :300], before)
    assert len(np.unique(whole(result, "scale"))) > 0.7 * whole(result, "scale").size
    np.testing.assert_allclose(x.mean(["chain", "draw"]), [1, -2], atol=3 * 0.015 * 0.71)
    assert x["draw"].values.tolist() == list(range(x.sizes["draw"]))
    assert result["log_likelihood"]["y"].shape == x.shape
    assert "posterior_predictive" in result
    assert {*result["sample_stats"].data_vars} == {*first["sample_stats"].data_vars}


def test_chains_go_on_from_their_last_states_with_new_random_numbers(quick, normal, whole):
    kwargs = quick | {"step": pm.Metropolis(scaling=0.01, model=normal), "tune": 0}
    first = pm.sample(100, initvals=[{"x": -1.0}, {"x": 7.0}], quiet=True, **kwargs)
    with pytest.warns(BurninWarning, match="max_draws"):
        result = sample(target=0.1, resume=first, max_draws=200, search=False, **kwargs)
    moves = np.diff(whole(result))
    assert moves.shape == (2, 199)
    assert np.abs(moves).max() < 0.05
    assert abs(np.corrcoef(moves[:, :99].ravel(), moves[:, 100:].ravel())[0, 1]) < 0.25


def test_the_tuning_of_nuts_is_rebuilt_from_the_trace():
    tuning = []
    with pm.Model():
        pm.Normal("x", 0, [1e-3, 1, 1e3])
        first = pm.sample(400, chains=2, nuts_sampler="pymc", target_accept=0.97, **QUIET)
        watch = {"callback": lambda trace, draw: tuning.append(draw.tuning)}
        result = sample(target=0.03, resume=first, search=False, **watch, **QUIET)
    old, new = first["sample_stats"], result["sample_stats"].isel(draw=slice(400, None))
    assert sum(tuning) == 2 * 200
    assert 0.6 < new["n_steps"].mean() / old["n_steps"].mean() < 1.6
    assert new["acceptance_rate"].mean() == pytest.approx(0.97, abs=0.02)


def test_a_trace_that_is_long_enough_is_returned_without_a_draw(fitted, whole):
    model, first = fitted
    kwargs = {"model": model, "search": False, "callback": pytest.fail, **QUIET}
    result = sample(100, target=0.5, resume=first, **kwargs)
    np.testing.assert_array_equal(whole(result), first["posterior"]["x"])


@pytest.fixture(scope="module")
def square():
    """A matrix whose transpose has other means."""
    with pm.Model(coords={"row": ["a", "b"], "column": [1, 2]}) as model:
        pm.Deterministic("twice", 2 * pm.Normal("x", [[0, 5], [-5, 0]], dims=("row", "column")))
        return model, pm.sample(300, tune=200, chains=3, nuts_sampler="pymc", **QUIET)


def with_posterior(trace, change):
    return trace.assign(posterior=xr.DataTree(change(trace["posterior"].to_dataset())))


CHANGES = {
    "transposed": lambda draws: draws.transpose(),
    "thinned": lambda draws: draws.isel(draw=slice(None, None, 2)),
    "fewer chains": lambda draws: draws.isel(chain=[0, 2]),
    "renumbered": lambda draws: draws.isel(draw=slice(250)).assign_coords(draw=range(500, 750)),
    "single precision": lambda draws: draws.astype("float32"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_new_draws_line_up_with_a_posterior_that_was_changed(square, change):
    model, trace = square
    trace = with_posterior(trace, CHANGES[change])
    result = sample(600, target=0.2, resume=trace, model=model, search=False, **QUIET)
    x = result["posterior"]["x"].transpose("chain", "draw", "row", "column")
    earlier = trace["posterior"]["x"].transpose(*x.dims).values
    np.testing.assert_array_equal(x[:, : earlier.shape[1]], earlier)
    np.testing.assert_allclose(x[:, -300:].mean(["chain", "draw"]), [[0, 5], [-5, 0]], atol=0.2)
    density = norm.logpdf(x, [[0, 5], [-5, 0]]).sum(axis=(2, 3))
    known = earlier.shape[1] if change == "renumbered" else 0
    np.testing.assert_allclose(result["sample_stats"]["lp"][:, known:], density[:, known:], 1e-5)


def test_fresh_runs_start_from_the_last_draw_of_a_transposed_trace(square):
    class Still(pm.Slice):
        def step(self, point):
            return point, super().step(point)[1]

    model, trace = square
    kwargs = {"model": model, "step": Still(model=model), "tune": 1, "retune": False, **QUIET}
    resume = with_posterior(trace, CHANGES["transposed"])
    with pytest.warns(BurninWarning, match="max_draws"):
        result = sample(302, target=1e-3, max_draws=302, resume=resume, search=False, **kwargs)
    last = result["posterior"]["x"].transpose("chain", "draw", "row", "column")[:, -1]
    np.testing.assert_array_equal(last, trace["posterior"]["x"][:, -1])


def test_chains_that_nutpie_padded_go_on_from_their_common_length(square):
    model, trace = square
    lengths = xr.DataArray([300, 250, 0], dims="chain")
    padded = with_posterior(trace, lambda draws: draws.where(draws["draw"] < lengths))
    with pytest.warns(BurninWarning, match="end early: 2 go on from 250 draws"):
        result = sample(400, target=0.2, resume=padded, model=model, search=False, **QUIET)
    before = trace["posterior"]["x"]
    assert result["posterior"]["x"].shape == (2, 400, 2, 2)
    np.testing.assert_array_equal(result["posterior"]["x"][:, :250], before[:2, :250])
    np.testing.assert_array_equal(result["unfinished_posterior"]["x"][0], before[0, 250:])


def test_unfinished_draws_outlast_a_second_interruption(square):
    model, trace = square
    kwargs = {"target": 0.2, "model": model, "search": False, **QUIET}
    later = []
    for draws in (300, 400):
        lengths = xr.DataArray([draws, draws - 50, draws], dims="chain")
        later.insert(0, trace["posterior"]["x"][0, draws - 50 :])
        trace = with_posterior(trace, lambda made, n=lengths: made.where(made["draw"] < n))
        with pytest.warns(BurninWarning, match="end early"):
            trace = sample(draws + 100, resume=trace, **kwargs)
    for name, values in zip(("unfinished", "unfinished_1"), later, strict=True):
        np.testing.assert_array_equal(trace[f"{name}_posterior"]["x"][0], values)


def test_draws_without_a_recorded_density_are_not_taken_for_burn_in(square):
    model, trace = square
    bare = trace.drop_nodes("sample_stats")
    result = sample(1000, target=0.2, resume=bare, model=model, search=False, **QUIET)
    assert result.attrs["burnin_n0"] == 0
    assert result["sample_stats"]["lp"].isnull().sum("draw").values.tolist() == [300] * 3


def test_a_burn_in_of_other_chains_is_refused(square):
    model, trace = square
    trace = trace.assign(burnin_posterior=trace["posterior"].isel(chain=[0]))
    with pytest.raises(ValueError, match="its burn-in has other chains"):
        sample(target=0.2, resume=trace, model=model, **QUIET)


def test_another_sampler_can_take_over(quick, normal, whole):
    first = pm.sample(300, quiet=True, **quick | {"step": pm.Slice(model=normal)})
    kwargs = {"model": normal, "search": False, **QUIET}
    result = sample(target=0.04, resume=first, **kwargs)
    np.testing.assert_array_equal(whole(result)[:, :300], first["posterior"]["x"])
    assert {"nstep_in", "diverging"} <= {*result["sample_stats"].data_vars}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "z"}, r"lacks \['z'\]"),
        ({"shape": 3}, r"'x' has shape \(3,\) in the model and \(2,\)"),
        ({"observed": (1.0, 3.1)}, "other data: the values of 'y'"),
        ({"observed": (1.0, 3.0, 2.0)}, "other data"),
        ({"prior": 1.01}, "log density differs"),
        ({"slope": 2.01}, "log density differs"),
        ({"power": 3}, "'power' differs"),
    ],
)
def test_a_trace_of_another_model_is_refused(fitted, change, cause):
    with pytest.raises(ValueError, match=cause):
        sample(target=0.1, resume=fitted[1], model=regression(**change))


def test_data_that_a_prediction_replaced_are_named_and_can_be_deleted(whole):
    with pm.Model():
        data = pm.Data("data", [1.0, 2.0])
        pm.Normal("y", pm.Normal("x") * data, observed=[1.0, 3.0])
        trace = pm.sample(200, tune=200, chains=2, nuts_sampler="pymc", **QUIET)
        pm.set_data({"data": [5.0, 6.0]})
        pm.sample_posterior_predictive(trace, extend_inferencedata=True, progressbar=False)
        pm.set_data({"data": [1.0, 2.0]})
        with pytest.raises(ValueError, match="predicting replaced its constant_data"):
            sample(target=0.2, resume=trace, **QUIET)
        del trace["constant_data"]
        result = sample(target=0.2, resume=trace, search=False, **QUIET)
    np.testing.assert_array_equal(whole(result)[:, :200], trace["posterior"]["x"])
    np.testing.assert_array_equal(result["constant_data"]["data"], [1, 2])


def test_another_number_of_chains_is_refused(fitted):
    with pytest.raises(ValueError, match="2 chains, and chains=4"):
        sample(target=0.1, resume=fitted[1], model=fitted[0], chains=4)


def test_another_prior_is_seen_where_the_sampler_records_no_density(quick):
    first = sample(target=0.1, search=False, **quick)
    with pm.Model():
        pm.Normal("x", 3, 2.1)
        with pytest.raises(ValueError, match="log density differs"):
            sample(target=0.1, resume=first)


def test_a_model_whose_density_is_random_is_resumed(tmp_path, whole):
    def simulate(rng, mean, size=None):
        return rng.normal(mean, 1, size)

    with pm.Model():
        pm.Simulator("y", simulate, pm.Normal("x"), observed=[3.0], epsilon=2)
        kwargs = {"tune": 200, "chains": 2, "search": False, **QUIET}
        first = sample(300, target=0.3, checkpoint=tmp_path / "run.nc", **kwargs)
        result = sample(target=0.07, resume=tmp_path / "run.nc", **kwargs)
    np.testing.assert_array_equal(whole(result)[:, : whole(first).shape[1]], whole(first))
    # The simulator and the kernel make a likelihood of variance 1 + 4.
    assert float(result["posterior"]["x"].mean()) == pytest.approx(3 / 6, abs=0.2)


def test_a_released_result_keeps_its_burn_in(quick, normal, whole):
    kwargs = quick | {"step": pm.Metropolis(scaling=3, model=normal), "tune": 0, "search": False}
    first = sample(target=0.2, initvals={"x": 100.0}, **kwargs)
    groups = {name: first[name] for name in ("posterior", "sample_stats")}
    groups = {
        name: xr.Dataset(dict(group.data_vars), attrs=group.attrs) for name, group in groups.items()
    }
    # Version 0.1 numbered the kept draws from n0, and called the burn-in's dimension `draw` too.
    n0 = first.attrs["burnin_n0"]
    groups = {name: group.assign_coords(draw=group["draw"] + n0) for name, group in groups.items()}
    groups["burnin_posterior"] = (
        first["burnin_posterior"]["x"].rename(burnin_draw="draw").to_dataset()
    )
    for earlier in (first, xr.DataTree.from_dict(groups)):
        result = sample(target=0.05, resume=earlier, **kwargs)
        np.testing.assert_array_equal(whole(result)[:, : whole(first).shape[1]], whole(first))
        assert result.attrs["burnin_n0"] >= n0 > 0


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_killed_job_resumes_from_its_checkpoint(quick, whole, tmp_path, monkeypatch):
    path, kwargs = tmp_path / "run.nc", quick | {"target": 0.02, "search": False}
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "INTERVAL_PER_WRITE", 0)

    def die(trace, draw):
        if draw.draw_idx == 50 + 400:
            os._exit(9)

    context = multiprocessing.get_context("fork")
    job = context.Process(target=sample, kwargs=kwargs | {"callback": die, "checkpoint": path})
    job.start()
    job.join()
    with xr.open_datatree(path) as saved:
        held = saved["posterior"]["x"].values
    assert (job.exitcode, held.shape) == (9, (2, 400))

    monkeypatch.undo()
    result = sample(resume=path, checkpoint=path, **kwargs)
    np.testing.assert_array_equal(whole(result)[:, :400], held)
    assert result.attrs["burnin_target_met"] == 1
    with xr.open_datatree(path) as saved:
        assert saved.attrs == result.attrs
        np.testing.assert_array_equal(whole(saved), whole(result))
    assert os.listdir(tmp_path) == ["run.nc"]


@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_a_checkpoint_holds_the_free_variables_that_var_names_leaves_out(sampler, tmp_path, whole):
    kwargs = {"var_names": ["power"], "nuts_sampler": sampler, "search": False, **QUIET}
    with regression():
        first = sample(200, target=0.2, checkpoint=tmp_path / "run.nc", **kwargs)
        result = sample(target=0.04, resume=tmp_path / "run.nc", **kwargs | {"var_names": None})
        both = kwargs | {"var_names": ["x", "power"]}
        other = sample(200, target=0.2, resume=tmp_path / "run.nc", **both)
        with pytest.raises(ValueError, match="var_names left them out"):
            sample(target=0.04, resume=first, **kwargs)
    assert [*result["posterior"].data_vars] == ["power"]
    assert {*other["posterior"].data_vars} == {"x", "power"}
    np.testing.assert_array_equal(whole(result, "power")[:, :200], whole(first, "power")[:, :200])


LABELS = {
    "dates": [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)],
    "zoned": pd.date_range("2020", periods=2, tz="UTC"),
    "periods": pd.period_range("2020", periods=2, freq="M"),
    "bins": pd.interval_range(0, 2),
    "mixed": ["a", None],
    "numbers": [1.5, np.nan],
}


def test_a_checkpoint_is_written_whatever_the_labels_and_statistics(tmp_path, whole):
    class Noting(pm.Slice):
        stats_dtypes_shapes = pm.Slice.stats_dtypes_shapes | {"note": (object, [])}

        def astep(self, point):
            point, (stats,) = super().astep(point)
            return point, [stats | {"note": {"any": "object"}}]

    with pm.Model(coords=LABELS):
        x = pm.Normal("x", shape=2)
        for dim in LABELS:
            pm.Deterministic(f"by_{dim}", x, dims=dim)
        kwargs = {"step": Noting(), "tune": 50, "target": 0.2, "search": False, **QUIET}
        first = sample(200, checkpoint=tmp_path / "run.nc", **kwargs)
        result = sample(300, resume=tmp_path / "run.nc", **kwargs)
    np.testing.assert_array_equal(whole(result)[:, :200], whole(first))
    for dim, labels in LABELS.items():
        assert result["posterior"].indexes[dim].equals(pd.Index(labels))


@pytest.mark.filterwarnings("ignore:Duplicate dimension names")
@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_a_matrix_with_one_dimension_twice_is_sampled_and_resumed(sampler, tmp_path, whole):
    means, kwargs = [[1, 2], [3, 4]], {"nuts_sampler": sampler, "tune": 200, **QUIET}
    with pm.Model(coords={"axis": ["a", "b"]}):
        pm.Normal("x", means, dims=("axis", "axis"))
        first = sample(200, target=0.2, checkpoint=tmp_path / "run.nc", **kwargs)
        result = sample(target=0.03, resume=tmp_path / "run.nc", **kwargs)
    assert result["posterior"]["x"].dims == ("chain", "draw", "axis", "axis")
    np.testing.assert_array_equal(whole(result)[:, :200], whole(first))
    np.testing.assert_allclose(whole(result).mean(axis=(0, 1)), means, atol=3 * 0.03)


@pytest.mark.parametrize(
    ("sampler", "group"), [("pymc", "posterior"), ("nutpie", "unconstrained_posterior")]
)
@pytest.mark.parametrize("then", ["pymc", "nutpie"])
def test_transformed_draws_are_extended_where_the_trace_has_them(
    model, sampler, group, then, nutpie
):
    kwargs = {"model": model, "nuts_sampler": sampler, **QUIET}
    first = pm.sample(100, tune=200, idata_kwargs={"include_transformed": True}, **kwargs)
    result = sample(300, target=0.2, resume=first, search=False, **kwargs | {"nuts_sampler": then})
    np.testing.assert_allclose(np.exp(result[group]["scale_log__"]), result["posterior"]["scale"])
    assert ("unconstrained_posterior" in result) == ("unconstrained_posterior" in first)


def test_transformed_draws_are_not_added_for_the_new_part_alone(model, nutpie):
    kwargs = {"model": model, "nuts_sampler": "nutpie", **QUIET}
    first, asked = pm.sample(100, tune=200, **kwargs), {"include_transformed": True}
    result = sample(300, target=0.2, resume=first, search=False, idata_kwargs=asked, **kwargs)
    assert not [name for name in result if "unconstrained" in name]


@pytest.mark.parametrize("var_names", [None, ["power"]])
def test_a_run_that_ended_while_tuning_resumes(tmp_path, var_names):
    def leave(trace, draw):
        if (draw.chain, draw.draw_idx) == (1, 30):
            sys.exit(3)

    kwargs = {"target": 0.1, "search": False, "checkpoint": tmp_path / "run.nc", **QUIET}
    with regression():
        with pytest.raises(SystemExit):
            sample(callback=leave, var_names=var_names, **kwargs)
        result = sample(resume=tmp_path / "run.nc", **kwargs)
    assert result.attrs["burnin_target_met"] == 1
    assert {*result["posterior"].data_vars} == {*(var_names or ["x", "noise", "power"])}


@pytest.mark.parametrize("draws", [200, 300])
def test_var_names_chooses_among_the_variables_of_a_resumed_trace(fitted, draws):
    model, trace = fitted
    result = sample(draws, target=0.3, resume=trace, var_names="x", model=model, **QUIET)
    assert result["posterior"].sizes["draw"] + result.attrs["burnin_n0"] == draws
    assert [[*result[name].data_vars] for name in ("posterior", "burnin_posterior")] == [["x"]] * 2


def test_the_draft_of_a_job_killed_while_writing_is_removed(quick, tmp_path, monkeypatch):
    kwargs = quick | {"target": 0.2, "search": False}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: os._exit(9))
        for name in ("run[1].nc", "run1.nc"):
            job = partial(sample, checkpoint=tmp_path / name, **kwargs)
            (process := multiprocessing.get_context("fork").Process(target=job)).start()
            process.join()
    assert len([*tmp_path.glob(".*/*.nc")]) == 2
    sample(checkpoint=tmp_path / "run[1].nc", **kwargs)
    assert [draft.name for draft in tmp_path.glob(".*/*")] == ["run1.nc"]
    assert len([*tmp_path.iterdir()]) == 2


def test_an_older_file_is_never_overwritten(quick, tmp_path):
    (tmp_path / "run.nc").write_text("hours of work")
    with pytest.warns(BurninWarning, match=r"is now 'run\.1\.nc'"):
        sample(target=0.1, checkpoint=tmp_path / "run.nc", search=False, **quick)
    assert (tmp_path / "run.1.nc").read_text() == "hours of work"


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(quick, tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    kwargs = {"callback": lambda **_: folder.exists() and folder.rmdir(), "search": False}
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = sample(target=0.02, checkpoint=folder / "run.nc", **quick | kwargs)
    assert result.attrs["burnin_stopped_by"] == "target"
    assert "could not be written" in str(caught[-1].message)


def test_variational_draws_are_refused(normal):
    fit = pm.fit(10, model=normal, random_seed=1, progressbar=False)
    with pytest.raises(ValueError, match="not a Markov chain"):
        sample(target=0.1, resume=fit.sample(50), model=normal)
