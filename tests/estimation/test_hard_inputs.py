"""Series that break tools of this kind, each with the right answer."""

import numpy as np
import pytest
import xarray as xr

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.traces import ar, stats

T = np.arange(1000)


def bound(found, name="x"):
    return found.rmse_bound[name].values


def exact(rate, chains=4, draws=1000):
    return np.sqrt(pb.theory.stationary_mse(draws, 1 - rate) / chains)


def refused(draws, status):
    """Check the whole of a refusal, and return its leading problem."""
    with pytest.warns(pb.BurninWarning, match=f"(?i){status}") as caught:
        found = pb.diagnose(draws)
    assert (len(caught), found.status, found.n0) == (1, status, None)
    assert all(np.isinf(values).all() for values in found.rmse_bound.values())
    with pytest.raises(pb.NoAnswerError, match=f"(?i){status}"):
        pb.recommend_burnin(found)
    return found.problems[0]


@pytest.mark.parametrize("seed", range(5))
def test_an_outlier_does_not_hide_a_slow_transient(seed):
    draws = ar(0.5, seed=seed) + 5 * np.exp(-T / 100)
    spiked = np.where(T == 0, -500, draws)
    plain, with_spike = examine(draws).n0, examine(spiked).n0
    assert 200 < plain < 520
    assert abs(with_spike - plain) < 0.2 * plain


@pytest.mark.parametrize(("rate", "chains"), [(0.5, 4), (0.85, 4), (0.5, 1)])
def test_a_slow_transient_is_cut_where_the_exact_error_is_least(rate, chains):
    drift, kept = 5 * np.exp(-T / 100), 1000 - T
    bias = np.cumsum(drift[::-1])[::-1] / kept
    rmse = np.hypot(bias, exact(rate, chains, kept))
    runs = [examine(ar(rate, chains, 1000, seed=seed) + drift) for seed in range(30)]
    answered = [found for found in runs if found.status == "ok"]
    assert len(answered) >= 26
    assert np.sqrt(np.mean([rmse[found.n0] ** 2 for found in answered])) < 1.1 * rmse.min()
    assert 1 < np.median([bound(found) / rmse[found.n0] for found in answered]) < 1.8


@pytest.mark.parametrize(("rate", "chains"), [(0.5, 4), (0.85, 4), (0.5, 1)])
@pytest.mark.parametrize("size", [5, 20])
def test_a_drift_that_sinks_into_the_noise_before_it_ends_is_not_settled(rate, chains, size):
    drift = size * np.exp(-T / 250)
    runs = [examine(ar(rate, chains, 1000, seed=seed) + drift) for seed in range(30)]
    assert [found.status for found in runs].count("not settled") >= 29


def test_an_even_descent_is_not_taken_for_a_slow_decay():
    descent = 3 * np.maximum(1 - np.arange(2000) / 1000, 0)
    cuts = [examine(ar(0.3, 4, 2000, seed=seed) + descent).n0 or 0 for seed in range(30)]
    assert sum(900 < n0 < 1250 for n0 in cuts) >= 26


def test_two_abrupt_arrivals_are_cut_at_the_later_one():
    draws = {"a": ar(0.5) + 30 * (T < 100), "b": ar(0.3, seed=4) - 40 * (T < 300)}
    assert 300 <= examine(draws).n0 <= 310


def test_a_stationary_chain_is_rarely_cut():
    cuts = [examine(ar(0.9, seed=seed)).n0 for seed in range(100)]
    assert cuts.count(0) >= 90


@pytest.mark.parametrize("chains", [1, 4])
@pytest.mark.parametrize("change", [np.sort, lambda x: x + T / 100, lambda x: x - np.sqrt(T)])
def test_a_trend_without_end_is_not_settled(change, chains):
    problem = refused(change(ar(0.5, chains, 1000)), "not settled")
    assert (problem.variable, problem.draws_needed > 1000) == ("x", True)


def test_a_constant_leaves_the_others_alone():
    found = pb.diagnose({"x": ar(0.9), "c": np.full((4, 1000), 0.1)})
    assert found.status == "ok"
    assert np.isnan(bound(found, "c"))
    assert pb.summary(found).loc["c", "status"] == "constant"
    assert bound(found) == pytest.approx(bound(examine(ar(0.9))), rel=1e-4)


