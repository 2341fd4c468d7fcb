"""A run that can be mended starts again, says so, and pools nothing."""

import numpy as np
import pymc as pm
import pytest

from pymc_burnin.report.problems import BurninWarning, Status
from pymc_burnin.sampling import sample


@pytest.fixture
def reckless(quick, normal):
    """NUTS with steps so long that many diverge."""
    step = pm.NUTS(model=normal, target_accept=0.3, Emax=2)
    return quick | {"step": step, "tune": 300, "target": 0.03, "search": False}


def test_divergences_are_met_with_a_higher_target_accept(reckless):
    with pytest.warns(
        BurninWarning, match=r"diverged, so the sampler was tuned again with target_accept=0\.95"
    ):
        result = sample(**reckless)
    assert result.attrs["burnin_stopped_by"] == "target"
    assert result["burnin_sample_stats"]["diverging"].mean() > 0.05
    assert result["sample_stats"]["diverging"].mean() < 0.005
    assert result["posterior"]["x"].std() == pytest.approx(2, rel=0.06)
    assert reckless["step"].target_accept == 0.3


def test_without_retuning_divergences_end_the_run_early(reckless, whole):
    with pytest.warns(BurninWarning, match="gave up.*diverg"):
        result = sample(retune=False, **reckless)
    assert result.attrs["burnin_status"] == Status.DIVERGENCES
    assert whole(result).shape[1] <= 2000


def test_a_resumed_trace_of_a_bad_kernel_is_set_aside(reckless):
    with pytest.warns(BurninWarning, match="max_draws"):
        first = sample(retune=False, max_draws=500, **reckless)
    with pytest.warns(BurninWarning, match="tuned again"):
        result = sample(resume=first, **reckless)
    n0 = first.attrs["burnin_n0"]
    np.testing.assert_array_equal(
        result["burnin_posterior"]["x"][:, n0:500], first["posterior"]["x"]
    )
    assert result.attrs["burnin_target_met"] == 1


@pytest.mark.parametrize("scaling", [1e-3, 1e5])
def test_poor_tuning_is_met_with_a_longer_warm_up(quick, normal, scaling):
    kwargs = quick | {"step": pm.Metropolis(scaling=scaling, model=normal), "tune": 10}
    with pytest.warns(BurninWarning, match="accepted.*tuned again with tune=1000"):
        result = sample(target=0.05, search=False, **kwargs)
    assert result.attrs["burnin_stopped_by"] == "target"
    assert result["posterior"].attrs["tuning_steps"] >= 1000
    assert 0.05 < result["sample_stats"]["accepted"].mean() < 0.7
    assert result["posterior"]["x"].mean() == pytest.approx(3, abs=3 * 0.05 * 2)


def test_a_failure_while_tuning_again_leaves_the_first_draws(reckless, whole):
    def callback(trace, draw):
        if draw.tuning and draw.draw_idx > 300:
            raise KeyboardInterrupt

    with pytest.warns(BurninWarning, match="interrupted at"):
        result = sample(callback=callback, **reckless)
    assert whole(result).shape[1] >= result["posterior"].sizes["draw"] > 400
