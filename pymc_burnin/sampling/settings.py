"""The arguments of ``pm.sample``, with its defaults filled in."""

import inspect
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pymc as pm

from pymc_burnin.sampling import internals


@dataclass(frozen=True)
class Settings:
    """What one call of ``pm.sample`` would do, short of choosing the number of draws."""

    model: Any
    chains: int
    cores: int
    rngs: list[np.random.Generator]
    seeds: list[int]
    given: dict[str, Any]
    """The arguments as the caller wrote them."""
    options: dict[str, Any]
    """Every named argument of the installed ``pm.sample``."""
    step_kwargs: dict[str, Any]
    """The rest, which PyMC hands to the step methods."""

    @property
    def names(self) -> list[str]:
        """The variables that the trace will hold."""
        chosen = self.options["var_names"]
        return [rv.name for rv in self.model.unobserved_RVs] if chosen is None else list(chosen)

    @property
    def idata_kwargs(self) -> dict[str, Any]:
        """Conversion options, less the log densities, which are computed once at the end."""
        asked = self.options["idata_kwargs"] or {}
        return {key: asked[key] for key in asked.keys() - {"log_likelihood", "log_prior"}}


def read_settings(given: dict[str, Any]) -> Settings:
    """Check the arguments meant for ``pm.sample`` and fill in its defaults."""
    given = {key: value for key, value in given.items() if key != "tune" or value is not None}
    bound = inspect.signature(pm.sample).bind(**given)
    bound.apply_defaults()
    options = dict(bound.arguments)
    step_kwargs = _nest_target_accept(options.pop("kwargs"))
    if options["trace"] is not None or not options["return_inferencedata"]:
        raise ValueError(
            "trace= and return_inferencedata=False are not supported: the chains grow in memory "
            "and come back as ArviZ groups. Save the result with to_netcdf or to_zarr."
        )
    for name, least in (("chains", 1), ("cores", 1), ("tune", 0)):
        if options[name] is not None:
            check_count(name, options[name], least)

    model = pm.modelcontext(options["model"])
    if not model.free_RVs:
        raise ValueError("The model has no free variables to sample.")
    cores = options["cores"] or internals.default_cores()
    chains = options["chains"] or max(2, cores)
    rngs, seeds = internals.seed_chains(options["random_seed"], chains)
    settings = Settings(model, chains, min(cores, chains), rngs, seeds, given, options, step_kwargs)
    if unknown := set(settings.names) - {rv.name for rv in model.unobserved_RVs}:
        raise KeyError(f"var_names {sorted(unknown)} are not unobserved variables of the model.")
    return settings


def check_count(name: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, got {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, got {value}.")


def _nest_target_accept(step_kwargs: dict[str, Any]) -> dict[str, Any]:
    if "target_accept" not in step_kwargs:
        return step_kwargs
    nuts = step_kwargs.get("nuts", {})
    if "target_accept" in nuts:
        raise ValueError("target_accept was given twice: directly and in nuts={...}.")
    accept = step_kwargs.pop("target_accept")
    return step_kwargs | {"nuts": nuts | {"target_accept": accept}}