@pytest.mark.parametrize("since", [0, 600])
@pytest.mark.parametrize("value", [0.0, 2.5])
def test_a_frozen_chain_is_named(since, value):
    draws = ar(0.5)
    draws[2, since:] = value
    problem = refused({"moving": ar(0.5, seed=1), "x": draws}, "frozen")
    assert (problem.variable, problem.chain) == ("x", 2)
    assert f"from draw {since} " in problem.evidence


@pytest.mark.parametrize("rate", [0, 0.8])
@pytest.mark.parametrize("seed", range(4))
def test_a_rare_indicator_is_not_frozen(rate, seed):
    event = ar(rate, seed=seed) > 2.6
    event[1] = False
    found = examine({"x": event})
    assert found.status == "ok"
    independent = np.sqrt(event.mean() / event.size)
    assert independent < bound(found) < 12 * independent  # of a few clustered events


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_one_missing_value_is_located(bad):
    holed = ar(0.5, seed=1)
    holed[3, 77] = bad
    with pytest.warns(pb.BurninWarning, match="'y' .* chain 3, first at draw 77"):
        found = pb.diagnose({"x": ar(0.9), "y": holed})
    assert (found.status, found.n0) == ("missing values", 0)
    assert np.isnan(bound(found, "y"))
    assert bound(found) == pytest.approx(bound(examine(ar(0.9))), rel=1e-4)


def test_a_negative_rate_beats_independent_draws_and_still_needs_a_burn_in():
    found = examine(ar(-0.9) + 100 * (-0.9) ** T)
    assert exact(-0.9) < bound(found) < 1.5 * exact(-0.9) < exact(0)
    assert found.beta == pytest.approx(0.9, abs=0.02)
    assert 40 <= found.n0 <= 65  # 100 x 0.9**50 is one sd of the chain average


@pytest.mark.parametrize("period", [2, 3, 7])
def test_a_cycle_has_no_gap(period):
    draws = np.tile(T % period, (4, 1))
    assert refused(draws, "periodic").variable == "x"
    assert examine(draws).gap == 0


