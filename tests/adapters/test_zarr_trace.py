"""PyMC's ZarrTrace: finished, interrupted and still running."""

import numpy as np
import pymc as pm
import pytest
from pymc.backends import zarr as backend

import pymc_burnin as pb
from tests.traces import assert_same_answer

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:zarr", "ignore::FutureWarning")
TUNE, DRAWS = 100, 400


@pytest.fixture(scope="module")
def counts():
    with pm.Model() as model:
        pm.Poisson("k", 50)
    return model


def run(model, store=None, **options):
    quiet = {"progressbar": False, "compute_convergence_checks": False, "random_seed": 1}
    step = pm.Metropolis(model=model, scaling=10.0)
    size = {"draws": DRAWS, "tune": TUNE, "chains": 1, "cores": 1}
    return pm.sample(model=model, step=step, trace=store, **size, **quiet, **options)


def zarr_trace(path):
    return backend.ZarrTrace(str(path), draws_per_chunk=50)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_running_trace_is_read_and_not_changed(counts, tmp_path):
    store, seen = zarr_trace(tmp_path), []

    def look(trace, draw):
        if draw.draw_idx == 20:
            with pytest.raises(ValueError, match="No chain has written"):
                pb.diagnose(store)
        if draw.draw_idx == TUNE + 310:
            before = contents(tmp_path)
            with pytest.warns(pb.BurninWarning, match="first 300 draws"):
                seen.extend([pb.diagnose(store, n0=0), pb.diagnose(tmp_path, n0=0)])
            assert contents(tmp_path) == before

    run(counts, store, callback=look, return_inferencedata=False)
    draws = run(counts).posterior["k"].values
    np.testing.assert_array_equal(store.posterior["k"][:], draws)
    assert [float(found.mean["k"]) for found in seen] == pytest.approx([draws[:, :300].mean()] * 2)
    for finished in (store, tmp_path):
        assert_same_answer(pb.diagnose(finished), pb.diagnose(draws))
    assert pb.trim(store, n0=20)["sample_stats"].sizes["draw"] == DRAWS - 20


def test_unwritten_integers_are_not_draws(counts, tmp_path):
    def interrupt(trace, draw):
        if draw.draw_idx == TUNE + 199:
            raise KeyboardInterrupt

    store = zarr_trace(tmp_path)
    returned = run(counts, store, callback=interrupt)
    draws = run(counts).posterior["k"].values[:, :200]
    for trace, first in [(store, 0), (tmp_path, 0), (returned, 0), (pb.trim(store, n0=30), 30)]:
        with pytest.warns(pb.BurninWarning, match=f"first {200 - first} draws"):
            assert pb.diagnose(trace, n0=0).mean["k"] == pytest.approx(draws[:, first:].mean())
