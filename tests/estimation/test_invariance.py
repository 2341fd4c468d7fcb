"""The answer belongs to the chains, not to how they are written down."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from pymc_burnin.report.diagnose import examine
from tests.traces import ar

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


@st.composite
def traces(draw):
    """Mixed rates from a displaced start; narrow enough to monitor whole, or screened."""
    seed, width = draw(st.integers(0, 10**6)), draw(st.sampled_from([1, 3, 8, 80]))
    rates = np.random.default_rng(seed).uniform(-0.5, 0.92, width)
    start = draw(st.sampled_from([0, 8, 300]))
    columns = [
        ar(r, 4, 600, seed=seed + i) + start * r ** np.arange(600) for i, r in enumerate(rates)
    ]
    return np.dstack(columns), np.random.default_rng(seed)


def assert_same(found, expected, columns=slice(None), scale=1.0):
    assert (found.n0, found.status) == (expected.n0, expected.status)
    assert found.gap == pytest.approx(expected.gap, rel=0.01)
    wanted = expected.rmse_bound["x"].values[columns] * scale
    np.testing.assert_allclose(found.rmse_bound["x"], wanted, rtol=0.01)


@seeded
@given(traces())
def test_affine_maps(trace):
    draws, rng = trace
    scale = rng.choice([-1, 1], draws.shape[2]) * 10 ** rng.uniform(-30, 30, draws.shape[2])
    moved = (draws + rng.normal(0, 1000, draws.shape[2])) * scale
    assert_same(examine(moved), examine(draws), scale=np.abs(scale))


@seeded
@given(traces())
def test_order_of_variables_and_dimensions(trace):
    draws, rng = trace
    order = rng.permutation(draws.shape[2])
    shuffled = xr.DataArray(draws[..., order], dims=["chain", "draw", "k"])
    assert_same(examine(shuffled.transpose(*rng.permutation(shuffled.dims))), examine(draws), order)


@seeded
@given(traces())
def test_a_duplicated_column(trace):
    draws, rng = trace
    order = np.r_[np.arange(draws.shape[2]), rng.integers(draws.shape[2], size=2)]
    assert_same(examine(draws[..., order]), examine(draws), order)


@seeded
@given(traces())
def test_order_of_chains(trace):
    draws, rng = trace
    assert_same(examine(draws[rng.permutation(4)]), examine(draws))


@seeded
@given(traces())
def test_limits_are_ordered(trace):
    found = examine(trace[0])
    assert 0 <= found.beta <= found.beta_upper <= 1
    assert (found.rmse_worst_case["x"] >= found.rmse_bound["x"]).all()
    assert (found.figures.n0 <= found.n0).all()


@settings(seeded, max_examples=150)
@given(
    st.integers(1, 5), st.integers(1, 80), st.integers(1, 3), st.integers(0, 10**6),
    st.sampled_from(["normal", "sparse", "steps", "huge", "walk", "holes"]),
)  # fmt: skip
def test_any_small_trace_gets_a_bound_or_a_reason(chains, length, width, seed, kind):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(chains, length, width))
    draws = {
        "normal": noise,
        "sparse": noise > 2,
        "steps": (noise > 1.5).cumsum(axis=1),
        "huge": np.exp(100 * noise),
        "walk": noise.cumsum(axis=1),
        "holes": np.where(noise > 2.5, np.inf, noise),
    }[kind]
    found = examine(xr.DataArray(draws, dims=["chain", "draw", "k"]))
    bounded = np.isfinite(found.rmse_bound["x"].values)
    assert (bounded == (found.statuses() == "ok")).all()
    assert (found.rmse_bound["x"].values[bounded] > 0).all()
    assert all(problem.evidence in str(found) for problem in found.problems[:1])