@pytest.mark.parametrize(("scale", "shift"), [(1e-20, 0), (1e200, 0), (1e-200, 0), (1, 1e9)])
def test_units_do_not_matter(scale, shift):
    draws = ar(0.9) + 20 * 0.9**T
    plain, found = examine(draws), examine(draws * scale + shift)
    assert found.n0 == plain.n0 > 0
    assert found.gap == pytest.approx(plain.gap, rel=1e-3)
    assert bound(found) / scale == pytest.approx(bound(plain), rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_cauchy_mean_gets_no_bound_but_its_probabilities_do(seed):
    draws = np.random.default_rng(seed).standard_cauchy((4, 1000))
    found = examine({"x": draws, "y": ar(0.5)})
    assert (found.status, found.problems[0].variable) == ("heavy tail", "x")
    assert np.isinf(bound(found))
    assert np.isfinite(bound(found, "y"))
    assert found.n0 < 20
    above = pb.estimate_mean(found, lambda d: d["x"] > 1)
    assert 1 < above.rmse_bound["f"] / np.sqrt(3 / 16 / 4000) < 1.4


@pytest.mark.parametrize("shape", [(512, 3), (1, 5)])
def test_a_few_draws_are_too_short_once(shape):
    draws = xr.DataArray(ar(0, *shape), dims=["chain", "draw"])
    assert refused(draws, "too short").draws_needed > shape[1]
    assert len(examine(draws).problems) == 1


def test_the_advised_length_is_enough():
    needed = refused(ar(0.995, 2, 500, seed=3), "too short").draws_needed
    assert needed < 50_000
    assert examine(ar(0.995, 2, needed, seed=3)).status == "ok"


def test_a_sampler_that_never_moves_is_frozen():
    refused({"x": np.ones((4, 1000)), "y": np.zeros((4, 1000, 2))}, "frozen")


@pytest.mark.parametrize("chains", [2, 4, 16])
@pytest.mark.parametrize("others", [1, 300])
def test_a_chain_in_another_mode_is_named(chains, others):
    draws = ar(0.5, chains, 1000)
    draws[1] += 5
    problem = refused({"x": draws, "y": ar(0.3, chains, 1000, others, seed=1)}, "chains disagree")
    assert problem.variable == "x"
    assert problem.chain == 1 or chains == 2


@pytest.mark.parametrize(("start", "end"), [(950, 1000), (500, 700)])
def test_a_mode_entered_once_has_no_weight(start, end):
    draws = ar(0.3)
    draws[3, start:end] += 6
    assert refused(draws, "not settled").chain == 3


@pytest.mark.parametrize("own_share", [0, 0.5])
def test_walkers_that_share_a_path_have_the_error_of_their_average(own_share):
    ratios = []
    for seed in range(10):
        path, own = ar(0.9, 1, 1000, seed=seed), ar(0.9, 16, 1000, seed=100 + seed)
        draws = np.sqrt(1 - own_share) * path + np.sqrt(own_share) * own
        truth = exact(0.9, 1) * np.sqrt(1 - own_share + own_share / 16)
        ratios.append(bound(examine(draws)) / truth)
    assert 1 < np.median(ratios) < 1.9


def test_thinning_is_counted_in_stored_draws():
    found = examine(ar(0.9, 4, 100_000)[:, ::100])
    assert found.n0 == 0
    assert found.gap > 0.93


def degenerate():
    a, b = ar(0.8), ar(0.8, seed=1)
    weights = np.exp(0.3 * ar(0.8, 4, 1000, 3))
    simplex = weights / weights.sum(axis=2, keepdims=True)
    return {
        "duplicate": np.dstack([a, a, b]),
        "simplex": np.dstack([simplex, simplex.sum(axis=2)]),
        "collinear": np.dstack([a, -0.99999 * a + np.sqrt(1 - 0.99999**2) * b]),
        "more variables than draws": ar(0.8, 2, 300, 1000),
    }


@pytest.mark.parametrize("name", degenerate())
def test_degenerate_covariances_give_a_normal_result(name):
    draws = degenerate()[name]
    found = examine(draws)
    assert found.status == "ok"
    assert found.beta == pytest.approx(0.8, abs=0.06)
    relative = bound(found) / found.sd["x"].values / exact(0.8, *draws.shape[:2])
    assert 1 < np.nanmedian(relative) < 1.5


def test_a_slow_difference_of_collinear_columns_is_found():
    fast, slow = ar(0.2), ar(0.95, seed=1)
    found = examine(np.dstack([fast, fast + 0.005 * slow]))
    assert found.beta == pytest.approx(0.95, abs=0.015)


def test_each_variable_keeps_its_own_gap():
    table = pb.summary({"slow": ar(0.8), "fast": ar(0.2, 4, 1000, 2, seed=1)})
    np.testing.assert_allclose(table["gap"], [0.2, 0.8, 0.8], rtol=0.15)


def test_a_slackening_drift_is_not_cut_and_called_settled():
    runs = [examine(ar(0.5, seed=seed) + 3 * np.exp(-T / 500)) for seed in range(20)]
    assert sum(found.n0 is None for found in runs) >= 17


def test_many_sparse_indicators_are_not_taken_for_transients():
    runs = [examine(ar(0.8, 4, 500, 200, seed=seed) > 2) for seed in range(6)]
    assert all(found.status == "ok" for found in runs)
    assert np.mean([found.n0 for found in runs]) < 50


def with_divergences(where, *draws):
    posterior = xr.Dataset({"x": (("chain", "draw", "k"), np.dstack(draws))})
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats(diverging=where)})


