"""Chains of nutpie, paused and resumed."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pymc as pm
import xarray as xr

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import read_group
from pymc_burnin.sampling.settings import Settings

# nutpie reserves room for all its draws at the start, and aborts the process if that is refused.
# So a sampler gets this many values at first; a chain that outgrows them is replayed from its
# seed, with this many times the room that it needs.
RESERVED_VALUES = 2**25
HEADROOM = 4

# Counting a chain's draws copies them. Turns are long enough to keep that near 4% of the time.
TURN_PER_COUNT = 25
TURN_SECONDS = 0.1
SHORTEST_TURN = 0.005
# A turn meant to finish a chain runs a little over, or it would often need another.
OVERRUN = 1.05


class NutpieChains:
    """One background sampler a chain.

    A single sampler would leave the chains beyond ``cores`` empty until others had finished.
    """

    resumable = True

    def __init__(self, settings: Settings, draws: int) -> None:
        import nutpie

        self._settings = settings
        compile_kwargs, self._kwargs, self._keep_warmup = _read_arguments(settings)
        self._compiled = nutpie.compile_pymc_model(settings.model, **compile_kwargs)
        observed = pm.to_inference_data(posterior_predictive={}, model=settings.model)
        self._data = {
            name: read_group(observed, name)
            for name in ("constant_data", "observed_data")
            if name in observed
        }
        self._library = {
            "inference_library": "nutpie",
            "inference_library_version": nutpie.__version__,
        }
        self._launch = nutpie.sample
        self._samplers: list[Any] = []
        self._start(draws)

    def advance(self, draws: int) -> Iterator[None]:
        if draws > self._room:
            self._start(draws)
        goal = self.tune + draws
        while min(self.done) < goal:
            behind = [chain for chain, done in enumerate(self.done) if done < goal]
            running = sorted(behind, key=self.done.__getitem__)[: self._settings.cores]
            finish = min((goal - self.done[chain]) * self._pace[chain] for chain in running)
            self._take_turn(running, max(min(self._turn, OVERRUN * finish), SHORTEST_TURN))
            yield

    def collect(self, length: int, seconds: float) -> Any:
        with warnings.catch_warnings():
            # ArviZ suspects swapped axes in a group with no draws yet.
            warnings.filterwarnings("ignore", ".*(chain dimension to be longer|More chains)")
            result = internals.nutpie_result(self._samplers, length)
        keep_warmup = self._keep_warmup or length <= self.tune
        names = [name for name in result if keep_warmup or not name.startswith("warmup_")]
        groups = {name: read_group(result, name) for name in names}
        timing = {"sampling_time": seconds, "tuning_steps": self.tune}
        groups["posterior"].attrs |= self._library | timing
        groups |= self._data
        kind = type(result)
        return kind.from_dict(groups) if kind is xr.DataTree else kind(**groups)

    def close(self) -> None:
        while self._samplers:
            self._samplers.pop().cancel()

    def _start(self, draws: int) -> None:
        self.close()
        self.done = [0] * self._settings.chains
        self._turn = TURN_SECONDS
        self._pace = [0.0] * self._settings.chains
        values = sum(math.prod(shape) for shape in self._compiled.shapes.values())
        # The sampler's own statistics take about as much room as this many variables.
        self._room = max(HEADROOM * draws, RESERVED_VALUES // (values + 30))
        for seed in self._settings.seeds:
            fixed = {"chains": 1, "cores": 1, "blocking": False, "progress_bar": False}
            sampler = self._launch(
                self._compiled, draws=self._room, seed=seed, **self._kwargs | fixed
            )
            self._samplers.append(sampler)
            sampler.pause()
        self.tune = self._kwargs.get("tune") or internals.nutpie_tuning_steps(self._samplers[0])

    def _take_turn(self, running: list[int], seconds: float) -> None:
        for chain in running:
            self._samplers[chain].resume()
        try:
            time.sleep(seconds)
        finally:
            # Before counting: a running chain can hold the lock on its trace indefinitely.
            for chain in running:
                self._samplers[chain].pause()
            started = time.perf_counter()
            for chain in running:
                self._count(chain, seconds)
            self._turn = max(TURN_SECONDS, TURN_PER_COUNT * (time.perf_counter() - started))

    def _count(self, chain: int, seconds: float) -> None:
        sampler = self._samplers[chain]
        done = internals.nutpie_iterations(sampler)
        if done == self.done[chain]:
            with suppress(TimeoutError):
                sampler.wait(timeout=SHORTEST_TURN)  # Raises the error, if one ended the chain.
        self._pace[chain] = seconds / max(done - self.done[chain], 1)
        self.done[chain] = done


def _read_arguments(settings: Settings) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """Translate for nutpie: compiler options, sampler options, and whether to keep the warm-up."""
    options = settings.options
    if unknown := sorted(settings.step_kwargs.keys() - {"nuts"}):
        raise TypeError(f"Unexpected arguments for nutpie: {unknown}. Pass its own in nuts=.")
    if options["callback"] is not None or not isinstance(options["initvals"], dict | None):
        raise ValueError('A callback, or initvals for each chain, needs nuts_sampler="pymc".')
    kwargs = (options["nuts_sampler_kwargs"] or {}) | settings.step_kwargs.get("nuts", {})
    if "max_treedepth" in kwargs:
        kwargs["maxdepth"] = kwargs.pop("max_treedepth")
    if options["tune"] is not None:
        kwargs["tune"] = max(options["tune"], 1)  # nutpie panics without a tuning step.
    if internals.PYMC_6 and settings.idata_kwargs.get("include_transformed"):
        kwargs["store_unconstrained"] = True
    by_default = not (internals.PYMC_6 and options["discard_tuned_samples"])
    keep_warmup = kwargs.pop("save_warmup", by_default)

    compile_kwargs = {
        "var_names": options["var_names"],
        "initial_points": options["initvals"],
        "backend": "jax" if internals.linker_name(options) == "JAXLinker" else "numba",
        **internals.compile_kwargs(options),
        **{key: kwargs.pop(key) for key in ("backend", "gradient_backend") if key in kwargs},
    }
    compile_kwargs.pop("mode", None)
    return compile_kwargs, kwargs, keep_warmup
