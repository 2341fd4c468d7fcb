"""Options show in ``help()``, results can be pickled, and printed text is plain."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.traces import ar, model, sampled, tree

FUNCTIONS = [name for name in pb.__all__ if inspect.isfunction(getattr(pb, name))]
OF_DRAWS = [name for name in FUNCTIONS if name not in ("plan", "sample")]
SHARED = ["var_names", "filter_vars", "coords", "group", "ignore", "n0", "recipe", "p", "constants"]


def parameters(name):
    return inspect.signature(getattr(pb, name)).parameters


@pytest.mark.parametrize("name", OF_DRAWS)
def test_the_options_of_diagnose_are_spelled_out_with_its_defaults(name):
    own, theirs = parameters(name), parameters("diagnose")
    assert [own[key].default for key in SHARED] == [theirs[key].default for key in SHARED]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_only_the_arguments_of_other_libraries_are_left_unnamed(name):
    rest = [p.name for p in parameters(name).values() if p.kind is p.VAR_KEYWORD]
    of_arviz_plots, of_pymc = name.startswith("plot_"), name in ("plan", "sample")
    assert rest == ["pc_kwargs"] * of_arviz_plots + ["kwargs"] * of_pymc


@pytest.mark.parametrize("names", ["mu", ["mu"], ("mu",), "~theta"], ids=str)
def test_names_in_second_place_select(names):
    estimate = pb.estimate_mean(tree(), names)
    xr.testing.assert_equal(estimate.rmse_bound, pb.diagnose(tree(), "mu").rmse_bound)


def apart():
    return examine({"mu": ar(0.5) + np.array([[0], [0], [0], [10]])})


RESULTS = {
    "diagnosis": lambda: pb.diagnose(tree()),
    "refusal": apart,
    "problem": lambda: apart().problems[0],
    "error": lambda: apart().no_answer("burn-in"),
    "searched": lambda: pb.diagnose(sampled(), model=model(), random_seed=1),
    "constants": lambda: pb.diagnose(tree()).constants,
    "summary": lambda: pb.summary(tree(), by="variable"),
    "mean": lambda: pb.estimate_mean(tree()),
    "function": lambda: pb.estimate_mean(tree(), lambda d: d["mu"] > 0),
    "sd": lambda: pb.estimate_sd(tree()),
    "quantile": lambda: pb.estimate_quantile(tree(), 0.9),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_the_same_after_pickling_and_prints_no_colour(name):
    result = RESULTS[name]()
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is type(result)
    assert str(copy) == str(result)
    assert "\x1b" not in str(result)
    if isinstance(result, pb.Estimate):
        xr.testing.assert_identical(copy.interval(), result.interval())
    if isinstance(result, pb.Diagnosis):
        pd.testing.assert_frame_equal(pb.summary(copy), pb.summary(result))


def test_a_plan_is_the_same_after_pickling(capfd):
    options = {"tune": 100, "chains": 2, "cores": 1, "random_seed": 1, "nuts_sampler": "pymc"}
    plan = pb.plan(200, target=0.1, model=model(), search=False, **options)
    assert str(pickle.loads(pickle.dumps(plan))) == str(plan)
    assert "\x1b" not in "".join(capfd.readouterr())
