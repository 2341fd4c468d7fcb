"""A run that can be mended starts again, says so, and pools nothing."""

import numpy as np
import pymc as pm
import pytest

from pymc_burnin import plan, sample
from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.problems import BurninWarning, NoAnswerError
from pymc_burnin.sampling import searching


@pytest.fixture(scope="module")
def reckless(quick):
    """NUTS with steps so long that many diverge, all on the steep side of the posterior."""
    with pm.Model() as model:
        pm.Exponential("x", 1)
        step = pm.NUTS(target_accept=0.6, Emax=2)
    return quick | {"model": model, "step": step, "tune": 300, "target": 0.03, "search": False}


def test_divergences_are_met_with_a_higher_target_accept(reckless):
    with pytest.warns(BurninWarning, match=r"divergences, so .* again with target_accept=0\.95"):
        result = sample(**reckless)
    assert result.attrs["burnin_stopped_by"] == "target"
    assert result["burnin_sample_stats"]["diverging"][:, :500].mean() > 0.05
    assert result["sample_stats"]["diverging"].mean() < 0.01
    assert result["posterior"]["x"].mean() == pytest.approx(1, abs=3 * 0.03)
    assert reckless["step"].target_accept == 0.6


def test_a_target_that_is_met_does_not_excuse_a_kernel_that_diverges(reckless):
    loose = reckless | {"target": 0.2, "step": pm.NUTS(Emax=3, model=reckless["model"])}
    kept = sample(retune=False, **loose)
    assert (kept.attrs["burnin_target_met"], kept.attrs["burnin_n0"] < 500) == (1, True)
    with pytest.warns(BurninWarning, match="divergences, so .* target_accept=0.95"):
        assert sample(**loose).attrs["burnin_n0"] >= 500


def test_without_retuning_divergences_end_the_run_early(reckless, whole):
    with pytest.warns(BurninWarning, match="gave up.*[Dd]iverg"):
        result = sample(retune=False, **reckless)
    assert result.attrs["burnin_target_met"] == 0
    assert whole(result).shape[1] <= 4000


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


@pytest.mark.filterwarnings("error::pymc_burnin.BurninWarning")
@pytest.mark.parametrize(("asked", "least", "most"), [(0.6, 0.92, 0.985), (0.999, 0.99, 1)])
def test_the_same_call_resumes_with_the_kernel_that_was_mended(reckless, whole, asked, least, most):
    with pytest.warns(BurninWarning, match=r"again with target_accept=0\.95"):
        first = sample(**reckless | {"target": 0.1})
    step = pm.NUTS(target_accept=asked, Emax=2, model=reckless["model"])
    result = first
    for more in (300, 600):  # The second shows that the record is handed on.
        draws = first["posterior"].sizes["draw"] + more
        result = sample(draws, resume=result, **reckless | {"target": 0.2, "step": step})
        assert least < result["sample_stats"]["acceptance_rate"][:, -300:].mean() < most
    assert whole(result).shape[1] == whole(first).shape[1] + 600


@pytest.mark.parametrize("scaling", [1e-3, 1e5])
def test_poor_tuning_is_met_with_a_longer_warm_up(quick, normal, scaling):
    kwargs = quick | {"step": pm.Metropolis(scaling=scaling, model=normal), "tune": 10}
    with pytest.warns(BurninWarning, match="accepted.*tuned again with tune=1000"):
        result = sample(target=0.05, search=False, **kwargs)
    assert result.attrs["burnin_stopped_by"] == "target"
    assert result["posterior"].attrs["tuning_steps"] >= 1000
    assert 0.05 < result["sample_stats"]["accepted"].mean() < 0.7
    assert result["posterior"]["x"].mean() == pytest.approx(3, abs=3 * 0.05 * 2)
    held = result["posterior"].sizes["draw"]
    longer = sample(held + 200, target=0.2, search=False, resume=result, **kwargs)
    assert 0.05 < longer["sample_stats"]["accepted"][:, -200:].mean() < 0.7


def test_a_failure_while_tuning_again_leaves_the_first_draws(reckless, whole):
    def callback(trace, draw):
        if draw.tuning and draw.draw_idx > 300:
            raise KeyboardInterrupt

    with pytest.warns(BurninWarning, match="interrupted at"):
        result = sample(callback=callback, **reckless)
    assert whole(result).shape[1] >= result["posterior"].sizes["draw"] > 400


def two_modes(weight):
    """The default start leads to the narrow mode at 0, which has this weight."""
    with pm.Model() as model:
        x = pm.Normal("x", 0, 10)
        wells = pm.NormalMixture.dist([weight, 1 - weight], [0, 12], 0.3)
        pm.Potential("wells", pm.logp(wells, x) + x**2 / 200)
    return {"model": model, "chains": 2, "cores": 1, "random_seed": 1, "quiet": True}


def test_a_missed_mode_ends_the_run_at_the_first_check():
    kwargs = two_modes(0.5) | {"nuts_sampler": "pymc", "tune": 200}
    with pytest.warns(BurninWarning, match="gave up.* at 500 draws.*Missed mode"):
        result = sample(target=0.001, **kwargs)
    assert (result.attrs["burnin_status"], result.attrs["burnin_target_met"]) == ("missed mode", 0)
    result["prior"] = result["predictions"] = result["posterior"].to_dataset().drop_attrs()
    for group in ("posterior", "predictions"):
        assert np.isinf(examine(result, group=group).rmse_bound["x"])
    assert examine(result["posterior"].to_dataset()).status == "missed mode"
    assert examine(result, group="prior").status == "ok"
    with pytest.raises(NoAnswerError, match="Missed mode"):
        plan(target=0.01, **kwargs)
    assert sample(target=0.1, search=False, **kwargs).attrs["burnin_target_met"] == 1


def test_a_missed_mode_is_remembered_until_a_search_clears_it(quick, monkeypatch):
    first = sample(target=0.2, search=False, initvals={"x": 1e3}, **quick | {"tune": 0})
    first["posterior"].attrs["burnin_missed_mode"] = "There is one at 12."
    cleared = sample(target=0.03, resume=first, **quick)
    assert (cleared.attrs["burnin_target_met"], examine(cleared).status) == (1, "ok")
    assert cleared["posterior"].sizes["draw"] > first["posterior"].sizes["draw"]

    monkeypatch.setattr(searching, "search_modes", None)  # Any search now fails.
    for search in (False, True):
        with pytest.warns(BurninWarning, match="gave up.*There is one at 12"):
            result = sample(target=0.2, resume=first, search=search, **quick)
        assert (result.attrs["burnin_target_met"], examine(result).status) == (0, "missed mode")


@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_chains_in_a_negligible_mode_restart_in_the_main_one(sampler):
    kwargs = two_modes(1e-9) | {"nuts_sampler": sampler, "tune": 200, "target": 0.05}
    with pytest.warns(BurninWarning, match="restarted in the main mode"):
        result = sample(**kwargs)
    assert result.attrs["burnin_stopped_by"] == "target"
    assert result["posterior"]["x"].mean() == pytest.approx(12, abs=3 * 0.05 * 0.3)
    assert abs(result["burnin_posterior"]["x"][:, :500]).max() < 2
    with pytest.warns(BurninWarning, match="restarted in the main mode"):
        planned = plan(**kwargs)
    assert planned.initvals["x"] == pytest.approx(12, abs=1)
    assert "initvals=plan.initvals" in str(planned)
