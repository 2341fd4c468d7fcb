"""The model as the caller knows it: PyMC's own, or Bambi's, whose trace is not its sampler's."""

from typing import Any

import pymc as pm
import xarray as xr

from pymc_burnin.adapters.groups import is_a
from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import Groups, as_result, count_draws, read_groups


class Frontend:
    """A PyMC model. ``arguments`` are those for ``pm.sample``."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.arguments = arguments

    def to_caller(self, groups: Groups) -> Groups:
        """Convert what the sampler made."""
        return groups

    def to_sampler(self, posterior: xr.Dataset) -> xr.Dataset:
        """Undo `to_caller`."""
        return posterior

    def without_predictions(self, posterior: xr.Dataset) -> xr.Dataset:
        """Take out of a resumed posterior what `extras` will compute again."""
        return posterior

    def complete(self, posterior: xr.Dataset) -> xr.Dataset:
        """Restore the free variables that a trace leaves out, where that is possible."""
        return posterior

    def extras(self, kept: Groups) -> Groups:
        """Return the variables that were asked for and can be computed from the kept draws."""
        return {}


class Bambi(Frontend):
    """A Bambi model, with the arguments and defaults of its ``fit``."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        self._spec = spec = given.pop("model")
        if not spec.built:
            spec.build()
        self._model = model = spec.backend.model
        self._with_response_params = given.pop("include_response_params", None)
        sampler = given.pop("inference_method", "pymc").lower()
        if sampler not in ("pymc", "nutpie", "numpyro", "blackjax"):
            raise ValueError(f"inference_method={sampler!r} does not draw a Markov chain.")
        self._offsets = [rv.name for rv in model.free_RVs if rv.name.endswith("_offset")]
        left_out = {var.name for var in model.deterministics} & {*spec.family.likelihood.params}
        omit_offsets = given.pop("omit_offsets", None)
        left_out.update(self._offsets if omit_offsets is None or omit_offsets else [])
        names = [rv.name for rv in model.unobserved_RVs if rv.name not in left_out]
        defaults = {"tune": 1000, "n_init": 50_000, "nuts_sampler": sampler, "var_names": names}
        if given.get("resume") is not None:  # The trace has the say in what was left open.
            defaults = {} if sampler == "pymc" else {"nuts_sampler": sampler}
            defaults |= {} if omit_offsets is None else {"var_names": names}
        super().__init__(defaults | given | {"model": model})

    def to_caller(self, groups: Groups) -> Groups:
        if not count_draws(groups):
            return groups
        return read_groups(internals.bambi_result(self._spec, as_result(groups)))

    def to_sampler(self, posterior: xr.Dataset) -> xr.Dataset:
        # The shift of an intercept depends only on the slopes, so shifting again reveals it.
        again = self.to_caller({"posterior": posterior})["posterior"]
        return posterior.assign({
            name: (values + (values - again[name])).transpose("chain", "draw", *self._dims(name))
            for name, values in posterior.items()
            if name in again and self._model.named_vars.get(name) in self._model.free_RVs
        })  # fmt: skip

    def without_predictions(self, posterior: xr.Dataset) -> xr.Dataset:
        # `predict` writes the response's parameters into the posterior, even those for other data.
        components = self._spec.distributional_components.items()
        held = {component.alias or name for name, component in components} & {*posterior}
        if not held or held & {*(self.arguments.get("var_names") or ())}:
            return posterior
        if self._with_response_params is None:
            self._with_response_params = True
        return posterior.drop_dims("__obs__", errors="ignore")

    def complete(self, posterior: xr.Dataset) -> xr.Dataset:
        effects = {name: name.removesuffix("_offset") for name in self._offsets}
        effects = {k: v for k, v in effects.items() if k not in posterior and v in posterior}
        ones = posterior.assign({k: xr.ones_like(posterior[v]) for k, v in effects.items()})
        if not effects or any(rv.name not in ones for rv in self._model.free_RVs):
            return posterior
        # A group's effect is its offset times a scale.
        scales = pm.compute_deterministics(
            self.to_sampler(ones),
            var_names=[*effects.values()],
            model=self._model,
            progressbar=False,
        )
        return posterior.assign({k: posterior[v] / scales[v] for k, v in effects.items()})

    def extras(self, kept: Groups) -> Groups:
        self._spec.backend.fit = True
        if not self._with_response_params:
            return {}
        result = as_result(kept)
        self._spec.predict(result)
        return {"posterior": read_groups(result)["posterior"]}

    def _dims(self, name: Any) -> tuple[Any, ...]:
        return (*(self._model.named_vars_to_dims.get(name) or ()), ...)


def read_frontend(arguments: dict[str, Any]) -> Frontend:
    model = arguments["model"]
    if is_a(model, "Model") and hasattr(model, "formula"):
        return Bambi(arguments)
    return Frontend(arguments)
