"""Every use of a private part of PyMC or nutpie, and every difference between PyMC 5 and 6.

``pm.sample`` cannot continue a chain, so its set-up and its packaging are called piece by piece
here. The tests hold the result to ``pm.sample``'s own draws, bit for bit.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm
from pymc.backends import init_traces
from pymc.backends.base import _choose_chains
from pymc.initial_point import make_initial_point_fns_per_chain
from pymc.sampling import mcmc, parallel
from pymc.step_methods.arraystep import PopulationArrayStepShared
from pymc.step_methods.compound import CompoundStep, flatten_steps
from pymc.util import get_random_generator
from pytensor.compile import get_mode

PYMC_6 = int(pm.__version__.split(".")[0]) >= 6

Point = dict[str, Any]
Draw = parallel.Draw


def default_cores() -> int:
    return max(1, min(4, int(parallel._cpu_count())))


def seed_chains(seed: Any, chains: int) -> tuple[list[np.random.Generator], list[int]]:
    """Return each chain's generator, and the seed of its starting point."""
    rngs = get_random_generator(seed).spawn(chains)
    return rngs, [int(rng.integers(2**30)) for rng in rngs]


def compile_kwargs(options: dict[str, Any]) -> dict[str, Any]:
    given = dict(options["compile_kwargs"] or {})
    return dict(mcmc.resolve_backend_compile_kwargs(options["backend"], given)) if PYMC_6 else given


def linker_name(options: dict[str, Any]) -> str:
    return type(get_mode(compile_kwargs(options).get("mode")).linker).__name__


def process_setup(options: dict[str, Any], chains: int, cores: int) -> tuple[Any, Any, int | None]:
    """Return the multiprocessing context, this process's BLAS limiter, and a worker's threads."""
    mode = {"mode": compile_kwargs(options).get("mode")} if PYMC_6 else {}
    context = parallel._initialize_multiprocessing_context(options["mp_ctx"], quiet=True, **mode)
    limiter, _, each = mcmc.setup_cores_blas_cores(options["blas_cores"], chains, cores, context)
    return context, limiter, each


class Assignment:
    """The step methods that PyMC assigns to a model's variables, not yet compiled."""

    def __init__(self, model: Any, step: Any) -> None:
        self.model = model
        self.provided, self.selected = mcmc.assign_step_methods(model, step)
        kinds = [*map(type, self.provided), *self.selected]
        self.only_nuts = len(kinds) == 1 and issubclass(kinds[0], pm.NUTS)
        leaves = [leaf for given in self.provided for leaf in flatten_steps(given)]
        self.has_population = any(isinstance(leaf, PopulationArrayStepShared) for leaf in leaves)

    def prefers_nutpie(self, options: dict[str, Any]) -> bool:
        """Whether PyMC 6, left to choose, would take nutpie."""
        return (
            self.only_nuts
            and not self.provided
            and options["init"] == "auto"
            and options["callback"] is None
            and isinstance(options["initvals"], dict | None)
            and linker_name(options) in ("NumbaLinker", "JAXLinker")
            and mcmc._nutpie_meets_min_version()
        )

    def build(
        self, options: dict[str, Any], step_kwargs: dict[str, Any], seeds: list[int]
    ) -> tuple[Sequence[Point], Any]:
        """Return the starting points and the compiled step."""
        shared = {"model": self.model, "compile_kwargs": compile_kwargs(options)}
        if self.only_nuts and not self.provided:
            names = ("init", "n_init", "jitter_max_retries", "tune", "initvals", "quiet")
            nuts = step_kwargs.get("nuts", {}) | step_kwargs
            nuts.pop("nuts", None)
            starts, step = pm.init_nuts(
                chains=len(seeds),
                random_seed=seeds,
                progressbar=bool(options["progressbar"]),
                **{name: options[name] for name in names} | shared | nuts,
            )
            return starts, step
        makers = make_initial_point_fns_per_chain(
            model=self.model, overrides=options["initvals"], jitter_rvs=set(), chains=len(seeds)
        )
        starts = [make(seed) for make, seed in zip(makers, seeds, strict=True)]
        step = mcmc.instantiate_steppers(
            steps=list(self.provided),
            selected_steps=self.selected,
            step_kwargs=step_kwargs,
            initial_point=starts[0],
            **shared,
        )
        return starts, CompoundStep(step) if isinstance(step, list) else step


def tuning_steps(step: Any, tune: Any) -> int:
    return int(mcmc.get_default_tune_steps(step, tune) if PYMC_6 else tune)


def seed_step(step: Any, rng: np.random.Generator, tune: int, draws: int) -> None:
    if PYMC_6:
        step.setup_chain(rng, tune, draws)
    else:
        step.set_rng(rng)


def empty_traces(model: Any, step: Any, start: Point, chains: int, names: Any) -> list[Any]:
    """Return a trace for each chain; ``trace.setup`` makes room for more draws."""
    stored = names and model.replace_rvs_by_values(
        [rv for rv in model.unobserved_RVs if rv.name in names]
    )
    common = {"step": step, "initial_point": start, "model": model, "trace_vars": stored}
    return list(init_traces(backend=None, chains=chains, expected_length=0, **common)[1])


def usable_traces(traces: list[Any], tune: int) -> tuple[list[Any], int]:
    """Return the chains and the length that ``pm.sample`` would keep if it ended now."""
    kept, length = _choose_chains(traces, tune)
    return kept, int(length)


def package(traces: list[Any], length: int, tune: int, **options: Any) -> Any:
    """Return the first ``length`` iterations of each trace as ``pm.sample`` would."""
    defaults = {
        "t_sampling": 0.0,
        "discard_tuned_samples": True,
        "keep_warning_stat": False,
        "idata_kwargs": {},
    }
    return mcmc._sample_return(
        run=None,
        traces=[trace[:length] for trace in traces],
        tune=tune,
        model=traces[0].model,
        compute_convergence_checks=False,
        return_inferencedata=True,
        quiet=True,
        **defaults | options,
    )


def nutpie_tuning_steps(sampler: Any) -> int:
    """Read the length that nutpie chose; only PyMC 6 leaves the choice to it."""
    return int(sampler._settings.as_dict()["settings"]["num_tune"])


def nutpie_iterations(sampler: Any) -> int:
    """Count the iterations of a one-chain sampler, without the cost of labelling them."""
    draws, _ = sampler._sampler.inspect().get_arrow_trace()
    return int(draws[0].num_rows) if draws else 0


def nutpie_result(samplers: list[Any], length: int) -> Any:
    """Label the first ``length`` iterations of one-chain samplers as one sampler's.

    Labelling each with ``inspect`` costs several times as much.
    """
    traces = [sampler._sampler.inspect().get_arrow_trace() for sampler in samplers]
    tables = [[part[0].slice(0, length) for part in parts] for parts in zip(*traces, strict=True)]
    joined = SimpleNamespace(
        is_zarr=lambda: False, is_arrow=lambda: True, get_arrow_trace=lambda: tables
    )
    return samplers[0]._extract(joined)
