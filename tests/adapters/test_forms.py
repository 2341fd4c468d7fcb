"""Every form of the same draws gets the same answer, and unusable forms get a clear error."""

import copy

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import pymc_burnin as pb
from tests.traces import ar, assert_same_answer, late, posterior, tree

pytestmark = pytest.mark.filterwarnings("error::pymc_burnin.BurninWarning")


def frame(draws):
    columns = {f"theta[{name}]": draws["theta"].sel(school=name, drop=True) for name in "abc"}
    return xr.Dataset({"mu": draws["mu"], **columns}).to_dataframe()


def stacked(draws):
    return np.dstack([draws["mu"], draws["theta"]])


FORMS = {
    "tree": lambda draws: tree(),
    "node": lambda draws: tree()["posterior"],
    "lone node": xr.DataTree,
    "draw first": lambda draws: draws.transpose("draw", "school", "chain"),
    "extracted": lambda draws: draws.stack(sample=("chain", "draw")),
    "no labels": lambda draws: draws.drop_vars(["chain", "draw", "school"]),
    "data array": lambda draws: xr.DataArray(stacked(draws), dims=["chain", "draw", "k"]),
    "dict": lambda draws: {name: draws[name].values for name in draws},
    "dict of data arrays": dict,
    "dict of groups": lambda draws: {"posterior": dict(draws), "observed_data": {"y": 1.0}},
    "array": stacked,
    "nested lists": lambda draws: stacked(draws).tolist(),
    "indexed frame": frame,
    "frame": lambda draws: frame(draws).reset_index(),
    "shuffled frame": lambda draws: frame(draws).reset_index().sample(frac=1, random_state=0),
}


@pytest.fixture(scope="module")
def expected():
    found = pb.diagnose(posterior())
    assert 100 <= found.n0 <= 110
    return found


@pytest.mark.parametrize("form", FORMS)
def test_form_is_analysed_and_trimmed_like_the_dataset(form, expected):
    data = FORMS[form](posterior())
    assert_same_answer(pb.diagnose(data), expected)
    trimmed = pb.trim(data)
    assert type(trimmed) is type(data)
    kept = pb.summary(trimmed, n0=0)
    np.testing.assert_allclose(kept["mean"], pb.summary(expected)["mean"])
    assert_same_answer(pb.diagnose(data), expected)


@pytest.mark.parametrize("form", [np.array, list, pd.Series, pd.DataFrame, lambda x: {"x": x}])
def test_one_chain_needs_no_chain_axis(form):
    chain = late()[0]
    expected = pb.diagnose(chain[None])
    assert_same_answer(pb.diagnose(form(chain)), expected)
    assert pb.diagnose(pb.trim(form(chain))).draws == 1000 - expected.n0


def test_draws_are_never_written_to():
    draws = posterior()
    before = copy.deepcopy(draws)
    for name in draws:
        draws[name].values.flags.writeable = False
    pb.summary(draws, ci_prob=0.9)
    pb.trim(draws, coords={"school": ["a"]})
    xr.testing.assert_identical(draws, before)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16, np.float32, ">f8"])
def test_any_real_type_is_analysed_by_value(dtype):
    values = np.abs(3 * ar(0.6)).round().astype(dtype)
    assert_same_answer(pb.diagnose(values), pb.diagnose(values.astype(float)))


def test_strings_dates_and_data_are_left_out_and_named(expected):
    draws = posterior()
    draws["tag"] = xr.full_like(draws["mu"], "a", dtype=str)
    draws["day"] = xr.zeros_like(draws["mu"], dtype="datetime64[ns]")
    draws["wave"] = 1j * draws["mu"]
    draws["size"] = ("school", [1, 2, 3])
    with pytest.warns(pb.BurninWarning, match="Left out.*'tag', 'day', 'wave', 'size'"):
        assert_same_answer(pb.diagnose(draws), expected)


def test_a_frame_keeps_its_nullable_numbers_and_names_the_rest():
    counts = pd.array(np.abs(3 * ar(0.5)[0]).astype(int), dtype="Int64")
    days = pd.date_range("2020", periods=1000)
    table = pd.DataFrame({"k": counts, "tag": "a", "day": days, "kind": pd.Categorical(counts)})
    with pytest.warns(pb.BurninWarning, match="Left out.*'tag', 'day', 'kind'"):
        assert pb.summary(table)["mean"].to_dict() == {"k": pytest.approx(counts.mean())}


def test_stan_columns_are_statistics_and_not_variables():
    table = frame(posterior()).reset_index().rename(columns={"chain": "chain__", "draw": "iter__"})
    table = table.assign(draw__=range(4000), lp__=ar(0.2, seed=5).ravel(), divergent__=0.0)
    assert list(pb.summary(table).index) == ["mu", "theta[a]", "theta[b]", "theta[c]"]
    table.loc[1:, "divergent__"] = 1.0
    with pytest.warns(pb.BurninWarning, match="diverged"):
        assert pb.diagnose(table).status == "divergences"


def padded(chains):
    arrays = [xr.DataArray(c, {"draw": range(len(c))}) for c in chains]
    return xr.concat(arrays, "chain", join="outer")


def long_frame(chains):
    return padded(chains).to_dataframe("x").dropna().reset_index()


