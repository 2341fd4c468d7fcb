"""Constants from a trace, the slides' recipes, and supplied constants."""

import pickle

import numpy as np
import pytest

import pymc_burnin as pb
from pymc_burnin.report.diagnose import examine
from tests.traces import ar, late

CHAINS = {
    "two states": [[0.9, 0.1], [0.3, 0.7]],
    "negative": [[0.2, 0.8], [0.7, 0.3]],
    "path": [[0.8, 0.2, 0, 0], [0.1, 0.7, 0.2, 0], [0, 0.1, 0.6, 0.3], [0, 0, 0.4, 0.6]],
    "slow middle": [[0.45, 0.05, 0.5], [0.05, 0.9, 0.05], [0.5, 0.05, 0.45]],
}
KNOWN = {"alpha": 0.9, "M": 3, "distance": 1e4}


@pytest.mark.parametrize("name", CHAINS)
def test_estimates_approach_the_exact_constants(name):
    chain = pb.FiniteChain(CHAINS[name])
    constants = examine(chain.simulate(0, 50_000, random_seed=1)).constants
    for key in ("Lambda", "beta", "alpha"):
        assert constants[key].value == pytest.approx(getattr(chain, key), abs=0.012)
    assert constants.M.value == pytest.approx(chain.M, rel=0.05)
    assert constants.distance.value == pytest.approx(chain.distance(0), rel=0.05)
    assert {constant.source for constant in constants.as_dict().values()} == {"estimated"}


def test_beta_of_a_chain_that_is_not_reversible_is_its_singular_value():
    chain = pb.FiniteChain([[1 / 2, 1 / 2, 0], [1 / 6, 1 / 6, 2 / 3], [1 / 3, 1 / 3, 1 / 3]])
    found = examine(chain.simulate(0, 20_000, random_seed=1))
    assert found.beta == pytest.approx(3**-0.5, abs=0.015)


def test_a_rare_state_does_not_hide_a_rate_near_minus_one():
    k = np.arange(13)
    urn = np.diag(1 - k[:-1] / 12, 1) + np.diag(k[1:] / 12, -1)
    chain = pb.FiniteChain(0.975 * urn + 0.025 * np.eye(13))
    for seed in range(8):
        state = chain.simulate(6, random_seed=seed).posterior["state"]
        found = examine({"state": state, "parity": state % 2})
        assert found.beta == pytest.approx(chain.beta, abs=0.02)


@pytest.mark.parametrize(("recipe", "p"), [("l2", 4), ("lp", 4), ("lp", 2.5), ("lp", np.inf)])
def test_recipes_are_the_theory_at_the_reported_constants(recipe, p):
    found = examine(ar(0.9) + 30 * 0.9 ** np.arange(1000), recipe=recipe, p=p)
    c = found.constants
    if recipe == "l2":
        more = pb.theory.burn_in_l2(c.alpha.value, c.M.value, c.distance.value)
    else:
        more = pb.theory.burn_in_lp(c.beta.value, c.distance.value, p)
    assert 30 < c.restart < 55  # 30 x 0.9**39 is one sd of the chain average
    assert found.n0 == c.restart + more > 40
    truth = np.sqrt(pb.theory.stationary_mse(1000 - found.n0, 0.1) / 4)
    assert 0.9 * truth < found.rmse_bound["x"] <= found.rmse_worst_case["x"] < 2 * truth


@pytest.mark.parametrize("recipe", ["observed", "l2"])
def test_supplied_constants_give_the_theorems_burn_in(recipe):
    found = pb.diagnose(ar(0.8), constants=KNOWN, recipe=recipe)
    assert (found.n0, found.proven) == (pb.theory.burn_in_l2(0.9, 3, 1e4), False)
    assert (found.constants.M.source, found.constants.Lambda.source) == ("supplied", "estimated")
    assert pickle.loads(pickle.dumps(found)).constants == found.constants


@pytest.mark.parametrize("draws", [23, 400])
def test_a_bound_with_every_constant_known_is_proven_and_holds(draws):
    chain, f = pb.FiniteChain(CHAINS["path"]), np.array([0.0, 1, 2, 3])
    sd = np.sqrt(chain.pi @ (f - chain.pi @ f) ** 2)
    trace = chain.simulate(0, draws, f=f, random_seed=1).posterior["f"]
    found = pb.diagnose(trace, constants={"chain": chain, "start": 0, "norm": sd})
    assert (found.proven, found.n0, found.constants.alpha.source) == (
        True,
        chain.burn_in(0),
        "exact",
    )
    exact = np.sqrt(chain.mse(f, 0, draws - found.n0, found.n0, chains=4))
    assert exact <= found.rmse_worst_case["f"] < (4 if draws > 100 else 15) * exact
    assert not examine(trace, constants=(chain, 0)).proven
    needed = found.draws_needed({"f": 1.0001 * float(found.rmse_bound["f"])})
    assert needed == draws - found.n0


def test_a_contradicted_rate_is_reported_and_voids_the_bound():
    with pytest.warns(pb.BurninWarning, match=r"supplied rate is 0\.5"):
        found = pb.diagnose(ar(0.9), constants={"alpha": 0.5, "M": 1, "distance": 2, "norm": 1})
    assert (found.status, found.proven) == ("constants contradicted", False)
    assert np.isinf(found.rmse_worst_case["x"])
    assert pb.diagnose(ar(0.9), constants={"beta": 0.9}).status == "ok"


def test_a_recipe_longer_than_the_run_says_how_long():
    found = examine(ar(0.8), constants={"alpha": 0.99, "M": 1, "distance": 1e30})
    assert (found.status, found.n0) == ("too short", None)
    assert found.problems[0].draws_needed > 6874


def test_an_imposed_cut_that_leaves_the_transient_in_pays_for_its_bias():
    found = pb.diagnose(late(), n0=50)
    assert found.n0 == 50
    assert found.mean["x"] == pytest.approx(late()[:, 50:].mean())
    assert found.rmse_bound["x"] == pytest.approx(30 * 50 / 950, rel=0.05)
    assert pb.diagnose(late(), n0=500).rmse_bound["x"] < 0.06


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"constants": {"alpha": 1.0}}, ValueError, r"alpha .* got 1\.0"),
        ({"constants": {"beta": np.nan}}, ValueError, "beta .* got nan"),
        ({"constants": {"M": "3"}}, TypeError, "M must be a number"),
        ({"constants": {"gap": 0.1}}, ValueError, "gap"),
        ({"constants": {"start": 0}}, ValueError, "together"),
        ({"constants": {"Lambda": 0.9, "beta": 0.5}}, ValueError, "exceed"),
        ({"constants": {"norm": {"y": 1}}}, KeyError, "'y'"),
        ({"constants": (pb.FiniteChain([[0, 1], [1, 0]]), 0)}, ValueError, "gap|periodic"),
        ({"recipe": "lp", "p": 2}, ValueError, "p must .* got 2"),
        ({"recipe": "l1"}, ValueError, "'l1'"),
        ({"n0": 1000}, ValueError, "got 1000"),
        ({"n0": 0.5}, TypeError, r"0\.5"),
    ],
)
def test_bad_options_are_named(options, error, text):
    with pytest.raises(error, match=text):
        pb.diagnose(ar(0.5), **options)
