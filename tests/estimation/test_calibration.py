"""A quick slice of the calibration benchmark: it fails for bounds too small and too large."""

import pytest

from tests.benchmarks import scoring
from tests.benchmarks.chains import CASES

RUNS = 60
SLICE = ["spiral", "hmc_healthy", "mala_skewed", "many_rates", "volatility", "stretch_walkers"]


@pytest.fixture(scope="module")
def figures():
    return scoring.figures(scoring.table([case for case in CASES if case.name in SLICE], RUNS))


def test_bounds_are_not_too_small(figures):
    assert figures["miss_mean"] < 0.04
    assert figures["width_median"] > 1.05


def test_bounds_are_not_too_large(figures):
    assert figures["miss_mean"] > 0.004
    assert figures["width_median"] < 1.4
    assert figures["refused_worst"] <= 0.05


def test_the_cut_is_close_to_the_best(figures):
    # The best cut in hindsight gains about 2% from the noise of so few runs.
    assert figures["excess_mean"] < 0.05


def test_hopeless_chains_get_no_bound():
    rows = scoring.table([case for case in CASES if not case.answerable], 10)
    assert scoring.figures(rows)["unanswerable_refused_worst"] >= 0.9
