"""The arguments of ``pm.sample``, checked, and with its defaults filled in."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pymc as pm
import xarray as xr
from pymc.util import get_random_generator

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import WARNING_STAT, Groups, drop_variables
from pymc_burnin.sampling.points import Points

# Computed once, from the kept draws, for these variables of the model.
LOG_DENSITIES = {"log_likelihood": "observed_RVs", "log_prior": "free_RVs"}


@dataclass(frozen=True)
class Settings:
    """What one call of ``pm.sample`` would do, short of choosing the number of draws."""

    model: Any
    points: Points
    chains: int
    cores: int
    rng: np.random.Generator
    options: dict[str, Any]
    """Every named argument of the installed ``pm.sample``."""
    step_kwargs: dict[str, Any]
    """The rest, which PyMC hands to the step methods."""
    past: xr.Dataset | None = None
    """Earlier draws of the free variables. Each chain starts at its last one."""
    resumed: bool = False
    """Whether the new draws will follow on from ``past`` in one trace."""
    target_accept: float = 0.0
    """The least that any NUTS or HMC step may aim for."""
    compiled: dict[str, Any] = field(default_factory=dict)
    """Shared by all restarts of a run."""

    @property
    def names(self) -> list[str]:
        """The variables that the caller asked for."""
        chosen = self.options["var_names"]
        return [rv.name for rv in self.model.unobserved_RVs] if chosen is None else list(chosen)

    @property
    def hidden(self) -> list[str]:
        """The free variables that were not asked for. Restarts and checkpoints need them."""
        names = set(self.names)
        return [rv.name for rv in self.model.free_RVs if rv.name not in names]

    @property
    def stored(self) -> list[str] | None:
        """The ``var_names`` to give a sampler."""
        return None if self.options["var_names"] is None else self.names + self.hidden

    def stored_values(self) -> list[Any] | None:
        """Return the graphs of those variables, for one of PyMC's traces."""
        if (names := self.stored) is None:
            return None
        chosen = [rv for rv in self.model.unobserved_RVs if rv.name in names]
        return list(self.model.replace_rvs_by_values(chosen))

    @property
    def idata_kwargs(self) -> dict[str, Any]:
        """The conversion options that every check needs."""
        asked = self.options["idata_kwargs"] or {}
        return {key: asked[key] for key in asked.keys() - LOG_DENSITIES}

    @property
    def nuts(self) -> dict[str, Any]:
        """A copy of the arguments of NUTS."""
        given = dict(self.step_kwargs.get("nuts", {}))
        raised = self.target_accept > given.get("target_accept", 0)
        return given | {"target_accept": self.target_accept} if raised else given

    def asked_for(self, groups: Groups) -> Groups:
        """Leave out what the caller did not ask for."""
        groups = drop_variables(groups, self.hidden, "posterior")
        unwanted = [] if self.options["keep_warning_stat"] else WARNING_STAT
        return drop_variables(groups, unwanted, "sample_stats")

    def with_options(self, **options: Any) -> Self:
        return replace(self, options=self.options | options)

    def seed_chains(self) -> tuple[list[np.random.Generator], list[int]]:
        """Return a new generator for each chain, and the seed of its starting point."""
        rngs = self.rng.spawn(self.chains)
        return rngs, [int(rng.integers(2**30)) for rng in rngs]


def read_settings(given: dict[str, Any]) -> Settings:
    """Check the arguments meant for ``pm.sample``. A value of None stands for its default."""
    bound = inspect.signature(pm.sample).bind(**{k: v for k, v in given.items() if v is not None})
    bound.apply_defaults()
    options = dict(bound.arguments)
    del options["draws"]
    step_kwargs = _nest_nuts(options.pop("kwargs"), options)
    if options["trace"] is not None or not options["return_inferencedata"]:
        raise ValueError(
            "trace= and return_inferencedata=False are not supported: the chains grow in memory "
            "and come back as ArviZ groups. To keep them on disk as they grow, use checkpoint=."
        )
    for name, least in (("chains", 1), ("cores", 1), ("tune", 0)):
        if options[name] is not None:
            check_count(name, options[name], least)
    if not (options["callback"] is None or callable(options["callback"])):
        raise TypeError(f"callback must be callable, got {options['callback']!r}.")

    model = pm.modelcontext(options["model"])
    if not model.free_RVs:
        raise ValueError("The model has no free variables to sample.")
    if options["var_names"] is not None:
        names = [rv.name for rv in model.unobserved_RVs]
        options["var_names"] = check_names("var_names", options["var_names"], names)
    _check_conversion(options["idata_kwargs"] or {}, model)
    cores = options["cores"] or internals.default_cores()
    chains = options["chains"] or max(2, cores)
    rng = get_random_generator(options["random_seed"])
    return Settings(model, Points(model), chains, min(cores, chains), rng, options, step_kwargs)


def check_count(name: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, got {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, got {value}.")


def check_names(argument: str, given: str | Iterable[str], known: list[str]) -> list[str]:
    """Return one name or several as a list, if all are known."""
    names = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    if not names:
        raise ValueError(f"{argument} names no variable.")
    if unknown := [name for name in names if name not in known]:
        raise KeyError(f"{argument} names {unknown}, but the choice is among {known}.")
    return names


def _check_conversion(asked: dict[str, Any], model: Any) -> None:
    if unknown := sorted(asked.keys() - inspect.signature(pm.to_inference_data).parameters):
        raise ValueError(f"idata_kwargs has {unknown}, which pm.to_inference_data does not take.")
    for group, kind in LOG_DENSITIES.items():
        if asked.get(group) and asked[group] is not True:
            check_names(group, asked[group], [rv.name for rv in getattr(model, kind)])


def _nest_nuts(step_kwargs: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """Gather the arguments of NUTS in ``nuts``, leaving the caller's dicts alone."""
    nuts = {**(options.pop("nuts_sampler_kwargs") or {}), **step_kwargs.pop("nuts", {})}
    if "target_accept" in step_kwargs:
        if "target_accept" in nuts:
            raise ValueError("target_accept was given twice: directly and in nuts={...}.")
        nuts["target_accept"] = step_kwargs.pop("target_accept")
    accept = nuts.get("target_accept", 0.8)
    if not (isinstance(accept, Real) and 0 < float(accept) < 1):
        raise ValueError(f"target_accept must lie between 0 and 1, got {accept!r}.")
    return step_kwargs | ({"nuts": nuts} if nuts else {})
