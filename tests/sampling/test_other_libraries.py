"""Models that are built on PyMC give the posterior that they give without this package."""

import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pymc_bart as pmb
import pytest

from pymc_burnin import BurninWarning, sample

pytestmark = pytest.mark.filterwarnings("ignore::pymc_burnin.report.problems.BurninWarning")
QUIET = {"chains": 2, "cores": 1, "random_seed": 1, "quiet": True}


@pytest.mark.parametrize("cores", [1, 2])
def test_bart_finds_the_noise_that_it_finds_under_pm_sample(cores):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, size=(80, 1))
    y = np.sign(x[:, 0]) + 0.2 * rng.normal(size=80)
    kwargs = QUIET | {"cores": cores, "tune": 300}
    with pm.Model():
        pm.Normal("y", pmb.BART("mu", x, y, m=10), pm.HalfNormal("sigma"), observed=y)
        ours = sample(200, target={"sigma": 1e-4}, max_draws=400, **kwargs)
        theirs = pm.sample(400, **kwargs)
    assert ours.attrs["burnin_stopped_by"] == "max_draws"
    noise = [result["posterior"]["sigma"].values.mean() for result in (ours, theirs)]
    assert noise[0] == pytest.approx(noise[1], rel=0.15)


@pytest.mark.parametrize(
    "freezing", [{"backend": "jax"}, {"compile_kwargs": {"freeze_model": True}}], ids=str
)
def test_a_model_that_nutpie_reorders_is_resumed_and_searched(nutpie, monkeypatch, freezing):
    # The fixture's compiler would drop the options.
    monkeypatch.setattr(nutpie, "compile_pymc_model", nutpie.compile_pymc.compile_pymc_model)
    kwargs = QUIET | {"nuts_sampler": "nutpie", **freezing}
    with pm.Model():
        pm.HalfNormal("scale")
        # A default start would go to the heavier mode, and never leave it.
        pm.NormalMixture("x", [0.7, 0.3], mu=[0, 200], sigma=1)
        short = sample(target=0.2, initvals={"x": 200}, **kwargs)
        del short["posterior"].attrs["burnin_missed_mode"]  # Or the run would end at once.
        longer = sample(target=0.025, resume=short, search=False, retune=False, **kwargs)
    assert short.attrs["burnin_status"] == "missed mode"
    before, after = (result["posterior"]["x"].values for result in (short, longer))
    assert longer.attrs["burnin_stopped_by"] == "target"
    assert after.shape[1] > before.shape[1]
    np.testing.assert_array_equal(after[:, : before.shape[1]], before)
    assert after.mean() == pytest.approx(200, abs=3 * 0.025)


@pytest.fixture(scope="module")
def bambi():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": 10 + rng.normal(size=80), "g": np.repeat([*"abcdefgh"], 10)})
    data["y"] = 2.5 + 2 * data["x"] + np.repeat(rng.normal(size=8), 10) + 2 * rng.normal(size=80)
    model = bmb.Model("y ~ x + (1|g)", data)
    return model, model.fit(400, tune=400, target_accept=0.95, **QUIET)


def test_a_bambi_model_gives_what_its_fit_gives(bambi, layout):
    model, fit = bambi
    result = sample(target=0.1, model=model, tune=400, target_accept=0.95, **QUIET)
    assert result.attrs["burnin_target_met"] == 1
    assert layout(result) == layout(fit)
    assert result["posterior"].attrs["modeling_interface"] == "bambi"
    for name, theirs in fit["posterior"].items():
        apart = result["posterior"][name].mean(["chain", "draw"]) - theirs.mean(["chain", "draw"])
        assert (abs(apart) < 0.4 * theirs.std(["chain", "draw"])).all()


def test_a_bambi_fit_is_resumed(bambi, whole):
    model, fit = bambi
    asked = {"include_response_params": True, "idata_kwargs": {"log_likelihood": True}}
    result = sample(target=0.05, model=model, resume=fit, search=False, **asked, **QUIET)
    for name in ("Intercept", "1|g"):
        np.testing.assert_array_equal(whole(result, name)[:, :400], fit["posterior"][name])
    intercept = fit["posterior"]["Intercept"]
    assert abs(result["posterior"]["Intercept"].mean() - intercept.mean()) < 0.3 * intercept.std()
    assert {*result["posterior"].data_vars} == {*fit["posterior"].data_vars, "mu"}
    theirs = model.compute_log_likelihood(result, inplace=False)["log_likelihood"]["y"]
    np.testing.assert_allclose(result["log_likelihood"]["y"], theirs)


@pytest.mark.parametrize("rows", [7, 80])
def test_a_bambi_fit_is_resumed_after_predicting_for_other_data(bambi, whole, rows):
    model, fit = bambi
    other = model.data[:rows].assign(x=0.0)
    predicted = model.predict(fit, data=other, inplace=False)
    result = sample(500, target=0.3, model=model, resume=predicted, search=False, **QUIET)
    np.testing.assert_array_equal(whole(result, "x")[:, :400], fit["posterior"]["x"])
    theirs = model.predict(result, inplace=False)["posterior"]["mu"]
    np.testing.assert_allclose(result["posterior"]["mu"], theirs)


def test_a_bambi_run_that_ended_while_tuning_resumes(bambi):
    model, fit = bambi

    def interrupt(trace, draw):
        if (draw.chain, draw.draw_idx) == (1, 30):
            raise KeyboardInterrupt

    kwargs = {"target": 0.3, "model": model, "search": False, "retune": False, **QUIET}
    with pytest.warns(BurninWarning, match="while tuning"):
        first = sample(callback=interrupt, **kwargs)
    result = sample(resume=first, target_accept=0.95, **kwargs)
    assert result.attrs["burnin_target_met"] == 1
    assert {*result["posterior"].data_vars} == {*fit["posterior"].data_vars}


def test_a_bambi_checkpoint_shows_its_offsets_only_if_asked(bambi, tmp_path):
    model, fit = bambi
    kwargs = {"target": 0.3, "model": model, "search": False, **QUIET}
    sample(400, checkpoint=tmp_path / "run.nc", **kwargs)
    for asked, more in (({}, set()), ({"omit_offsets": False}, {"1|g_offset"})):
        result = sample(400, resume=tmp_path / "run.nc", **asked, **kwargs)
        assert {*result["posterior"].data_vars} == {*fit["posterior"].data_vars} | more
