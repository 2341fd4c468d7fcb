"""Values, selections and functions that must not change a verdict, each with the right answer."""

import pickle

import numpy as np
import pytest
import xarray as xr
from scipy.special import expit, ndtr

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.traces import ar, assert_same_answer, late, posterior, stats, tree

EXACT = np.sqrt(pb.theory.stationary_mse(1000, 0.5) / 4)


@pytest.mark.parametrize("scale", [5e-318, 1e-160, 1e160, 3e307])
def test_any_magnitude_has_its_bound_and_leaves_the_others_alone(scale):
    draws = {"extreme": ar(0.5), "x": ar(0.5, seed=1)}
    plain, found = examine(draws), examine(draws | {"extreme": scale * draws["extreme"]})
    np.testing.assert_allclose(found.figures.rmse / [scale, 1], plain.figures.rmse, rtol=0.01)
    assert 1 < plain.figures.rmse.min() / EXACT < 1.4


def test_a_skewed_probability_is_bounded_as_a_rare_event_is():
    truth = expit(-10 + 3 * np.random.default_rng(0).normal(size=4_000_000)).mean()
    runs = [examine(expit(-10 + 3 * ar(0.3, seed=seed))) for seed in range(30)]
    assert {found.status for found in runs} == {"ok"}
    errors, bounds = np.array([(f.figures.mean[0] - truth, f.figures.rmse[0]) for f in runs]).T
    assert np.mean(np.abs(errors) > 1.96 * bounds) < 0.1
    assert 1 < np.median(bounds) / np.sqrt(np.mean(errors**2)) < 2.5


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_constant_and_a_precise_value_is_not(dtype):
    weights = np.exp(ar(0.5, 4, 1000, 5)).astype(dtype)
    total = (weights / weights.sum(axis=2, keepdims=True)).sum(axis=2)
    carried = 7 + np.cumsum(4e-15 * ar(0.0), axis=1)
    found = examine({"total": total, "carried": carried, "date": 2.45e6 + 1e-6 * ar(0.5, seed=1)})
    assert list(found.statuses()) == ["constant", "constant", "ok"]
    assert 1 < found.figures.rmse[2] / (1e-6 * EXACT) < 1.4


@pytest.mark.parametrize("bad", [-np.inf, np.inf, np.nan])
@pytest.mark.parametrize("where", [np.s_[:, :3], np.s_[1, 40]], ids=["opening", "within"])
def test_a_missing_value_inside_the_burn_in_is_harmless(bad, where):
    holed = ar(0.5, seed=1)
    holed[where] = bad
    found, clean = examine({"x": late(), "y": holed}), examine({"x": late(), "y": ar(0.5, seed=1)})
    assert_same_answer(found, clean)
    assert np.isfinite(pb.estimate_quantile(found, 0.5).flat_bound).all()


def test_an_undefined_opening_is_a_burn_in():
    draws = ar(0.5)
    draws[2, :7] = -np.inf
    assert (examine(draws).status, examine(draws).n0) == ("ok", 7)


@pytest.mark.parametrize(("chains", "draws"), [(1024, 20), (200, 16), (64, 40)])
def test_many_short_chains_that_have_mixed(chains, draws):
    found = examine(xr.DataArray(ar(0.2, chains, draws), dims=["chain", "draw"]))
    exact = np.sqrt(pb.theory.stationary_mse(draws, 0.8) / chains)
    assert (found.n0, 1 < found.figures.rmse[0] / exact < 1.5) == (0, True)


def test_a_proven_cut_counts_from_the_end_of_tuning():
    tuning = np.broadcast_to(np.arange(1000) < 300, (4, 1000))
    known = {"alpha": 0.6, "M": 2, "distance": 50, "norm": 1}
    found = examine(tree(sample_stats=stats(tune=tuning)), constants=known)
    assert (found.proven, found.n0) == (True, 300 + pb.theory.burn_in_l2(0.6, 2, 50))


