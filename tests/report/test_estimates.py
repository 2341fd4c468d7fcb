"""Bounds for functions, sds and quantiles, against exact answers."""

import numpy as np
import pytest

import pymc_burnin as pb
from tests.benchmarks import functions
from tests.traces import ar, late, posterior


@pytest.mark.parametrize(("name", "seed"), [("gamma", 0), ("cauchy", 1)])
def test_intervals_cover_and_are_not_inflated(name, seed):
    law = functions.LAWS[name]
    table = functions.score(law, functions.copula(law, 0.7, np.random.default_rng(seed), 100))
    assert table["miss"].mean() < 0.05
    assert 1 < table["width"].median() < 1.5
    assert table["refused"].max() <= 0.05


def test_values_come_from_the_kept_draws():
    found = pb.diagnose(late())
    kept = late()[:, found.n0 :]
    assert pb.estimate_sd(found).value["x"] == pytest.approx(kept.std(ddof=1))
    assert pb.estimate_quantile(found, 0.9).value["x"] == pytest.approx(np.quantile(kept, 0.9))
    squares = pb.estimate_mean(found, lambda d: {"square": d["x"] ** 2})
    assert (squares.n0, squares.value["square"]) == (found.n0, pytest.approx((kept**2).mean()))


def test_independent_draws_have_the_textbook_errors():
    found = pb.diagnose(ar(0, 4, 5000))
    assert 1 < pb.estimate_sd(found).rmse_bound["x"] * np.sqrt(2 * 20_000) < 1.3
    assert (
        0.9 < pb.estimate_quantile(found, 0.5).rmse_bound["x"] / np.sqrt(np.pi / 2 / 20_000) < 1.5
    )


def test_intervals_are_multiples_of_the_bound():
    estimate = pb.estimate_mean(posterior())
    for method, reach in [("normal", 1.959964), ("chebyshev", 20**0.5)]:
        ends = estimate.interval(method=method)["theta"]
        width = ends.sel(ci_bound="upper") - ends.sel(ci_bound="lower")
        np.testing.assert_allclose(width, 2 * reach * estimate.rmse_bound["theta"], rtol=1e-6)


def test_summary_shows_interval_ends_beside_their_bounds():
    table = pb.summary(posterior(), ci_prob=0.9)
    upper = pb.estimate_quantile(posterior(), 0.95)
    np.testing.assert_allclose(table["eti90_ub"], upper.flat_value)
    np.testing.assert_allclose(table["eti90_ub_bound"], upper.flat_bound)
    assert (abs(table["eti90_lb"] + 1.645) < 3 * table["eti90_lb_bound"]).all()


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (lambda x: pb.estimate_sd(x / ar(0, seed=1)), "Heavy tail"),
        (lambda x: pb.estimate_quantile(x, 0.9999), "too few draws of 'x' lie beyond"),
        (lambda x: pb.estimate_mean(x, lambda d: d["x"] > 9), "one value in all kept draws"),
        (lambda x: pb.estimate_mean(x, lambda d: d["x"].where(d["x"] > 0)), "NaN or infinite"),
        (lambda x: pb.estimate_quantile(np.sort(x), 0.5), "Not settled"),
        (lambda x: pb.estimate_mean(x, lambda d: d["x"] + 9 * d["chain"]), "Too short"),
    ],
)
def test_no_bound_comes_with_its_reason(estimate, text):
    with pytest.warns(pb.BurninWarning, match=text):
        assert not np.isfinite(estimate(ar(0.5)).flat_bound).any()


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: pb.estimate_quantile(x, 95), ValueError, "got 95"),
        (lambda x: pb.estimate_mean(x, 3), TypeError, "callable"),
        (
            lambda x: pb.estimate_mean(x, lambda d: d["x"].mean()),
            ValueError,
            "every chain and draw",
        ),
        (lambda x: pb.estimate_mean(x, lambda d: 1), TypeError, "xarray"),
        (lambda x: pb.estimate_mean(x).interval(method="t"), ValueError, "'t'"),
    ],
)
def test_bad_arguments_are_named(call, error, text):
    with pytest.raises(error, match=text):
        call(ar(0.5))
