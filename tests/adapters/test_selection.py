"""ArviZ's selection arguments, and the sampler's records that follow a selection."""

import numpy as np
import pytest
import xarray as xr

import pymc_burnin as pb
from tests.traces import ar, assert_same_answer, posterior, stats, tree

pytestmark = pytest.mark.filterwarnings("ignore::pymc_burnin.BurninWarning")
THETA = ["theta[a]", "theta[b]", "theta[c]"]


@pytest.mark.parametrize(
    ("selection", "rows"),
    [
        ({"var_names": "theta"}, THETA),
        ({"var_names": ["theta", "mu", "mu"]}, [*THETA, "mu"]),
        ({"var_names": ("mu",)}, ["mu"]),
        ({"var_names": "~theta"}, ["mu"]),
        ({"var_names": "het", "filter_vars": "like"}, THETA),
        ({"var_names": "^m.$", "filter_vars": "regex"}, ["mu"]),
        ({"coords": {"school": ["c", "a"]}}, ["mu", "theta[c]", "theta[a]"]),
        ({"var_names": "mu", "coords": {"school": ["a"]}}, ["mu"]),
    ],
)
def test_selected_rows(selection, rows):
    assert list(pb.summary(tree(), **selection).index) == rows


def test_unlabelled_rows_keep_their_positions():
    assert list(pb.summary(ar(0.3, 4, 200, 5), coords={"x_dim_0": [3]}).index) == ["x[3]"]


def test_every_variable_decides_the_cut_unless_it_is_ignored():
    assert pb.recommend_burnin(tree(), "theta") == pb.recommend_burnin(tree()) >= 100
    assert pb.recommend_burnin(tree(), ignore="mu") == 0


@pytest.mark.parametrize(
    "coords", [{"chain": [3, 1]}, {"chain": 2}, {"draw": slice(200, None, 2)}], ids=str
)
def test_chains_and_draws_are_selected_by_label(coords):
    expected = pb.diagnose(posterior().sel(coords))
    assert_same_answer(pb.diagnose(tree(), coords=coords), expected)


def test_another_group():
    both = tree(log_likelihood=stats(y=ar(0.2, seed=3) + 7))
    table = pb.summary(both, group="log_likelihood")
    assert table["mean"].to_dict() == {"y": pytest.approx(7, abs=0.1)}


@pytest.mark.parametrize(
    ("selection", "error", "message"),
    [
        ({"var_names": "nu"}, KeyError, "nu"),
        ({"var_names": "nu", "filter_vars": "like"}, ValueError, "selects none"),
        ({"var_names": []}, ValueError, "selects none"),
        ({"var_names": "(", "filter_vars": "regex"}, ValueError, "no regular expression"),
        ({"var_names": "mu", "filter_vars": "glob"}, ValueError, "filter_vars"),
        ({"coords": {"county": ["a"]}}, KeyError, "county"),
        ({"coords": {"school": ["z"]}}, KeyError, "label that is not there"),
        ({"coords": {"chain": [9]}}, KeyError, "label that is not there"),
        ({"coords": {"draw": slice(5000, None)}}, ValueError, "no draws"),
        ({"coords": ["school"]}, TypeError, "coords must be a dict"),
        ({"group": "prior"}, KeyError, "the groups are .*'posterior'"),
        ({"group": None}, TypeError, "group must be"),
        ({"varnames": "mu"}, TypeError, "varnames"),
    ],
)
def test_unusable_selections(selection, error, message):
    with pytest.raises(error, match=message):
        pb.summary(tree(sample_stats=stats(lp=ar(0.1))), **selection)


@pytest.fixture
def diverging():
    """Chain 2 diverges often in its second half."""
    flags = np.zeros((4, 1000), dtype=bool)
    flags[2, 500::2] = True
    return tree(sample_stats=stats(diverging=flags))


def test_divergences_follow_the_selection(diverging):
    count = int(diverging["sample_stats"]["diverging"].sum())
    assert pb.diagnose(diverging).divergences == count > 0
    assert pb.diagnose(diverging["posterior"]).divergences == count
    assert pb.diagnose(diverging, coords={"chain": [2, 3]}).divergences == count
    assert pb.diagnose(diverging, coords={"chain": [0, 3]}).divergences == 0
    assert pb.diagnose(diverging, coords={"draw": slice(499)}).divergences == 0


@pytest.mark.parametrize("first", [0, 1])
def test_divergences_follow_a_thinned_posterior(diverging, first):
    diverging["posterior"] = posterior().isel(draw=slice(first, None, 2))
    assert (pb.diagnose(diverging).divergences > 0) == (first == 0)


@pytest.mark.parametrize("name", ["lp", "logp", "sampler_0__model_logp"])
def test_the_log_density_is_monitored_but_not_reported(name):
    density = ar(0.3, seed=4) - 40 * (np.arange(1000) < 300)
    found = pb.diagnose(tree(sample_stats=stats(**{name: density})))
    assert found.n0 == pb.recommend_burnin(posterior().assign(stats(lp=density))) >= 300
    assert list(found.rmse_bound) == ["mu", "theta"]


def test_the_zeros_of_a_compound_step_change_nothing():
    found = pb.diagnose(tree(sample_stats=stats(lp=np.zeros((4, 1000)))))
    assert_same_answer(found, pb.diagnose(tree()))


@pytest.mark.parametrize("name", ["tune", "tuning", "in_warmup"])
def test_draws_marked_as_tuning_are_always_cut(name):
    tuning = np.tile(np.arange(1000) < 250, (4, 1))
    assert pb.recommend_burnin(tree(sample_stats=stats(**{name: tuning})), "theta") == 250


def test_problems_name_chains_by_label():
    draws = xr.DataArray(ar(0.3), {"chain": list("wxyz")}, ["chain", "draw"])
    draws[1] = 0.5
    assert pb.diagnose(draws).problems[0].chain == "x"
