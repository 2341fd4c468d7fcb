"""Chains of nutpie, paused and resumed."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import Groups, read_groups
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
# A turn meant to finish a chain aims this far past the goal, or it would often need another.
OVERRUN = 1.02


class NutpieChains:
    """One background sampler a chain.

    A single sampler would leave the chains beyond ``cores`` empty until others had finished.
    """

    continues = True

    def __init__(self, settings: Settings, draws: int) -> None:
        import nutpie

        self._settings, model = settings, settings.model
        compile_kwargs, self._kwargs, self._keep_warmup = _read_arguments(settings)
        if "nutpie" not in settings.compiled:
            settings.compiled["nutpie"] = nutpie.compile_pymc_model(model, **compile_kwargs)
        self._models = [settings.compiled["nutpie"]] * settings.chains
        if settings.past is not None:
            for chain, point in enumerate(settings.points.last(settings.past)):
                flat = np.concatenate([np.ravel(value) for value in point.values()], dtype=float)
                start = {"initial_point_func": lambda _, flat=flat: flat.copy()}
                self._models[chain] = replace(self._models[chain], **start)
        data = read_groups(pm.to_inference_data(posterior_predictive={}, model=model))
        self._data = {name: group for name, group in data.items() if name.endswith("_data")}
        self._library = {
            "inference_library": "nutpie",
            "inference_library_version": nutpie.__version__,
        }
        self._launch = nutpie.sample
        self._seeds = settings.seed_chains()[1]
        self._samplers: list[Any] = []
        self.unfinished: Groups = {}
        self._start(draws)

    @property
    def done(self) -> list[int]:
        return [tables[0].num_rows if tables else 0 for tables in self._tables]

    def advance(self, draws: int) -> Iterator[None]:
        if draws > self._room:
            self._start(draws)
        goal = self.tune + draws
        while min(done := self.done) < goal:
            behind = [chain for chain, made in enumerate(done) if made < goal]
            running = sorted(behind, key=done.__getitem__)[: self._settings.cores]
            finish = min((OVERRUN * goal - done[chain]) * self._pace[chain] for chain in running)
            self._take_turn(running, max(min(self._turn, finish), SHORTEST_TURN))
            yield

    def collect(self, length: int) -> Groups:
        with warnings.catch_warnings():
            # ArviZ suspects swapped axes in a group with no draws yet.
            warnings.filterwarnings("ignore", ".*(chain dimension to be longer|More chains)")
            made = read_groups(internals.nutpie_result(self._samplers[0], self._tables, length))
        keep_warmup = self._keep_warmup or length <= self.tune
        groups = {k: group for k, group in made.items() if keep_warmup or "warmup_" not in k}
        groups["posterior"].attrs |= self._library | {"tuning_steps": self.tune}
        return groups | self._data

    def close(self) -> None:
        while self._samplers:
            with suppress(Exception):  # A failed chain raises its error once more.
                self._samplers.pop().cancel()

    def _start(self, draws: int) -> None:
        self.close()
        self._tables: list[list[Any]] = [[] for _ in self._seeds]
        self._turn = TURN_SECONDS
        self._pace = [0.0] * self._settings.chains
        values = sum(math.prod(shape) for shape in self._models[0].shapes.values())
        # The sampler's own statistics take about as much room as this many variables.
        self._room = max(HEADROOM * draws, RESERVED_VALUES // (values + 30))
        for compiled, seed in zip(self._models, self._seeds, strict=True):
            fixed = {"chains": 1, "cores": 1, "blocking": False, "progress_bar": False}
            sampler = self._launch(compiled, draws=self._room, seed=seed, **self._kwargs | fixed)
            self._samplers.append(sampler)
            sampler.pause()
        self.tune = self._kwargs.get("tune") or internals.nutpie_tuning_steps(self._samplers[0])

    def _take_turn(self, running: list[int], seconds: float) -> None:
        try:
            for chain in running:
                self._samplers[chain].resume()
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
        before = self.done[chain]
        self._tables[chain] = internals.nutpie_tables(self._samplers[chain]) or self._tables[chain]
        if self.done[chain] == before:
            with suppress(TimeoutError):  # Raises the error, if one ended the chain.
                self._samplers[chain].wait(timeout=SHORTEST_TURN)
        self._pace[chain] = seconds / max(self.done[chain] - before, 1)


def _read_arguments(settings: Settings) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """Translate for nutpie: compiler options, sampler options, and whether to keep the warm-up."""
    options = settings.options
    if unknown := sorted(settings.step_kwargs.keys() - {"nuts"}):
        raise TypeError(f"Unexpected arguments for nutpie: {unknown}. Pass its own in nuts=.")
    if options["callback"] is not None or not isinstance(options["initvals"], dict | None):
        raise ValueError('A callback, or initvals for each chain, needs nuts_sampler="pymc".')
    kwargs = (options.get("nuts_sampler_kwargs") or {}) | settings.nuts
    if "max_treedepth" in kwargs:
        kwargs["maxdepth"] = kwargs.pop("max_treedepth")
    if options["tune"] is not None:
        kwargs["tune"] = max(options["tune"], 1)  # nutpie panics without a tuning step.
    if internals.PYMC_6 and settings.idata_kwargs.get("include_transformed"):
        kwargs["store_unconstrained"] = True
    by_default = not (internals.PYMC_6 and options["discard_tuned_samples"])
    keep_warmup = kwargs.pop("save_warmup", by_default)

    compile_kwargs = {
        "var_names": settings.stored,
        "initial_points": options["initvals"],
        "backend": "jax" if internals.linker_name(options) == "JAXLinker" else "numba",
        **internals.compile_kwargs(options),
        **{key: kwargs.pop(key) for key in ("backend", "gradient_backend") if key in kwargs},
    }
    compile_kwargs.pop("mode", None)
    return compile_kwargs, kwargs, keep_warmup