def test_divergences_widen_a_bound_by_the_missed_mass_times_their_distance():
    draws, other = ar(0.9), ar(0.3, seed=1)
    lowest = draws <= np.sort(draws, axis=None)[7]
    plain, found = (
        examine(np.dstack([draws, other])),
        examine(with_divergences(lowest, draws, other)),
    )
    visits = 8 * 3 * found.relaxation_time / 4000
    missed = visits / (1 + visits)
    bias = missed * np.hypot([draws[lowest].mean(), other[lowest].mean()], np.sqrt(8 / 4000))
    assert (found.status, found.divergences) == ("ok", 8)
    np.testing.assert_allclose(bound(found), np.hypot(bound(plain), bias), rtol=0.05)
    with pytest.raises(pb.NoAnswerError, match=r"divergences may bias 'x\[0\]'"):
        found.draws_needed(0.05)


@pytest.mark.parametrize("name", ["acceptance_rate", "mean_tree_accept"])
def test_a_stall_counts_as_one_divergence_however_long_it_lasts(name):
    draws, rates = ar(0.9), np.full((4, 1000), 0.8)
    starts = np.zeros((4, 1000), bool)
    for chain, start, length in [(0, 0, 3), (1, 400, 40), (2, 997, 3)]:
        rates[chain, start : start + length], starts[chain, start] = 0.001, True
    # Too short to be stalls, even where one chain's end meets the next one's start.
    rates[0, 500:502] = rates[0, 998:] = rates[1, 0] = 0
    trace = with_divergences(starts & False, draws)
    trace["sample_stats"][name] = xr.DataArray(rates, dims=["chain", "draw"])
    found, expected = examine(trace), examine(with_divergences(starts, draws))
    assert (found.stalls, found.divergences, expected.stalls) == (3, 0, 0)
    assert bound(found) == bound(expected) > bound(examine(draws))
    assert "3 stalls in the kept draws" in str(found)
    # Other samplers reject much more, and record no divergences.
    del trace["sample_stats"]["diverging"]
    assert examine(trace).stalls == 0


def test_divergences_void_only_the_scalars_whose_bias_is_gross():
    draws, other = ar(0.9), ar(0.3, seed=1)
    found = examine(with_divergences(draws < -1.8, draws, other))
    assert (found.status, found.n0, list(found.statuses())) == (
        "divergences",
        0,
        ["divergences", "ok"],
    )
    assert list(np.isinf(bound(found))) == [True, False]


def test_both_forms_of_eight_schools_get_a_true_bound():
    from arviz_base import load_arviz_data

    centred = examine(
        load_arviz_data("centered_eight")
    )  # ArviZ's MCSE is 0.22, a third of its error
    assert abs(centred.mean["tau"] - 3.60) < 2 * bound(centred, "tau") < 2.5
    found = examine(load_arviz_data("non_centered_eight"))
    assert abs(found.mean["tau"] - 3.60) < 2 * bound(found, "tau") < 0.4


def test_one_slow_column_is_found_among_thousands_whose_noise_changes_nothing():
    noise = ar(0.1, 4, 500, 4000)
    assert examine(noise).n0 < 5
    noise[..., 1234] = ar(0.95, 4, 500, seed=1)
    found = examine(noise)
    assert (found.status, found.slowest.index[0]) == ("ok", "x[1234]")
    assert found.beta == pytest.approx(0.95, abs=0.02)
    assert found.n0 < 30


@pytest.mark.parametrize("written", [5, 100, 600])
def test_a_run_that_ends_in_zeros_is_frozen(written):
    draws = (ar(0.3, 4, 1000, 3) > 0) * (written > T)[:, None]
    assert examine(draws).status == "frozen"


def test_an_early_visit_to_another_mode_is_not_hidden_by_a_cut():
    draws = ar(0.3)
    draws[1, 25:110] += 8
    assert refused(draws, "not settled").chain == 1


def test_a_rotation_that_never_repeats_itself_has_no_gap():
    angle = T + np.random.default_rng(0).uniform(0, 6, (4, 1))
    assert "6.28 draws" in refused(np.dstack([np.cos(angle), np.sin(angle)]), "periodic").evidence


def test_a_slow_rate_that_the_screen_passes_over_is_seen_in_its_own_column():
    draws = ar(0.9, 4, 4000, 100)
    draws[..., 7] = 0.07**0.5 * ar(0.99, 4, 4000, seed=1) + 0.93**0.5 * ar(0, 4, 4000, seed=2)
    assert 0.98 < examine(draws).beta_upper < 0.999
