"""Each usual cause is named where it is at work, and nowhere else."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr

from pymc_burnin.report.diagnose import examine
from tests.traces import ar, stats

WORDS = {
    "labels": "swap labels",
    "angle": "wraps round",
    "sum": "fix only",
    "funnel": "funnel",
    "too much data": "the centred form",
}
SIDES = np.array([[0], [0], [1], [1]])


def causes(found):
    return {cause for cause, words in WORDS.items() if words in str(found)}


def noise(seed, sd=1.0):
    return sd * ar(0.3, seed=seed)


def slow(seed):
    return ar(0.999, seed=seed)


def permuted(centres, orders, seed=0):
    return ar(0.3, 4, 1000, len(centres), seed=seed) + np.take(centres, orders)[:, None]


def hierarchy(log_scale, centred, diverging):
    """Group effects with a scale, which diverge in the 5% of draws that `diverging` ranks first."""
    offsets = ar(0.2, 4, 1000, 8, seed=5)
    theta = np.exp(log_scale)[..., None] * offsets if centred else offsets
    dims = ("chain", "draw", "group")
    draws = xr.Dataset({"tau": (dims[:2], np.exp(log_scale)), "theta": (dims, theta)})
    flags = diverging < np.quantile(diverging, 0.05)
    return xr.DataTree.from_dict({"posterior": draws, "sample_stats": stats(diverging=flags)})


LOG_SCALE = 0.7 * ar(0.9, seed=6)
THREE = [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 2, 1]]
WITH_A_CAUSE = {
    "two labels": ("labels", "of 'mu'", {"mu": permuted([-9, 9], [[0, 1]] * 3 + [[1, 0]])}),
    "three labels": ("labels", "of 'mu'", {"mu": permuted([-12, 0, 15], THREE)}),
    "labels in two variables": (
        "labels",
        "'b'",
        {"a": noise(1) + 20 * SIDES, "b": noise(2) + 20 * (1 - SIDES)},
    ),
    "ends of a range": ("angle", "'phi'", {"phi": abs(2 * np.pi * SIDES - abs(noise(1, 0.1)))}),
    "degrees": ("angle", "'phi'", {"phi": abs(360 * SIDES - abs(noise(1, 5)))}),
    "whole turns": ("angle", "'phi'", {"phi": 1 + noise(1, 0.1) + 4 * np.pi * SIDES}),
    "sum": ("sum", "a sum of", {"a": slow(1), "b": noise(2, 0.02) - slow(1)}),
    "difference": ("sum", "a difference of", {"a": slow(1), "b": noise(2, 0.02) + slow(1)}),
}
WITHOUT = {
    "two modes": {"mu": noise(1) + 20 * SIDES},
    "modes that are no swap": {"a": noise(1) + 20 * SIDES, "b": noise(2) + 40 - 12 * SIDES},
    "modes in step": {"a": noise(1, 0.1) + 20 * SIDES, "b": noise(2, 0.1) + 50 * SIDES},
    "modes a turn and a half apart": {"phi": noise(1, 0.1) + 3 * np.pi * SIDES},
    "slow": {"a": slow(1), "b": slow(2)},
    "slow, with a multiple": {"a": slow(1), "twice": 2 * slow(1)},
    "slow, with its negative": {"a": slow(1), "rest": 1 - slow(1)},
}


@pytest.mark.parametrize(("cause", "words", "draws"), WITH_A_CAUSE.values(), ids=WITH_A_CAUSE)
def test_a_cause_is_named_with_the_variables_at_fault(cause, words, draws):
    found = examine({"bystander": noise(9), **draws})
    assert causes(found) == {cause}
    assert words in found.problems[0].remedy
    assert "bystander" not in str(found.problems[0])


@pytest.mark.parametrize("draws", WITHOUT.values(), ids=WITHOUT)
def test_a_run_that_fails_for_another_reason_is_given_none(draws):
    found = examine({"bystander": noise(9), **draws})
    assert found.status != "ok"
    assert causes(found) == set()


def test_a_ridge_is_named_in_a_run_that_is_slow_but_has_bounds():
    a = ar(0.95, seed=1)
    found = examine({"a": a, "b": noise(2, 0.02) - a})
    assert (found.status, causes(found)) == ("ok", {"sum"})


def test_a_run_that_mixes_is_given_none():
    found = examine({"a": noise(1), "b": noise(2, 0.02) - noise(1), "phi": noise(3) % (2 * np.pi)})
    assert (found.status, causes(found)) == ("ok", set())


def test_the_outliers_of_like_scalars_are_no_labels():
    for seed in range(12):
        local = np.exp(1.5 * ar(0.5, 4, 1000, 10, seed=seed))
        draws = xr.Dataset({"local": (("chain", "draw", "effect"), local)})
        flags = stats(diverging=local[..., 0] > np.quantile(local, 0.9))
        found = examine(xr.DataTree.from_dict({"posterior": draws, "sample_stats": flags}))
        assert (found.status, causes(found)) == ("divergences", set())


def test_divergences_in_the_neck_of_a_funnel():
    found = examine(hierarchy(LOG_SCALE, True, LOG_SCALE))
    assert str(found).count("'tau' sets the spread of 'theta'") == 1
    assert "draws_needed" not in str(found)


@pytest.mark.parametrize(
    ("centred", "diverging"),
    [(False, LOG_SCALE), (True, -LOG_SCALE)],
    ids=["no spread is set", "at the wide end"],
)
def test_other_divergences_are_no_funnel(centred, diverging):
    found = examine(hierarchy(LOG_SCALE, centred, diverging))
    assert "200 divergences" in str(found)
    assert causes(found) == set()


TAU = np.exp(0.3 * ar(0.95, seed=7))
FREE = TAU[..., None] * ar(0.2, 4, 1000, 20, seed=8)
FIXED = np.linspace(-1.7, 1.7, 20) + 0.02 * ar(0.2, 4, 1000, 20, seed=8)


@pytest.mark.parametrize(
    ("draws", "expected"),
    [
        ({"theta": FREE}, {"funnel"}),
        ({"theta": FREE, "twice": 2 * FREE}, {"funnel"}),
        ({"theta": FREE, "offset": FREE / TAU[..., None]}, set()),
        ({"theta": FIXED, "offset": FIXED / TAU[..., None]}, {"too much data"}),
        ({"offset": FIXED / TAU[..., None]}, {"too much data"}),
        ({"fitted": TAU[..., None] * np.linspace(-3, 3, 20)}, set()),
        ({"theta": FREE / TAU[..., None] ** 2}, {"funnel"}),
    ],
    ids=[
        "centred",
        "with a copy",
        "non-centred",
        "non-centred and well known",
        "offsets alone",
        "a slope",
        "an inverse scale",
    ],
)
def test_a_slow_scale_is_told_to_be_non_centred_only_if_it_is_centred(draws, expected):
    assert causes(examine({"tau": TAU, **draws})) == expected


def fit(**options):
    quiet = {"progressbar": False, "compute_convergence_checks": False}
    return examine(pm.sample(chains=4, cores=1, random_seed=1, **quiet, **options))


def test_centred_eight_schools():
    with pm.Model():
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        errors, effects = [15, 10, 16, 11, 9, 11, 10, 18], [28, 8, -3, 7, -1, 1, 18, 12]
        pm.Normal("y", theta, errors, observed=effects)
        found = fit(tune=500)
    assert causes(found) == {"funnel"}
    assert "'tau' sets the spread of 'theta'" in str(found)


def test_a_mixture_whose_chains_label_it_differently():
    y = np.random.default_rng(0).normal(np.repeat([-3, 4], [20, 40]))
    with pm.Model():
        pm.NormalMixture("y", pm.Dirichlet("w", [2, 2]), pm.Normal("mu", 0, 5, shape=2), observed=y)
        starts = [{"mu": np.array(mu)} for mu in ([-3.0, 4.0], [4.0, -3.0]) * 2]
        found = fit(draws=300, tune=200, initvals=starts, step=pm.NUTS())
    assert (found.status, causes(found)) == ("chains disagree", {"labels"})
