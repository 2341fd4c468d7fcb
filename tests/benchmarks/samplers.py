"""Real samplers, each paired with a model and a start.

A sampler takes a `Problem`, compiles what it can, and returns a function from seed to trace.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import arviz_base
import emcee
import numpy as np
import nutpie
import pymc as pm
from pymc.model.transform import optimization

from tests.benchmarks import models


@dataclass(frozen=True)
class Pairing:
    """A sampler with its settings, on one model."""

    name: str
    problem: Callable[[], models.Problem]
    sampler: Callable


def with_pymc(step=lambda: None, *, far=False, **settings):
    """`pm.sample` with a new step each run, so that no adaptation carries over.

    Without a step PyMC assigns its own: NUTS, and Metropolis for what is discrete.
    """

    def prepare(problem):
        model = optimization.freeze_model(problem.model)  # keeps its compiled functions

        def run(seed):
            with model:
                return pm.sample(
                    step=step(),
                    initvals=problem.far if far else None,
                    random_seed=seed,
                    nuts_sampler="pymc",
                    cores=1,
                    quiet=True,
                    compute_convergence_checks=False,
                    **settings,
                )

        return run

    return prepare


def with_nutpie(*, far=False, **settings):
    """`nutpie.sample` on four chains."""

    def prepare(problem):
        start = problem.far if far else None
        compiled = nutpie.compile_pymc_model(problem.model, initial_points=start)
        sample = partial(nutpie.sample, compiled, chains=4, cores=1, progress_bar=False)
        return lambda seed: sample(seed=seed, save_warmup=False, **settings)

    return prepare


def with_emcee(*, far=False, walkers, draws):
    """The stretch move from a small ball, with nothing discarded, on unbounded variables."""

    def prepare(problem):
        model = problem.model
        start = problem.far if far else model.initial_point()
        names = [variable.name for variable in model.value_vars]
        centre = np.array([start[name] for name in names])
        [logp], flat = pm.pytensorf.join_nonshared_inputs(
            model.initial_point(), [model.logp()], model.value_vars
        )
        density = pm.compile([flat], logp, trust_input=True)

        def run(seed):
            ball = centre + 0.01 * np.random.default_rng(seed).normal(size=(walkers, centre.size))
            state = emcee.State(ball, random_state=np.random.RandomState(seed).get_state())
            sampler = emcee.EnsembleSampler(
                walkers, centre.size, lambda x: [density(row) for row in x], vectorize=True
            )
            sampler.run_mcmc(state, draws)
            return arviz_base.from_emcee(sampler, var_names=names)

        return run

    return prepare


def pair(name, problem, sampler, *step, far=False, suffix="", **settings):
    label = f"{name}-{problem.__name__}{'-far' if far else ''}{suffix}"
    return Pairing(label, problem, sampler(*step, far=far, **settings))


BLOCKED = partial(pm.Metropolis, blocked=True)
FAR = {"far": True, "tune": 0}

# Two chains are PyMC's default on two cores. Only the far starts have less than default tuning.
PAIRINGS = [
    pair("nuts", models.noncentred_schools, with_pymc, chains=2),
    pair("nuts", models.centred_schools, with_pymc, chains=2),
    pair("nutpie", models.noncentred_schools, with_nutpie),
    pair("nutpie", models.centred_schools, with_nutpie),
    pair("nutpie", models.regression, with_nutpie),
    pair("nutpie", models.mixture, with_nutpie),
    pair("nutpie", models.many_rates, with_nutpie),
    pair("nutpie", models.regression, with_nutpie, far=True, tune=30),
    pair("nutpie", models.bioassay, with_nutpie, far=True, tune=15),
    pair("metropolis", models.bioassay, with_pymc, BLOCKED, chains=2, draws=1500),
    pair("metropolis", models.bioassay, with_pymc, BLOCKED, **FAR, chains=1, draws=5000),
    pair("slice", models.bioassay, with_pymc, pm.Slice, chains=2, draws=500),
    pair("slice", models.mixture, with_pymc, pm.Slice, **FAR, chains=2, draws=500),
    pair("demetropolisz", models.regression, with_pymc, pm.DEMetropolisZ, chains=4, draws=2000),
    pair(
        "demetropolisz", models.bioassay, with_pymc, pm.DEMetropolisZ, **FAR, chains=2, draws=4000
    ),
    pair("compound", models.change_point, with_pymc, chains=2, draws=600),
    pair("compound", models.change_point, with_pymc, far=True, tune=50, chains=2, draws=600),
    # The two above visit a minor mode about once a run; this one is long enough to weigh it.
    pair("compound", models.change_point, with_pymc, suffix="-long", chains=2, draws=6000),
    pair("emcee", models.bioassay, with_emcee, walkers=16, draws=1000),
    pair("emcee", models.bioassay, with_emcee, far=True, walkers=16, draws=1500),
]
