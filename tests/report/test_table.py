"""One table for every day, and the lines that are printed with a diagnosis."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.table import to_within
from tests.traces import ar, posterior, sampled, stats, tree


def with_stats(**values):
    return examine(tree(sample_stats=stats(**values)))


def at(*draws):
    flags = np.zeros((4, 1000), bool)
    flags[1, list(draws)] = True
    return flags


@pytest.mark.parametrize("trace", [tree, sampled], ids=["late", "nuts"])
def test_the_whole_table_has_the_columns_of_arviz_for_the_kept_draws(trace):
    kept = pb.trim(trace())["posterior"].to_dataset()
    ours, theirs = pb.summary(trace(), kind="all"), az.summary(kept, round_to="none")
    shared = [name for name in theirs if not name.startswith("mcse")]
    assert {"ess_bulk", "ess_tail", "r_hat"} < set(shared)
    assert list(ours.index) == list(theirs.index)
    np.testing.assert_allclose(ours[shared], theirs[shared].astype(float), rtol=1e-5)


def test_arviz_columns_follow_their_rows_whatever_the_order_of_dimensions():
    x = ar(0.1, 4, 1000, 2, 3)
    x[..., 1, 0] = ar(0.9, seed=1)
    draws = xr.Dataset({"x": (("b", "draw", "a", "chain"), x.transpose(3, 1, 2, 0))})
    table = pb.summary(draws, kind="all")
    assert table["ess_bulk"].idxmin() == table["ess"].idxmin() == "x[0, 1]"


@pytest.mark.parametrize("rate", [0.0, 0.5, 0.9])
def test_ess_is_the_number_of_independent_draws_with_that_error(rate):
    row = pb.summary({"x": 7 * ar(rate, 4, 5000)}).loc["x"]
    assert row["sd"] / np.sqrt(row["ess"]) == pytest.approx(row["rmse_bound"])
    assert 0.6 < row["ess"] / (20_000 * (1 - rate) / (1 + rate)) < 1.1


def test_a_variable_shows_the_scalar_with_the_largest_bound_in_sds():
    x = ar(0.2, 4, 1000, 40)
    x[..., 7] *= 1000  # the largest bound in its own units
    x[..., 23] = ar(0.9, seed=1)
    found = pb.diagnose({"x": x, "y": ar(0.2, seed=2)})
    rolled, full = pb.summary(found, by="variable", kind="all"), pb.summary(found, kind="all")
    assert rolled[["size", "worst"]].values.tolist() == [[40, "x[23]"], [1, "y"]]
    assert rolled.loc["x", full.columns].tolist() == full.loc["x[23]"].tolist()


@pytest.mark.filterwarnings("ignore::pymc_burnin.BurninWarning")
@pytest.mark.parametrize(
    ("values", "worst", "status"),
    [
        (np.where(at(5), np.nan, ar(0.2)), "x[2]", "missing values"),
        (np.random.default_rng(0).standard_cauchy((4, 1000)), "x[2]", "heavy tail"),
        (np.ones((4, 1000)), "x[1]", "ok"),
    ],
    ids=["missing", "heavy", "constant"],
)
def test_a_scalar_without_a_bound_is_the_worst_unless_it_is_constant(values, worst, status):
    x = np.stack([ar(0.1, seed=1), ar(0.8, seed=2), values], axis=-1)
    row = pb.summary({"x": x}, by="variable").loc["x"]
    assert (row["worst"], row["status"]) == (worst, status)


def test_a_heavy_tail_gets_its_median_with_a_bound():
    cauchy = 5 + np.random.default_rng(0).standard_cauchy((4, 1000))
    with pytest.warns(pb.BurninWarning, match=r"median instead: [45]\.\d+, with an error bound"):
        table = pb.summary({"light": ar(0.3), "ratio": cauchy})
    row = table.loc["ratio"]
    assert (row["status"], row["rmse_bound"]) == ("heavy tail", np.inf)
    assert row["median"] == pytest.approx(np.median(cauchy), abs=0.002)
    assert 0.9 < row["median_bound"] / (np.pi / 2 / np.sqrt(4000)) < 1.5
    assert np.isnan(table.loc["light", "median"])
    assert "median" not in pb.summary({"light": ar(0.3)})


@given(st.floats(-1e15, 1e15), st.floats(1e-12, 1e12))
def test_a_displayed_value_is_within_a_twentieth_of_its_bound(value, bound):
    shown = float(to_within(value, bound).replace(",", ""))
    assert abs(shown - value) <= max(0.0501 * bound, 1e-14 * abs(value)) or abs(value) < bound


def test_the_headline_and_the_table_show_the_same_bound():
    for seed in range(5):
        found = pb.diagnose({"x": ar(0.5, seed=seed)})
        shown = float(pb.summary(found).displayed().loc["x", "rmse_bound"])
        assert f"Largest error bound: {shown:g} " in str(found)


def test_no_relaxation_time_is_given_that_the_run_could_not_show():
    text = str(examine({"x": ar(0.5) + np.array([[0], [0], [0], [50]])}))
    assert "do not relax within this run, least of all in 'x'" in text
    assert "Spectral gap" not in text


def test_the_caption_tells_the_gap_of_the_run_from_those_of_the_rows():
    found = pb.diagnose(tree())
    assert f"each scalar's own; the run's gap is {found.gap:.2g}" in repr(pb.summary(found))


@pytest.mark.parametrize(
    ("draws", "words"), [((500,), "1 divergence "), ((50, 500, 700), "2 divergences ")]
)
def test_divergences_in_the_kept_draws_are_always_counted(draws, words):
    found = with_stats(diverging=at(*draws))
    assert found.status == "ok"
    assert words in str(found)
    assert words in repr(pb.summary(found))


@pytest.mark.parametrize("name", ["reached_max_treedepth", "maxdepth_reached"])
def test_saturated_trees_in_the_kept_draws_are_counted(name):
    found = with_stats(**{name: at(50, 500, 600, 700)})
    assert "3 draws reached the maximum tree depth" in str(found)


def test_low_energy_fraction_is_that_of_the_worst_chain():
    energy = ar(0.2, seed=3)
    energy[2] = ar(0.93, seed=4)[0]
    found = with_stats(energy=energy)
    kept = energy[2, found.n0 :]
    bfmi = np.mean(np.diff(kept) ** 2) / kept.var(ddof=1)
    assert bfmi == pytest.approx(2 * (1 - 0.93), rel=0.4)
    assert f"E-BFMI is as low as {bfmi:.2f}" in str(found)


def test_a_healthy_record_adds_no_line():
    healthy = with_stats(diverging=at(), reached_max_treedepth=at(), energy=ar(0.5, seed=3))
    assert str(healthy) == str(examine(tree()))


@pytest.mark.parametrize(
    ("starts", "words"),
    [([0, 0, 30, 0], "chain 12."), ([0, 40, 30, 0], "2 chains, most of all in chain 11.")],
)
def test_the_chain_that_set_the_cut_is_named_by_its_label(starts, words):
    mu = ar(0.5) + np.outer(starts, np.arange(1000) < 100)
    draws = posterior().assign(mu=(("chain", "draw"), mu)).assign_coords(chain=[10, 11, 12, 13])
    assert f"Last to settle: 'mu' in {words}" in str(pb.diagnose(draws))


def test_no_chain_is_blamed_for_a_shared_start_or_for_none():
    assert "Last to settle: 'mu', in all chains alike." in str(pb.diagnose(tree()))
    assert "settle" not in str(pb.diagnose({"mu": ar(0.5)}))


@pytest.mark.parametrize(("most", "least"), [(60, 10), (7, None), (1, 1), (150, 10), (None, 10)])
def test_a_long_table_shows_the_rows_that_pandas_would(most, least):
    table = pb.summary(ar(0.0, 4, 200, 150))
    shape = {"display.max_rows": most, "display.min_rows": least}
    with pd.option_context(shape | {"display.max_columns": None, "display.width": 120}):
        assert repr(table).endswith(repr(table.displayed()))
        assert repr(table.iloc[:0]).endswith(repr(table.iloc[:0].displayed()))
