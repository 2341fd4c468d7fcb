"""The table: its rows, its formats and its display."""

import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pymc_burnin as pb
from tests.traces import ar, posterior, tree

COLUMNS = ["mean", "sd", "rmse_bound", "rmse_worst_case", "n0", "gap", "status", "ess"]


@pytest.fixture(scope="module")
def found():
    return pb.diagnose(tree())


@pytest.fixture(scope="module")
def labelled():
    shapes = {"z": ["day", "level"], "s": [], "w": ["level", "k"], "one": ["single"]}
    sizes = {"day": 2, "level": 3, "k": 2, "single": 1}
    variables = {
        name: (["chain", "draw", *dims], ar(0.1, 2, 300, *map(sizes.get, dims), seed=seed))
        for seed, (name, dims) in enumerate(shapes.items())
    }
    coords = {"day": pd.date_range("2020", periods=2), "level": [2.5, 0.1, 1.0], "k": ["y, z", "x"]}
    return xr.Dataset(variables, {"chain": [0, 1], "draw": range(300), "single": [7], **coords})


@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"var_names": ["w", "s"]},
        {"var_names": "~z"},
        {"var_names": ["z", "w"], "coords": {"level": [1.0, 2.5]}},
        {"var_names": "w", "coords": {"k": "x"}},
    ],
    ids=str,
)
def test_rows_and_moments_are_those_of_arviz(labelled, selection):
    theirs = az.summary(labelled, kind="stats", round_to="none", **selection)
    ours = pb.summary(labelled, n0=0, **selection)
    assert list(ours.index) == list(theirs.index)
    np.testing.assert_allclose(ours[["mean", "sd"]], theirs[["mean", "sd"]].astype(float))


def test_the_cut_is_common_and_each_n0_is_its_own(found):
    table = pb.summary(found)
    assert list(table.columns) == COLUMNS
    kept = posterior().isel(draw=slice(found.n0, None))
    np.testing.assert_allclose(table["mean"][1:], kept["theta"].mean(["chain", "draw"]))
    assert list(table["n0"] >= 100) == [True, False, False, False]
    np.testing.assert_allclose(table["gap"], [0.5, 0.7, 0.7, 0.7], atol=0.12)
    assert (table["rmse_worst_case"] >= table["rmse_bound"]).all()
    pd.testing.assert_frame_equal(table, pb.summary(tree()))


def test_formats_hold_the_same_figures(found):
    wide, long, dataset = (pb.summary(found, fmt=fmt) for fmt in ("wide", "long", "xarray"))
    assert long.loc["rmse_bound", "theta[b]"] == wide.loc["theta[b]", "rmse_bound"]
    assert list(long.index) == COLUMNS
    row = dataset["theta"].sel(school="b")
    assert row.to_series().to_dict() == wide.loc["theta[b]"].drop("status").to_dict()
    assert row["theta_status"] == "ok"


def test_a_variable_is_not_lost_to_the_dimension_of_its_name():
    with pytest.raises(ValueError, match="needs the name 'summary'"):
        pb.summary({"summary": ar(0.5)}, fmt="xarray")


def test_values_are_unrounded_and_the_display_has_the_verdict_and_the_supported_digits(found):
    table = pb.summary(found)
    mean, bound = float(found.mean["mu"]), float(found.rmse_bound["mu"])
    assert (table.loc["mu", "rmse_bound"], 0.01 < bound < 0.1) == (bound, True)
    for text in (repr(table), table._repr_html_(), repr(table.head(1))):
        assert f"Status: ok. Discard the first {found.n0} of" in text
        assert f"{mean:.3f}" in text
        assert f"{mean:.4f}" not in text
        assert f"{np.ceil(1000 * bound) / 1000:.3f}" in text


@pytest.mark.parametrize("decimals", [0, 1, 3])
def test_a_rounded_bound_is_still_a_bound(found, decimals):
    exact, rounded = pb.summary(found), pb.summary(found, round_to=decimals)
    excess = rounded["rmse_bound"] - exact["rmse_bound"]
    assert excess.between(0, 10.0**-decimals).all()
    np.testing.assert_array_equal(rounded["mean"], exact["mean"].round(decimals))


def test_markup_in_names_stays_text():
    name = "<b>$x$ & {y}"
    found = pb.diagnose({name: ar(0.5)})
    assert name in str(found)
    for page in (found._repr_html_(), pb.summary(found)._repr_html_()):
        assert "&lt;b&gt;$x$ &amp; {y}" in page
        assert "tex2jax_ignore" in page


def test_a_constant_among_moving_variables_is_no_problem():
    with warnings.catch_warnings(action="error"):
        table = pb.summary({"x": ar(0.5), "c": np.full((4, 1000), 2.0)})
    assert list(table["status"]) == ["ok", "constant"]
    assert np.isnan(table.loc["c", "rmse_bound"])
    assert table.loc["c", "mean"] == 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"fmt": "tall"}, ValueError, "fmt must be"),
        ({"round_to": 0.5}, TypeError, "round_to must be"),
        ({"ci_prob": 94}, ValueError, "ci_prob must be"),
        ({"kind": "stats"}, ValueError, "kind must be"),
        ({"by": "chain"}, ValueError, "by must be"),
        ({"by": "variable", "fmt": "xarray"}, ValueError, "gives a DataFrame"),
        ({"coords": {"chain": [0]}}, ValueError, "already computed"),
        ({"n0": 5}, ValueError, "already computed"),
    ],
)
def test_unusable_arguments(found, options, error, message):
    with pytest.raises(error, match=message):
        pb.summary(found, **options)
