"""Transients that invite too small a bound, against their exact bias."""

import numpy as np
import pytest

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.traces import ar

T = np.arange(1200)
DRIFTS = {
    "faint": 0.8 * np.exp(-T / 90),
    "layered": 15 * np.exp(-T / 6) + 0.9 * np.exp(-T / 130),
    "opposed": 15 * np.exp(-T / 6) - 1.2 * np.exp(-T / 110),
    "power law": 25 / (1 + T / 15) ** 1.7,
}


@pytest.mark.parametrize("name", DRIFTS)
def test_a_fading_drift_gets_a_bound_that_holds_and_is_not_inflated(name):
    runs = [examine(ar(0.4, 4, 1200, seed=seed) + DRIFTS[name]) for seed in range(50)]
    answered = [found for found in runs if found.status == "ok"]
    bounds = np.array([found.figures.rmse[0] for found in answered])
    exact = [
        np.hypot(
            DRIFTS[name][f.n0 :].mean(), (pb.theory.stationary_mse(1200 - f.n0, 0.6) / 4) ** 0.5
        )
        for f in answered
    ]
    assert len(answered) >= 40
    assert np.mean(np.abs([f.figures.mean[0] for f in answered]) > 1.96 * bounds) <= 0.08
    assert 1 < np.median(bounds / exact) < 1.8


def test_the_burn_in_term_is_the_bias_that_is_left():
    drift, ratios = 6 * np.exp(-T / 150), []
    for seed in range(20):
        found = examine(ar(0.3, 4, 1200, seed=seed) + drift)
        if found.status == "ok":
            curve = found.figures.curve
            term = curve.scale * np.sqrt(curve.parts(1200 - found.n0)[1])
            ratios.append(term[0] / drift[found.n0 :].mean())
    assert len(ratios) >= 16
    assert 0.8 < np.median(ratios) < 3


def test_a_drift_that_outlasts_the_run_is_mostly_refused_and_else_bounded():
    runs = [examine(ar(0.5, 4, 1200, seed=seed) + 12 / (1 + T / 12)) for seed in range(40)]
    assert sum(found.status == "not settled" for found in runs) >= 15
    assert sum(abs(f.figures.mean[0]) > 1.96 * f.figures.rmse[0] for f in runs) <= 5


def test_a_drift_that_no_column_shows_alone_is_cut():
    drift = 0.25 * np.exp(-T / 120)[:, None]
    cuts = [examine(ar(0.3, 4, 1200, 40, seed=seed) + drift).n0 or 0 for seed in range(8)]
    assert 200 < np.median(cuts) < 750


def test_chains_that_start_at_the_mode_are_cut_until_they_have_spread():
    # The variance is 1 - 0.95**(2 t), and no mean shows it.
    spreading = ar(0.95, 4, 1200, 40)
    spreading -= spreading[:, :1] * 0.95 ** T[:, None]
    assert 10 <= examine(spreading).n0 <= 80


def test_skewed_and_sticky_columns_are_rarely_cut():
    cuts = [examine(np.exp(ar(0.8, 4, 600, 30, seed=seed))).n0 for seed in range(30)]
    assert cuts.count(0) >= 25


def test_a_replayed_seed_is_no_new_information():
    replayed = np.tile(ar(0.5, 1, 300), 4)
    found = examine(np.vstack([ar(0.5, 2, 1200, seed=1), replayed]))
    assert (found.status, found.problems[0].chain) == ("periodic", 2)
    assert "every 300 draws" in found.problems[0].evidence


def test_chains_with_one_seed_have_the_error_of_one_chain():
    starts = np.array([[-3], [-1], [1], [3]]) * 0.8**T
    ratios = [
        examine(ar(0.8, 1, 1200, seed=seed) + starts).figures.rmse[0]
        / np.sqrt(pb.theory.stationary_mse(1200, 0.2))
        for seed in range(15)
    ]
    assert 1 < np.median(ratios) < 1.6
