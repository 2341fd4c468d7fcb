"""PyMC's step methods: which a model gets, and how each is built and copied."""

import io
import pickle
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pymc as pm
from pymc.pytensorf import floatX
from pymc.sampling import mcmc
from pymc.step_methods.arraystep import PopulationArrayStepShared
from pymc.step_methods.compound import CompoundStep, flatten_steps
from pymc.step_methods.hmc import quadpotential
from pytensor.compile import Function
from pytensor.graph.basic import Variable

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.walks import Point

# A mass matrix is rebuilt from the later half of a trace, thinned to about this many draws a
# chain: as many as PyMC's own warm-up uses. With that fixed, the step size alone needs a warm-up.
MASS_DRAWS = 100
STEP_SIZE_TUNE = 200


def is_pymcs(code: Any) -> bool:
    """Whether a class or method is PyMC's own, so that all that it keeps is known."""
    return str(code.__module__).startswith("pymc.")


class Assignment:
    """The step methods that PyMC assigns to a model's variables, not yet compiled."""

    def __init__(self, settings: Settings) -> None:
        self.provided, self.selected = mcmc.assign_step_methods(
            settings.model, settings.options["step"]
        )
        kinds = [*map(type, self.provided), *self.selected]
        self.only_nuts = len(kinds) == 1 and issubclass(kinds[0], pm.NUTS)
        self.default_nuts = self.only_nuts and not self.provided
        kinds += [type(leaf) for given in self.provided for leaf in flatten_steps(given)]
        self.all_pymcs = all(map(is_pymcs, kinds))
        # A population moves as one, and `setup_chain` tells a step the length of the run.
        self.open_ended = not any(
            issubclass(kind, PopulationArrayStepShared)
            or not is_pymcs(getattr(kind, "setup_chain", CompoundStep))
            for kind in kinds
        )

    def build(self, settings: Settings, seeds: list[int]) -> tuple[list[Point], Any, int]:
        """Return the starting points, the compiled step and the length of its warm-up."""
        model, options, step_kwargs = settings.model, settings.options, dict(settings.step_kwargs)
        shared = {"model": model, "compile_kwargs": internals.compile_kwargs(options)}
        tune = options["tune"]
        if self.default_nuts:  # Alone, NUTS also takes its arguments unnested.
            step_kwargs = {"nuts": step_kwargs.pop("nuts", {}) | step_kwargs}
        if settings.past is not None:
            starts = settings.points.last(settings.past)
            nuts = step_kwargs.get("nuts", {})
            if pm.NUTS in self.selected and not nuts.keys() & {"potential", "scaling"}:
                potential, fixed = _mass_matrix(settings, self.selected[pm.NUTS])
                step_kwargs["nuts"] = nuts | {"potential": potential}
                tune = STEP_SIZE_TUNE if fixed and self.default_nuts else tune
        elif self.default_nuts:
            names = ("init", "n_init", "jitter_max_retries", "tune", "initvals", "quiet")
            starts, step = pm.init_nuts(
                chains=len(seeds),
                random_seed=seeds,
                progressbar=bool(options["progressbar"]),
                **{name: options[name] for name in names} | shared | step_kwargs["nuts"],
            )
            return starts, step, _tuning_steps(step, tune)
        else:
            starts = settings.points.initial(options["initvals"], seeds)
        step = mcmc.instantiate_steppers(
            steps=list(self.provided),
            selected_steps=self.selected,
            step_kwargs=step_kwargs,
            initial_point=starts[0],
            **shared,
        )
        step = CompoundStep(step) if isinstance(step, list) else step
        return starts, step, _tuning_steps(step, tune)


def _tuning_steps(step: Any, tune: int | None) -> int:
    return int(mcmc.get_default_tune_steps(step, None) if tune is None else tune)


def _mass_matrix(settings: Settings, variables: list[Any]) -> tuple[Any, bool]:
    """Return a mass matrix from the past draws, and whether it is good enough to stay fixed."""
    assert settings.past is not None
    half = settings.past.sizes["draw"] // 2
    later = settings.past.isel(draw=slice(half, None, max(half // MASS_DRAWS, 1)))
    points = settings.points.unconstrained(later)
    rows = [np.concatenate([point[var.name] for var in variables], axis=None) for point in points]
    values = np.reshape(rows, (later.sizes["chain"], later.sizes["draw"], -1))
    # Within chains, since they may be in different modes.
    variance = np.median(values.var(axis=1), axis=0)
    known = np.isfinite(variance) & (variance > 0)
    mean, variance = floatX(values[0, -1]), floatX(np.where(known, variance, 1))
    if "full" in settings.options["init"]:
        return quadpotential.QuadPotentialFullAdapt(len(mean), mean, np.diag(variance), 10), False
    # A longer warm-up than the trace had is a request to tune afresh.
    as_before = (settings.options["tune"] or 0) <= settings.past.attrs.get("tuning_steps", np.inf)
    if settings.resumed and as_before and known.all() and half >= MASS_DRAWS:
        return quadpotential.QuadPotentialDiag(variance), True
    return quadpotential.QuadPotentialDiagAdapt(len(mean), mean, variance, 10), False


def copy_step(step: Any, model: Any) -> Any:
    """Copy the state of one of PyMC's step methods, but share its model and compiled functions.

    ``deepcopy`` would compile again, and ``sampling_state`` leaves out the divergence count.
    """
    kinds = (pm.Model, type(model), Function, Variable, FunctionType, ModuleType, type)
    shared: list[object] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: object) -> int | None:
            if not isinstance(obj, kinds):
                return None
            shared.append(obj)
            return len(shared) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, pid: int) -> object:
            return shared[pid]

    buffer = io.BytesIO()
    Pickler(buffer).dump(step)
    buffer.seek(0)
    return Unpickler(buffer).load()
