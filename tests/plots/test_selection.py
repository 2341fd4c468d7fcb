"""Of many scalars, each plot draws those that are worst in the figure that it shows."""

import numpy as np
import pytest

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.plots.runs import ar1


@pytest.fixture(scope="module")
def found():
    rates = np.random.default_rng(0).uniform(0, 0.7, size=30)
    x = np.stack([ar1(rate, seed=seed) for seed, rate in enumerate(rates)], axis=-1)
    x[..., 3] *= 1000  # the largest bound in its own units
    x[..., 11] = 0.25 * ar1(0.95, seed=40) + ar1(0, seed=41)  # slow, with a small error
    x[:, :40, 17] += 30
    x[:, :90, 21] += 30
    return examine({"x": x})


def drawn(collection):
    return list(collection.viz["plot"].data_vars)


def largest(values, count):
    return list(values.nlargest(count).index)


def test_error_bound_draws_the_largest_bounds_in_sds(found):
    table = pb.summary(found)
    expected = largest(table["rmse_bound"] / table["sd"], 5)
    assert drawn(pb.plot_error_bound(found, max_vars=5, backend="none")) == expected


def test_error_bound_draws_those_farthest_from_a_target_in_units(found):
    collection = pb.plot_error_bound(found, target={"x": 0.01}, max_vars=3, backend="none")
    assert drawn(collection) == largest(pb.summary(found)["rmse_bound"], 3)
    assert drawn(collection)[0] == "x[3]"


def test_burnin_draws_the_latest_arrivals_and_then_the_largest_bounds(found):
    rest = pb.summary(found).drop(["x[21]", "x[17]"])
    expected = ["x[21]", "x[17]", *largest(rest["rmse_bound"] / rest["sd"], 2)]
    assert drawn(pb.plot_burnin(found, max_vars=4, backend="none")) == expected


def test_spectrum_draws_the_smallest_gaps(found):
    calls = pb.plot_spectrum(found, max_vars=6, backend="none").viz["plot"]["spectrum"].values[0]
    labels = next(call["labels"] for call in calls if call["function"] == "yticks")
    assert list(labels[1:]) == largest(-pb.summary(found)["gap"], 6)


def test_the_scalar_at_fault_comes_before_its_neighbours():
    x = ar1(0.5, shape=(4, 1000, 30))
    x[3, :, 19] += 10
    for plot in (pb.plot_burnin, pb.plot_error_bound):
        assert drawn(plot(examine({"x": x}), max_vars=2, backend="none"))[0] == "x[19]"