def test_a_supplied_rate_lengthens_the_cut_after_a_far_start():
    assert examine(late(), constants={"beta": 0.99}).n0 == 100 + pb.theory.burn_in(0.99, np.log(6))


@pytest.mark.parametrize("selection", [{"var_names": "theta"}, {"coords": {"school": ["c", "a"]}}])
def test_choosing_rows_changes_no_figure(selection):
    trace = tree(sample_stats=stats(diverging=posterior()["theta"].values[..., 0] < -2.5))
    whole, some = pb.summary(trace), pb.summary(trace, **selection)
    assert some.equals(whole.loc[some.index])
    assert some.equals(pb.summary(pb.diagnose(trace), **selection))


def test_a_fault_of_the_run_counts_unless_ignored_and_a_fault_of_one_variable_only_if_reported():
    side = ar(0.3, seed=1) + np.array([[5], [5], [-5], [-5]])
    assert examine({"side": side, "x": ar(0.3)}, "x").status == "chains disagree"
    ignoring = examine({"side": side, "x": ar(0.3)}, ignore="side")
    assert (ignoring.status, "'side'" in str(ignoring)) == ("ok", True)
    draws = {"ratio": ar(0, seed=2) / ar(0, seed=3), "x": ar(0.3)}
    assert (examine(draws).status, examine(draws, "x").status) == ("heavy tail", "ok")
    with pytest.raises(KeyError, match="ignore names"):
        examine(draws, ignore="y")


def test_one_mean_has_one_bound():
    draws = 0.2 * ar(0.97, 4, 1000, 1) + ar(0.2, 4, 1000, 12, seed=1)
    found = pb.diagnose(draws + 3 * 0.97 ** np.arange(1000)[:, None])
    again = pb.estimate_mean(found, lambda d: {"x": 1 * d["x"]})
    np.testing.assert_allclose(again.flat_bound, found.figures.rmse, rtol=0.01)


def test_the_worst_case_is_the_theorem_at_the_upper_limit_and_lies_above_the_bound():
    found = examine(np.dstack([ar(0.9), ar(0.5, seed=1), ar(0, seed=2)]))
    one_chain = pb.theory.mse_bound_l2(1000, 0, found.beta_upper, M=1, distance=1)
    bias = pb.theory.squared_bias_bound(1000, 0, found.beta_upper, 1)
    theorem = found.figures.sd * np.sqrt(pb.theory.pooled_mse(one_chain, bias, 4))
    np.testing.assert_allclose(found.figures.worst_case, theorem, rtol=0.03)
    assert (found.figures.worst_case > found.figures.rmse).all()


def test_a_function_cannot_change_the_trace():
    trace = posterior()

    def doubled(draws):
        draws["mu"] *= 2
        return draws["mu"]

    with pytest.raises(ValueError, match="read-only"):
        pb.estimate_mean(trace, doubled)
    xr.testing.assert_identical(trace, posterior())


@pytest.mark.parametrize("estimate", [pb.estimate_mean, pb.estimate_sd])
def test_an_estimate_survives_pickling(estimate):
    made = estimate(posterior())
    xr.testing.assert_identical(pickle.loads(pickle.dumps(made)).interval(), made.interval())


def test_changing_a_result_changes_no_later_one():
    found = pb.diagnose(posterior())
    table, estimate = pb.summary(found), pb.estimate_mean(found)
    for result in (found.mean, found.sd, found.rmse_bound, estimate.value, estimate.rmse_bound):
        result["theta"].values[:] = 9
        result["mu"] = 9
    assert pb.summary(found).equals(table)
    assert found.rmse_bound["mu"] == estimate.rmse_bound["mu"] == table.loc["mu", "rmse_bound"]


@pytest.mark.parametrize(("index", "least", "most"), [(1.3, 27, 30), (1.5, 23, 30), (4, 0, 1)])
def test_a_one_sided_tail_without_a_variance_is_refused(index, least, most):
    runs = [examine(ndtr(ar(0.3, seed=seed)) ** (-1 / index)) for seed in range(30)]
    assert least <= [found.status for found in runs].count("heavy tail") <= most
