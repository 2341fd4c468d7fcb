"""The answers, the one warning, and the errors where there is no answer."""

import warnings

import numpy as np
import pytest

import pymc_burnin as pb
from tests.traces import ar, late, tree


@pytest.fixture(scope="module")
def found():
    return pb.diagnose(tree())


def unsettled():
    return np.sort(ar(0.5), axis=1)


def with_missing():
    draws = {"mu": late(), "bad": ar(0.2, seed=1), "worse": ar(0.2, seed=2)}
    draws["bad"][1, 700], draws["worse"][0, 800] = np.nan, np.inf
    return draws


def test_bounds_are_shaped_like_the_posterior(found):
    for bound in (found.rmse_bound, found.rmse_worst_case):
        assert (bound["mu"].dims, bound["theta"].dims) == ((), ("school",))
        assert list(bound.coords) == ["school"]
    assert found.gap == 1 - found.beta == pytest.approx(1 / found.relaxation_time)
    assert found.slowest.index[0] == "mu"


def test_noise_takes_no_share_of_the_slowest_mode():
    values = ar(0.0, 2, 600, 1500)
    values[..., 7] = ar(0.85, 2, 600, seed=1)
    assert pb.diagnose(values).slowest["x[7]"] > 0.9


def test_the_printed_answer_is_a_few_lines(found):
    lines = str(found).splitlines()
    assert lines[0] == f"Discard the first {found.n0} of 1,000 draws in each of 4 chains."
    assert [line.split()[0] for line in lines[1:]] == [
        "Last",
        "Spectral",
        "Largest",
        "The",
        "Next:",
    ]
    assert str(pb.diagnose(ar(0.5)[0])).startswith("Keep all 1,000 draws.")


@pytest.mark.parametrize("function", [pb.diagnose, pb.summary, pb.recommend_burnin, pb.trim])
def test_one_warning_tells_everything_and_points_at_the_caller(function):
    with warnings.catch_warnings(record=True, action="always") as caught:
        function(with_missing() | {"tag": np.full((4, 1000), "a")})
    [warning] = caught
    assert (warning.category, warning.filename) == (pb.BurninWarning, __file__)
    assert all(name in str(warning.message) for name in ("'bad'", "'worse'", "'tag'"))


def test_a_problem_of_the_run_takes_every_bound():
    with pytest.warns(pb.BurninWarning, match="Not settled"):
        found = pb.diagnose({"x": unsettled(), "y": ar(0.1, seed=1)})
    with warnings.catch_warnings(action="error"):
        table = pb.summary(found)
    assert (found.n0, set(table["status"])) == (None, {"not settled"})
    assert np.isposinf(table[["rmse_bound", "rmse_worst_case"]]).all(axis=None)
    assert str(found).startswith("No burn-in and no error bound")


def test_a_problem_of_one_variable_leaves_the_others():
    with pytest.warns(pb.BurninWarning):
        found = pb.diagnose(with_missing())
    assert list(pb.summary(found)["status"]) == ["ok", "missing values", "missing values"]
    assert 100 <= found.n0 <= 110
    assert pb.draws_needed(found, {"mu": 0.01}) > 1000
    with pytest.raises(pb.NoAnswerError, match="'bad' is NaN"):
        pb.draws_needed(found, 0.01)


@pytest.mark.parametrize(
    "function", [pb.recommend_burnin, pb.trim, lambda data: pb.draws_needed(data, 0.1)]
)
def test_no_answer_is_an_error_that_names_the_cause(function):
    with pytest.raises(pb.NoAnswerError, match="Not settled: 'x'"):
        function(unsettled())


def test_draws_needed_is_near_the_exact_length():
    # Four chains of n draws of this AR(1) have a mean squared error of 3 / (4 n).
    exact = 3 / (4 * 0.005**2)
    # The bound's margin of 14% asks for 30% more than that.
    assert 1.1 < pb.draws_needed(ar(0.5, 4, 5000), target=0.005) / exact < 1.5


def test_the_present_bound_needs_the_present_length(found):
    needed = pb.draws_needed(found, {"mu": float(found.rmse_bound["mu"]) * (1 + 1e-9)})
    assert needed == 1000 - found.n0


def test_targets_are_in_sds_or_in_units_and_skip_constants():
    found = pb.diagnose({"x": 100 * ar(0.5), "c": np.ones((4, 1000))})
    assert pb.draws_needed(found, 0.01) == pb.draws_needed(found, {"x": 0.01 * found.sd["x"]})
    with pytest.raises(pb.NoAnswerError, match="constant"):
        pb.draws_needed(found, {"c": 0.01})


@pytest.mark.parametrize(
    ("target", "error"),
    [
        *((target, ValueError) for target in (0, -1, np.nan, np.inf, {}, {"theta": [1, 2]})),
        *((target, TypeError) for target in ("0.1", None, [0.1], True)),
        ({"nu": 0.1}, KeyError),
    ],
)
def test_unusable_targets(found, target, error):
    with pytest.raises(error, match="target"):
        pb.draws_needed(found, target)
