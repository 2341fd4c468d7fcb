"""Every private name of PyMC, nutpie or Bambi that is used."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from pymc.sampling import mcmc, parallel
from pytensor.compile import get_mode

# The nutpie releases whose private names were tried. Any other is left to `pm.sample`.
NUTPIE_VERSIONS = ">=0.16.11,<0.17"


def default_cores() -> int:
    return max(1, min(4, int(parallel._cpu_count())))


def compile_kwargs(options: dict[str, Any]) -> dict[str, Any]:
    given = dict(options["compile_kwargs"] or {})
    return dict(mcmc.resolve_backend_compile_kwargs(options["backend"], given))


def linker_name(options: dict[str, Any]) -> str:
    return type(get_mode(compile_kwargs(options).get("mode")).linker).__name__


def process_context(options: dict[str, Any]) -> Any:
    mode = compile_kwargs(options).get("mode")
    return parallel._initialize_multiprocessing_context(options["mp_ctx"], mode=mode, quiet=True)


class NutpieReporting:
    """A compiled model whose sampler reports its number of draws, as it does to a notebook."""

    def __init__(self, compiled: Any, milliseconds: int, report: Callable[[int], None]) -> None:
        from nutpie import _lib

        self._compiled = compiled
        self._progress = _lib.ProgressType.template_callback(
            milliseconds, "{{ total_finished_draws }}", 1, lambda text: report(int(text))
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._compiled, name)

    def _make_sampler(self, settings: Any, start: Any, cores: int, _: Any, *rest: Any) -> Any:
        return self._compiled._make_sampler(settings, start, cores, self._progress, *rest)


def nutpie_shapes(compiled: Any) -> dict[str, tuple[int, ...]]:
    """Return each stored variable's shape. The public ``shapes`` of a model for JAX raises."""
    if hasattr(compiled, "_variables"):
        return {variable.name: tuple(variable.shape) for variable in compiled._variables}
    return dict(compiled.shapes)


def nutpie_starting_at(compiled: Any, point: dict[str, Any]) -> Any:
    """Return a compiled model whose chains start at these values of the value variables."""
    # nutpie may have frozen the model, as it does for JAX, which reorders the variables.
    parts = [np.ravel(point[name]) for name in nutpie_shapes(compiled) if name in point]
    field = "_make_initial_points" if hasattr(compiled, "_variables") else "initial_point_func"
    return replace(compiled, **{field: lambda _: np.concatenate(parts, dtype=float)})


def nutpie_density(compiled: Any, model: Any) -> Any:
    """Return the log density with its gradient, if it takes the variables in the model's order."""
    names, function = [var.name for var in model.value_vars], getattr(compiled, "logp_func", None)
    return function if function and [*nutpie_shapes(compiled)][: len(names)] == names else None


def nutpie_tuning_steps(sampler: Any) -> int:
    """Read the length of the warm-up, which nutpie may have chosen."""
    return int(sampler._settings.as_dict()["settings"]["num_tune"])


def nutpie_tables(sampler: Any) -> list[Any]:
    """Copy the draws and statistics of a one-chain sampler, unlabelled; none if it has none."""
    return [table for part in sampler._sampler.inspect().get_arrow_trace() for table in part]


def nutpie_statistics(sampler: Any, stats: Sequence[Any]) -> Any:
    """Label each chain's table of statistics, as if one sampler had made them."""
    tables = [table.select([]) for table in stats], stats
    joined = SimpleNamespace(
        is_zarr=lambda: False, is_arrow=lambda: True, get_arrow_trace=lambda: tables
    )
    return sampler._extract(joined)


def bambi_result(model: Any, result: Any) -> Any:
    """Order the dimensions and undo the centring of the intercepts, as Bambi's ``fit`` does."""
    return model.backend._clean_results(result, omit_offsets=False, include_response_params=False)
