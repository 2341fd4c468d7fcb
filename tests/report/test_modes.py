"""A mode withholds the bounds exactly when it could move a mean by more than its bound."""

import math
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given
from hypothesis import strategies as st

from pymc_burnin.adapters.trace import Trace
from pymc_burnin.report.modes import judge
from pymc_burnin.search import Mode, Search, search_modes
from tests.search.exact import as_draws, first_well, group, normal, sample, two_wells

DRAWS = as_draws(x=normal(), other=normal(seed=1))


def mode(weight, x, **changes):
    mean, sd = xr.Dataset({"x": x, "other": 0.0}), xr.Dataset({"x": 1.0, "other": 1.0})
    initvals = {"x": np.array(x), "other": np.array(0.0)}
    return replace(Mode(weight, math.log(weight), 0.0, mean, sd, initvals), **changes)


def judged(*modes, draws=DRAWS, rmse=0.03, n0=0):
    home = mode(1 - sum(one.weight for one in modes), 0.0)
    ones = np.ones(len(draws))
    return judge(Search(modes, home, 64), Trace(draws), 0 * ones, ones, rmse * ones, n0)


@given(st.floats(1e-9, 0.999), st.floats(8, 1e6), st.floats(0.001, 1))
def test_the_shift_is_weight_times_distance(weight, distance, rmse):
    assume(abs(weight * distance / rmse - 1) > 1e-6)
    found = judged(mode(weight, distance), rmse=rmse)
    if weight * distance > rmse:
        assert found.problem.status == "missed mode"
        assert found.problem.shift["x"] == pytest.approx(weight * distance)
        assert found.problem.shift["other"] == 0
        assert (found.problem.place, found.problem.weight) == ({"x": distance}, weight)
    else:
        assert found.problem is None
        assert "another mode at 'x'" in found.notes[0]


def test_the_problem_says_where_how_heavy_and_how_far():
    problem = judged(mode(0.3, 20.0)).problem
    assert problem.evidence == (
        "no chain reached the mode at 'x' = 20 (the draws have 0), whose weight is about 30%. "
        "The mean of 'x' would move by +6, which is 6 sd of the draws."
    )
    assert [start["x"] for start in problem.initvals] == [0, 20, 0, 20]


def test_harmless_modes_add_up():
    modes = [mode(0.001, at) for at in (20.0, 25.0)]
    assert [judged(one).problem for one in modes] == [None, None]
    assert judged(*modes).problem.shift["x"] == pytest.approx(0.045)


def test_an_uncertain_weight_is_taken_at_its_upper_limit():
    assert judged(mode(1e-4, 20.0, log_error=1.0)).problem is None
    assert "between 2e-06 and 0.54%" in judged(mode(1e-4, 20.0, log_error=2.0)).problem.evidence


def test_a_mode_is_not_missed_once_the_kept_draws_are_in_it():
    draws = DRAWS.copy(deep=True)
    draws["x"][:, :150] += 20
    assert judged(mode(0.3, 20.0), draws=draws).problem is None
    assert judged(mode(0.3, 20.0), draws=draws, n0=150).problem is not None


def test_a_mode_that_moves_only_variables_left_out_voids_nothing():
    assert judged(mode(0.3, 20.0), draws=DRAWS[["other"]]).problem is None


def test_a_variable_that_the_model_does_not_know_may_move():
    problem = judged(mode(0.3, 20.0), draws=DRAWS[["x"]].rename(x="derived")).problem
    assert problem.place == {"x": 20}
    assert np.isnan(problem.shift["derived"])


def test_a_run_without_bounds_still_learns_of_a_heavy_mode():
    assert judged(mode(0.3, 20.0), rmse=np.inf).problem is not None
    assert judged(mode(1e-3, 20.0), rmse=np.inf).problem is None


def test_the_remedy_fits_the_mode():
    assert "Only labels are swapped" in str(judged(mode(0.5, 20.0, relabelled=True)).problem)
    main = judged(mode(1 - 1e-9, 20.0)).problem
    assert "over 99%" in main.evidence
    assert "minor mode" in main.remedy
    assert main.initvals[0]["x"] == 20


def test_the_line_says_what_was_checked():
    searches = (None, Search(scouts=64, lost=4), Search(failure="the density is random"))
    none, clear, failed = (judge(s, Trace(DRAWS), *np.ones((3, 2))) for s in searches)
    assert "not searched" in none.line
    assert "from 60 starts" in clear.line
    assert "not prove" in clear.line
    assert "could not be searched" in failed.line
    assert "the density is random" in failed.notes[0]


def test_the_initvals_start_a_chain_in_each_mode():
    model, draws = two_wells(at=40.0), first_well()
    found = search_modes(model, draws, random_seed=0)
    initvals = judge(
        found, Trace(draws), np.zeros(2), np.ones(2), np.full(2, 0.03)
    ).problem.initvals
    trace = sample(model, initvals=initvals, chains=len(initvals), init="adapt_diag")
    assert group(trace)["x"].mean("draw").values == pytest.approx([0, 40, 0, 40], abs=1)