@pytest.mark.parametrize("form", [list, padded, long_frame, lambda chains: {"x": chains}])
@settings(max_examples=4, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(600, 1000), min_size=4, max_size=4, unique=True))
def test_unequal_chains_are_cut_to_the_shortest(form, lengths):
    data = form([chain[:length] for chain, length in zip(late(), lengths, strict=True)])
    with pytest.warns(pb.BurninWarning, match=f"first {min(lengths)} draws of 4") as caught:
        found = pb.diagnose(data)
    assert len(caught) == 1
    assert_same_answer(found, pb.diagnose(late()[:, : min(lengths)]))


def test_a_chain_that_never_started_is_dropped():
    draws = posterior()
    with pytest.warns(pb.BurninWarning, match="3 of the 4 chains"):
        found = pb.diagnose(draws.where(draws["chain"] != 1))
    assert_same_answer(found, pb.diagnose(draws.sel(chain=[0, 2, 3])))


@pytest.mark.parametrize("var_names", [None, "mu"])
def test_a_last_draw_missing_from_one_variable_is_not_padding(var_names):
    draws = posterior()
    draws["mu"][2, -1] = np.nan
    with pytest.warns(pb.BurninWarning, match="'mu' is NaN .* chain 2, first at draw 999"):
        found = pb.diagnose(draws, var_names)
    assert (found.status, found.draws) == ("missing values", 1000)


def test_a_last_draw_missing_from_the_first_scalar_is_not_padding():
    values = ar(0.3, 4, 1000, 2)
    values[1, -1, 0] = np.nan
    with pytest.warns(pb.BurninWarning):
        assert list(pb.summary(values)["status"]) == ["missing values", "ok"]


def test_masked_draws_are_missing():
    values = np.ma.array(ar(0.3))
    values[1, 500] = np.ma.masked
    with pytest.warns(pb.BurninWarning, match="chain 1, first at draw 500"):
        pb.diagnose(values)


@pytest.mark.parametrize("shape", [(512, 3), (1, 5), (4, 1)])
def test_a_few_labelled_draws_are_too_short_once(shape):
    with pytest.warns(pb.BurninWarning) as caught:
        found = pb.diagnose(xr.DataArray(ar(0.1, *shape), dims=["chain", "draw"]))
    assert len(caught) == 1
    assert [problem.status for problem in found.problems] == ["too short"]


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (np.zeros((1000, 4)), ValueError, "Which axis is which"),
        ({"x": np.zeros((2000, 32, 3))}, ValueError, "Which axis is which"),
        (np.zeros((4, 0)), ValueError, "no draws"),
        ([], ValueError, "no draws"),
        (posterior().isel(draw=slice(0)), ValueError, "no draws"),
        (pd.DataFrame({"x": []}), ValueError, "no draws"),
        ({}, ValueError, "no variables"),
        (xr.DataTree(), KeyError, "no group 'posterior'"),
        (xr.DataArray(np.zeros((4, 50))), ValueError, "no dimension named 'draw'"),
        ({"x": np.zeros((4, 50)), "y": np.zeros((4, 60))}, ValueError, "differ in their numbers"),
        ({"chain": [0, 0, 1, 1], "x": [1, 2, 3, 4]}, ValueError, "pass them in a DataFrame"),
        (posterior().stack(sample=("chain", "draw")).thin(sample=3), ValueError, "whole chains"),
        ({"x": 1.0}, ValueError, "single value"),
        (np.array(["a", "b"]), ValueError, "real number"),
        (pd.DataFrame({"chain": 0, "draw": [1, 1], "x": 0.5}), ValueError, "more than one row"),
        (pd.DataFrame({"chain": [0, None], "x": 0.5}), ValueError, "Row 1 has no chain"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), ValueError, "more than one column"),
        (None, TypeError, "Cannot read draws from a NoneType"),
        (3.5, TypeError, "Cannot read draws from a float"),
    ],
)
def test_unusable_draws_name_the_cause(data, error, message):
    for function in (pb.diagnose, pb.trim):
        with pytest.raises(error, match=message):
            function(data)


@pytest.mark.filterwarnings("ignore:Duplicate dimension names")
def test_a_matrix_with_one_dimension_twice_is_read_as_with_two(tmp_path):
    values = np.random.default_rng(0).normal([[1, 2], [3, 4]], size=(4, 500, 2, 2))
    twice, distinct = (
        xr.Dataset({"cov": (("chain", "draw", *dims), values)}, {d: ["a", "b"] for d in dims})
        for dims in (("axis", "axis"), ("axis", "axis_2"))
    )
    twice.to_netcdf(tmp_path / "fit.nc", group="posterior")
    for data in (twice, tmp_path / "fit.nc"):
        pd.testing.assert_frame_equal(pb.summary(data), pb.summary(distinct))
    assert list(pb.summary(twice, coords={"axis_2": ["a"]}).index) == ["cov[a, a]", "cov[b, a]"]
    assert pb.trim(twice)["cov"].dims == twice["cov"].dims == ("chain", "draw", "axis", "axis")


@pytest.mark.parametrize("dim", ["sample", "column", "stacked"])
def test_any_name_and_index_will_do_for_a_variables_own_dimension(dim):
    draws = posterior()
    renamed = draws.rename(school=dim)
    if dim == "stacked":
        index = pd.MultiIndex.from_arrays([[1, 1, 2], list("abc")], names=["town", "name"])
        renamed = renamed.assign_coords(xr.Coordinates.from_pandas_multiindex(index, dim))
    tables = [pb.summary(data, kind="all").reset_index(drop=True) for data in (draws, renamed)]
    pd.testing.assert_frame_equal(*tables)
