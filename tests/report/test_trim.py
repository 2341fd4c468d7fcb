"""Which groups are cut, by how much, and what is recorded."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import pymc_burnin as pb
from tests.traces import ar, late, posterior, stats, tree

FOLLOWING = ["sample_stats", "log_likelihood", "log_prior", "posterior_predictive", "predictions"]
WHOLE = ["prior", "prior_predictive", "sample_stats_prior", "warmup_posterior", "observed_data"]


@pytest.fixture
def full():
    full = tree(**{name: stats(y=ar(0.1, seed=2)) for name in FOLLOWING + WHOLE})
    full.attrs["model"] = "schools"
    return full


def test_groups_that_follow_the_posterior_are_cut(full):
    before, n0 = full.copy(deep=True), pb.recommend_burnin(full)
    trimmed = pb.trim(full)
    assert list(trimmed.children) == list(full.children)
    for name in ["posterior", *FOLLOWING]:
        wanted = full[name].to_dataset().isel(draw=slice(n0, None)).assign_attrs(burnin_n0=n0)
        xr.testing.assert_identical(trimmed[name].to_dataset(), wanted)
    for name in WHOLE:
        xr.testing.assert_identical(trimmed[name], full[name])
    assert trimmed.attrs == {"model": "schools", "burnin_n0": n0}
    trimmed["prior"].attrs["changed"] = 1
    xr.testing.assert_identical(full, before)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 499), st.integers(0, 499))
def test_two_cuts_add_up(first, second):
    whole = tree(posterior_predictive=stats(y=late()).isel(draw=slice(None, None, 7)))
    twice = pb.trim(pb.trim(whole, n0=first), n0=second)
    xr.testing.assert_identical(twice, pb.trim(whole, n0=first + second))


def test_thinned_groups_meet_by_label():
    thin = {"draw": slice(None, None, 10)}
    trimmed = pb.trim(tree(predictions=stats(y=late()).isel(thin)), n0=25)
    assert trimmed["predictions"]["draw"][0] == 30
    trimmed = pb.trim(tree(posterior=posterior().isel(thin), sample_stats=stats(y=late())), n0=3)
    assert trimmed["sample_stats"]["draw"].values.tolist() == list(range(30, 1000))


def test_joined_runs_with_repeated_labels_are_cut_by_position():
    joined = xr.concat([posterior(), posterior()], "draw")
    assert pb.trim(joined, n0=1500).sizes["draw"] == 500


def test_the_analysed_draws_decide_the_cut_but_everything_is_returned(full):
    trimmed = pb.trim(full, ignore="mu", coords={"school": ["a"], "chain": [0, 1]})
    xr.testing.assert_equal(trimmed, full)
    every_other = {"draw": slice(10, None, 2)}
    first_kept = 10 + 2 * pb.recommend_burnin(full, coords=every_other)
    assert 100 <= first_kept < 120
    assert pb.trim(full, coords=every_other)["posterior"].sizes["draw"] == 1000 - first_kept


def test_the_warm_up_is_cut_only_when_it_is_the_group(full):
    trimmed = pb.trim(full, n0=10, group="warmup_posterior")
    assert [trimmed[name].sizes["draw"] for name in ("warmup_posterior", "posterior")] == [
        990,
        1000,
    ]


def test_longer_chains_keep_their_ends():
    chains = [late()[0], late()[1, :800]]
    with pytest.warns(pb.BurninWarning, match="end early"):
        trimmed = pb.trim(chains)
    n0 = 1000 - len(trimmed[0])
    assert 100 <= n0 <= 110
    np.testing.assert_array_equal(trimmed[1], chains[1][n0:])


@pytest.mark.parametrize(
    ("n0", "error"), [(-1, ValueError), (1000, ValueError), (1.5, TypeError), (True, TypeError)]
)
def test_an_unusable_cut(n0, error):
    with pytest.raises(error, match="n0 must"):
        pb.trim(tree(), n0=n0)


def test_a_diagnosis_is_not_draws():
    with pytest.raises(TypeError, match="needs the draws"):
        pb.trim(pb.diagnose(late()))


def test_a_thinned_group_that_was_numbered_afresh_loses_the_same_share():
    thinned = stats(y=late()).isel(draw=slice(None, None, 20)).assign_coords(draw=np.arange(50))
    with pytest.warns(pb.BurninWarning, match="'predictions' numbers its 50 draws.* first 6 are"):
        trimmed = pb.trim(tree(predictions=thinned), n0=101)
    np.testing.assert_array_equal(trimmed["predictions/y"], late()[:, 120::20])


def test_a_dict_of_groups_is_cut_like_a_tree():
    groups = {"posterior": {"x": late()}, "predictions": {"y": late()[:, ::20]}}
    with pytest.warns(pb.BurninWarning, match="'predictions'"):
        trimmed = pb.trim(groups, n0=101)
    np.testing.assert_array_equal(trimmed["predictions"]["y"], late()[:, 120::20])
    assert trimmed["posterior"]["x"].shape == (4, 899)


def test_nested_groups_go_with_their_own_run():
    whole = ["prior/extra", "warmup/posterior", "extra/warmup_posterior", "observed_data/more"]
    whole += ["other_model/posterior", "other_model/sample_stats"]
    following = ["posterior/extra", "predictions/next_year"]
    trimmed = pb.trim(tree(**{name: stats(y=late()) for name in whole + following}), n0=100)
    assert [trimmed[name].sizes["draw"] for name in whole + following] == [1000] * 6 + [900] * 2


def test_draws_that_were_set_aside_can_be_analysed_and_cut():
    whole = tree(burnin_posterior=posterior().rename(draw="burnin_draw"))
    n0 = pb.recommend_burnin(whole, group="burnin_posterior")
    assert n0 == pb.recommend_burnin(whole)
    trimmed = pb.trim(whole, group="burnin_posterior")
    assert trimmed["burnin_posterior"].sizes["burnin_draw"] == 1000 - n0
    assert trimmed["posterior"].sizes["draw"] == 1000


def test_extracted_draws_with_numbers_saved_as_text_keep_their_order():
    labelled = posterior().assign_coords(draw=np.arange(1000).astype(str))
    kept = pb.trim(labelled.stack(sample=("chain", "draw")), n0=100)
    np.testing.assert_array_equal(kept["mu"], late()[:, 100:].ravel())


def test_no_group_is_emptied():
    early = stats(y=late()).isel(draw=slice(0, 100, 5))
    with pytest.warns(pb.BurninWarning, match="'predictions' is left whole"):
        assert pb.trim(tree(predictions=early), n0=200)["predictions"].sizes["draw"] == 20
