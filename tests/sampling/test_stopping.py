from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.problems import Status
from pymc_burnin.sampling.stopping import Seen, is_hopeless, next_length, see


def after(draws, needed, relaxations, *, continues=True, before=None):
    checks = [Seen(0, frozenset(), before, 0), Seen(draws, frozenset(), needed, relaxations)]
    return next_length(checks, continues=continues)


lengths = st.integers(1, 10**7)


@given(lengths, st.none() | lengths)
def test_a_roughly_known_run_grows_but_at_most_doubles(draws, needed):
    assert draws < after(draws, needed, 100) <= 2 * draws


@given(lengths, lengths)
def test_a_well_known_need_is_reached_in_few_bounded_leaps(draws, more):
    needed, checks = draws + more, [draws]
    while checks[-1] < needed:
        checks.append(after(checks[-1], needed, 10**5))
    assert checks[-1] <= 1.2 * needed + 1
    assert len(checks) <= 3 + np.log(needed / draws) / np.log(5)
    assert all(late <= 5.5 * early + 1 for early, late in pairwise(checks))


@given(lengths, lengths)
def test_a_fresh_run_is_longer_than_both_the_pilot_and_the_need(draws, needed):
    assert max(draws, needed) < after(draws, needed, 100, continues=False)


def test_a_sudden_rise_in_the_draws_needed_waits_for_a_second_check():
    assert after(2000, 4000, 10**5, before=1900) == 2400
    assert after(2400, 4000, 10**5, before=4000) > 4000
    assert after(2000, 4000, 10**5, continues=False, before=1900) > 4000


def gives_up_at(draws):
    """Follow a run through its doublings; None if it gets a bound first."""
    checks = []
    for length in 500 * 2 ** np.arange(8):
        found = examine(draws[:, :length])
        if found.status is Status.OK:
            return None
        checks.append(see(found, None))
        if is_hopeless(checks, found):
            return length
    pytest.fail("undecided")


def ar1(relaxation, seed):
    rate = 1 - 1 / relaxation
    noise = np.random.default_rng(seed).normal(size=(4, 64_000))
    noise[:, 1:] *= np.sqrt(1 - rate**2)
    return lfilter([1], [1, -rate], noise)


@pytest.mark.parametrize("seed", range(3))
def test_separate_modes_are_given_up_and_slow_chains_are_not(seed):
    assert gives_up_at(ar1(3, seed) + np.array([[0], [0], [0], [8]])) == 4000
    assert gives_up_at(ar1(3000, seed)) is None


def test_a_problem_must_persist_without_a_break():
    found = examine(np.zeros((2, 100)))
    first, second, third = (see(found, None)._replace(draws=draws) for draws in (500, 1000, 4000))
    assert not is_hopeless([first, second], found)
    assert is_hopeless([first, second, third], found)
    assert not is_hopeless([first, second._replace(problems=frozenset()), third], found)
