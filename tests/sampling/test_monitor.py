import numpy as np
import pymc as pm
import pytest
import xarray as xr

from pymc_burnin import BurninMonitor
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.problems import BurninWarning, NoAnswerError
from pymc_burnin.sampling import monitor as monitor_module


@pytest.fixture
def run(quick, normal):
    def run(draws, callback, **kwargs):
        fresh = {"step": pm.Slice(model=normal), "compute_convergence_checks": False}
        return pm.sample(draws, callback=callback, **quick | fresh | kwargs)

    return run


def assert_same(found, expected):
    assert (found.n0, found.status, found.beta) == (expected.n0, expected.status, expected.beta)
    assert (found.chains, found.draws) == (expected.chains, expected.draws)
    xr.testing.assert_equal(found.rmse_bound, expected.rmse_bound)


@pytest.mark.parametrize("cores", [1, 2])
def test_the_last_diagnosis_is_that_of_the_returned_trace(run, model, cores):
    monitor = BurninMonitor()
    result = run(300, monitor, model=model, step=None, tune=150, chains=3, cores=cores)
    assert_same(monitor.diagnosis, examine(result))
    assert set(monitor.rmse_bound) == {"scale", "x", "product"}
    assert np.isfinite(monitor.rmse_bound["scale"])


def test_reassesses_at_geometric_lengths_and_not_when_read(run, monkeypatch):
    monkeypatch.setattr(monitor_module, "TIME_SHARE", 1.0)
    updates, read = [], set()
    monitor = BurninMonitor(on_update=updates.append)

    def callback(trace, draw):
        monitor(trace=trace, draw=draw)
        if updates:
            read.add(monitor.diagnosis.draws)

    run(800, callback, chains=1)
    assert [found.draws for found in updates] == [200, 300, 450, 675]
    assert read == {200, 300, 450, 675, 800}


def test_assessments_wait_when_they_have_used_their_share_of_the_time(run, monkeypatch):
    monkeypatch.setattr(monitor_module, "TIME_SHARE", 1e-9)
    updates = []
    run(500, BurninMonitor(on_update=updates.append))
    assert len(updates) == 1


def test_draws_left_counts_from_the_present_length(run):
    monitor = BurninMonitor()
    run(500, monitor)
    assert monitor.draws_left(0.2) == 0
    # Nearly independent draws: two chains of 5,000 give 0.01 sd.
    assert 4500 < monitor.draws_left(0.01) < 10_000


def test_follows_an_interrupted_run_and_then_a_new_one(run):
    monitor = BurninMonitor()

    def impatient(trace, draw):
        monitor(trace=trace, draw=draw)
        if draw.draw_idx == (400, 330)[draw.chain]:
            raise KeyboardInterrupt

    for callback in (impatient, monitor):
        result = run(450, callback)
        assert_same(monitor.diagnosis, examine(result))


def test_a_failing_assessment_does_not_end_the_run(run):
    monitor = BurninMonitor(["misspelt"])
    assert run(300, monitor)["posterior"].sizes["draw"] == 300
    with pytest.raises(KeyError, match="misspelt"):
        _ = monitor.diagnosis


def test_a_failing_on_update_does_not_end_the_run(run):
    with pytest.warns(BurninWarning, match="(?s)on_update failed.*ZeroDivisionError"):
        result = run(300, BurninMonitor(on_update=lambda _: 1 / 0))
    assert result["posterior"].sizes["draw"] == 300


def test_says_why_it_has_no_result(run):
    monitor = BurninMonitor()
    with pytest.raises(NoAnswerError, match=r"never called.*nutpie"):
        _ = monitor.n0
    run(0, monitor, discard_tuned_samples=False)
    with pytest.raises(NoAnswerError, match="only tuning"):
        _ = monitor.n0
