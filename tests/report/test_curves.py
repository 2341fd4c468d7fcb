import arviz as az
import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from pymc_burnin import theory
from pymc_burnin.adapters.trace import Trace
from pymc_burnin.report.curves import errors, scalars
from pymc_burnin.report.curves.distances import distances, telling
from pymc_burnin.report.curves.means import MAX_CHAINS, means
from pymc_burnin.report.curves.rates import rates
from pymc_burnin.report.diagnose import examine
from tests.plots.runs import ar1, diagnosis, schools


@pytest.mark.parametrize("n0", [None, 60, 400])
@pytest.mark.parametrize("follow", [errors.by_length, errors.by_cut])
def test_bound_passes_through_the_reported_one(follow, n0):
    found = examine(schools(1e3), n0=n0)
    path = follow(found, 0)
    bound = path.bound
    assert bound.total[bound.x == path.now[0]] == pytest.approx([found.rmse_bound["mu"].item()])
    assert np.hypot(bound.stationary, bound.burn_in) == pytest.approx(bound.total)


def test_bound_by_length_follows_the_exact_error():
    bound = errors.by_length(diagnosis("healthy"), 0).bound
    ratio = bound.stationary / (3 * np.sqrt(theory.stationary_mse(bound.x, 0.1) / 4))
    assert bound.x[-1] == 10_000
    assert 0.9 < ratio.min() <= ratio.max() < 1.4


@pytest.mark.parametrize("target", [0.3, 0.001])
def test_bound_meets_the_target_where_draws_needed_says(target):
    found, target = diagnosis("far"), {"mu": target}
    path = errors.by_length(found, 0, errors.allowed(found, target)[0])
    assert path.needed == found.draws_needed(target)
    assert path.bound.x[(path.bound.total <= target["mu"]).argmax()] == path.needed


def test_bound_by_cut_is_the_exact_bias_in_the_transient():
    bound = errors.by_cut(diagnosis("far"), 0).bound
    cut = bound.x[bound.x < 70]
    assert bound.total[: len(cut)] == pytest.approx(3e6 * 0.9**cut / 0.1 / (1000 - cut), rel=0.02)


def test_mcse_is_that_of_arviz():
    found = diagnosis("far")
    kept = schools(1e6).isel(draw=slice(found.n0, None))
    expected = az.mcse(kept)["mu"].item()
    assert errors.by_length(found, 0).mcse[-1] == pytest.approx(expected, rel=0.01)


def test_a_refused_run_has_no_curve_band_or_envelope():
    found = diagnosis("apart")
    assert errors.by_length(found, 0, 0.1).bound is errors.by_cut(found, 0).bound is None
    assert means(found, 0).band is None
    assert [line[1][-1] for line in means(found, 0).by_chain.values()] == pytest.approx(
        [0, 0, 0, 10], abs=0.2
    )
    lines = distances(found, telling(found)[0])
    assert lines.envelope is lines.recipe is None
    assert np.median(lines.farthest[1]) == pytest.approx(7.5, rel=0.15)


def test_a_bound_that_rests_on_known_constants_extends_in_length_only():
    known = {"alpha": 0.99, "M": 1, "distance": 1, "norm": 1}
    found = examine(ar1(0.99, shape=(4, 60)), constants=known)
    path = errors.by_length(found, 0)
    assert path.now[1] == found.rmse_worst_case["x"].item() < np.inf
    assert np.interp(path.now[0], path.bound.x, path.bound.total) == pytest.approx(path.now[1])
    assert errors.by_cut(found, 0).bound is None


def test_running_means_end_at_the_means_and_a_far_start_sets_no_range():
    found, values = diagnosis("far"), schools(1e6)["mu"].values
    lines, mean, bound = means(found, 0), found.mean["mu"].item(), found.rmse_bound["mu"].item()
    assert lines.kept[1][-1] == pytest.approx(mean)
    assert lines.uncut[1][-1] == pytest.approx(values.mean())
    assert [edge[-1] for edge in lines.band[1:]] == pytest.approx(
        [mean - 2 * bound, mean + 2 * bound]
    )
    assert 1 < np.ptp(lines.trace_range) / np.ptp(values[:, found.n0 :]) < 3
    assert lines.off_scale == values.max()


def test_the_frozen_and_the_farthest_chain_are_among_those_drawn():
    values = ar1(0.5, shape=(30, 300))
    values[27], values[22, 0] = 0.5, 100
    traces = means(examine(values), 0).traces
    assert {22, 27} <= traces.keys()
    assert len(traces) == MAX_CHAINS


def test_distance_and_envelope_are_those_of_the_exact_decay():
    found = diagnosis("far")
    lines = distances(found, 0)
    draw, distance = lines.average
    assert distance[:80] == pytest.approx(2e6 * 0.9 ** draw[:80], rel=0.15)
    x, y = lines.envelope
    assert np.diff(np.log(y)) / np.diff(x) == pytest.approx([np.log(found.beta)])
    outside = draw[: (distance < 2 * lines.floor).argmax()]
    slack = y[0] * found.beta ** (outside - x[0]) / distance[outside]
    assert 1 - 1e-9 <= slack.min() < 3


@pytest.mark.parametrize("imposed", [None, 30])
def test_recipe_starts_where_the_draws_enter_the_noise(imposed):
    found = examine(ar1(0.9, 1e6), n0=imposed)
    entry = distances(found, telling(found)[0]).recipe[0][0]
    assert entry == pytest.approx(np.log(2e6 / 3) / -np.log(0.9), abs=20)


def test_the_default_series_show_how_far_the_start_was():
    found = examine(ar1(0.9, 1e4, shape=(4, 1000, 20)))
    assert distances(found, telling(found)[0]).average[1][0] == pytest.approx(2e4, rel=0.25)


def test_noise_floor_is_passed_by_one_stationary_draw_in_twenty():
    found = examine(ar1(0, shape=(4, 2000)), n0=800)
    lines = distances(found, 0)
    above = np.maximum(lines.average[1], lines.farthest[1]) > lines.floor
    assert above.mean() == pytest.approx(0.05, abs=0.015)


def test_rates_are_those_of_the_diagnosis():
    found = diagnosis("healthy")
    seen = rates(found)
    assert seen.slowest[[0, 2]] == pytest.approx([1 / found.gap, 1 / (1 - found.beta_upper)])
    time, lower, upper = seen.own[:, 0]
    assert 6 < lower < time < upper < 16
    assert seen.share[0] == pytest.approx(found.slowest["mu"])


def test_only_the_scalar_that_is_drawn_is_read():
    def unreadable():
        raise AssertionError("read a scalar that is not drawn")

    other = da.from_delayed(dask.delayed(unreadable)(), (4, 1000), float)
    lazy = da.stack([other, da.from_array(ar1(0.5))], axis=-1)
    trace = Trace(xr.Dataset({"x": (("chain", "draw", "i"), lazy)}))
    assert np.array_equal(trace.draws_of(1), ar1(0.5))


@settings(max_examples=25, deadline=None)
@given(st.integers(1, 30_000), st.integers(0, 100))
def test_outline_is_short_and_keeps_ends_and_extremes(length, seed):
    series = np.random.default_rng(seed).standard_cauchy(length)
    kept = scalars.outline(series)
    assert len(kept) <= scalars.MAX_POINTS
    assert (np.diff(kept) > 0).all()
    assert {0, length - 1, series.argmin(), series.argmax()} <= set(kept)
