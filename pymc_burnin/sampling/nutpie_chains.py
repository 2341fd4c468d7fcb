"""Chains of nutpie, paused and resumed."""

import math
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pymc as pm
import xarray as xr

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.groups import Groups, read_groups
from pymc_burnin.sampling.nutpie_trace import label_tables
from pymc_burnin.sampling.settings import Settings

# nutpie reserves room for all its draws at the start, and aborts the process if that is refused.
# So a sampler gets this many values at first; a chain that outgrows them is replayed from its
# seed, with this many times the room that it needs.
RESERVED_VALUES = 2**26
HEADROOM = 4
# Chains that share a core take turns this long, and each reports its draws this often.
TURN_SECONDS, REPORT_MILLISECONDS = 0.1, 4


class NutpieChains:
    """One background sampler a chain.

    A single sampler would leave the chains beyond ``cores`` empty until others had finished.
    """

    continues = True
    tune: int
    _room: int

    def __init__(self, settings: Settings, draws: int) -> None:
        import nutpie

        self._settings, model = settings, settings.model
        compile_kwargs, self._kwargs, self._keep_warmup = _read_arguments(settings)
        if "nutpie" not in settings.compiled:
            settings.compiled["nutpie"] = nutpie.compile_pymc_model(model, **compile_kwargs)
        self._models = [settings.compiled["nutpie"]] * settings.chains
        if settings.past is not None:
            for chain, point in enumerate(settings.points.last(settings.past)):
                self._models[chain] = internals.nutpie_starting_at(self._models[chain], point)
        data = read_groups(pm.to_inference_data(posterior_predictive={}, model=model))
        self._data = {k: data.get(k, xr.Dataset()) for k in ("constant_data", "observed_data")}
        self._library = {
            "inference_library": "nutpie",
            "inference_library_version": nutpie.__version__,
        }
        self._launch = nutpie.sample
        self._seeds = settings.seed_chains()[1]
        self._samplers: list[Any] = []
        self.unfinished: Groups = {}
        self._start(draws)

    def advance(self, draws: int) -> Iterator[None]:
        if draws > self._room:
            self._start(draws)
        self._goal = self.tune + draws
        while behind := [chain for chain, made in enumerate(self.done) if made < self._goal]:
            self._take_turn(sorted(behind, key=self.done.__getitem__)[: self._settings.cores])
            yield

    def collect(self, length: int) -> Groups:
        keep_warmup = self._keep_warmup or length <= self.tune
        rows = range(0 if keep_warmup else self.tune, length)
        readers = [partial(self._tables, chain) for chain in range(len(self.done))]
        sampler, stored = self._samplers[0], self._kwargs.get("store_unconstrained", False)
        made = label_tables(sampler, self._models[0], readers, rows, unconstrained=stored)
        groups = {k: group for k, group in made.items() if keep_warmup or "warmup_" not in k}
        groups["posterior"].attrs |= self._library | {"tuning_steps": self.tune}
        return groups | self._data

    def close(self) -> None:
        while self._samplers:
            with suppress(BaseException):  # A failed chain panics, which is no Exception.
                self._samplers.pop().cancel()

    def _start(self, draws: int) -> None:
        self.close()
        self.done, self._goal, self._arrived = [0] * len(self._seeds), 0, threading.Event()
        self._last_tables: dict[int, list[Any]] = {}
        values = sum(map(math.prod, internals.nutpie_shapes(self._models[0]).values()))
        # The sampler's own statistics take about as much room as this many variables.
        self._room = max(HEADROOM * draws, RESERVED_VALUES // (values + 30))
        options = self._kwargs | {"chains": 1, "cores": 1, "blocking": False, "progress_bar": False}
        for chain, (compiled, seed) in enumerate(zip(self._models, self._seeds, strict=True)):
            report = partial(self._report, self.done, chain)
            reporting = internals.NutpieReporting(compiled, REPORT_MILLISECONDS, report)
            self._samplers.append(self._launch(reporting, draws=self._room, seed=seed, **options))
            self._samplers[-1].pause()
        self.tune = internals.nutpie_tuning_steps(self._samplers[0])

    def _report(self, done: list[int], chain: int, made: int) -> None:
        """Called from nutpie's threads. A late call after a replay writes to the old `done`."""
        before, done[chain] = done[chain], made
        if before < self._goal <= made:
            self._arrived.set()

    def _take_turn(self, running: list[int]) -> None:
        before = list(self.done)
        self._arrived.clear()
        try:
            for chain in running:
                self._samplers[chain].resume()
            self._arrived.wait(TURN_SECONDS)
        finally:
            for chain in running:
                self._samplers[chain].pause()
        for chain in running:
            if self.done[chain] == before[chain] and not self._arrived.is_set():
                # Only waiting raises the error that ended a chain, and it drops the draws.
                self._last_tables[chain] = self._tables(chain)
                with suppress(TimeoutError):
                    self._samplers[chain].wait(timeout=REPORT_MILLISECONDS / 1000)
                del self._last_tables[chain]

    def _tables(self, chain: int) -> list[Any]:
        return self._last_tables.get(chain) or internals.nutpie_tables(self._samplers[chain])


def _read_arguments(settings: Settings) -> tuple[dict[str, Any], dict[str, Any], bool]:
    """Translate for nutpie: compiler options, sampler options, and whether to keep the warm-up."""
    options = settings.options
    if unknown := sorted(settings.step_kwargs.keys() - {"nuts"}):
        raise TypeError(f"Unexpected arguments for nutpie: {unknown}. Pass its own in nuts=.")
    if options["callback"] is not None or not isinstance(options["initvals"], dict | None):
        raise ValueError('A callback, or initvals for each chain, needs nuts_sampler="pymc".')
    kwargs = settings.nuts
    if "max_treedepth" in kwargs:
        kwargs["maxdepth"] = kwargs.pop("max_treedepth")
    if options["tune"] is not None:
        kwargs["tune"] = max(options["tune"], 1)  # nutpie panics without a tuning step.
    if settings.idata_kwargs.get("include_transformed"):
        kwargs["store_unconstrained"] = True
    keep_warmup = kwargs.pop("save_warmup", not options["discard_tuned_samples"])

    compile_kwargs: dict[str, Any] = {
        "var_names": settings.stored,
        "initial_points": options["initvals"],
        "backend": "jax" if internals.linker_name(options) == "JAXLinker" else "numba",
        **internals.compile_kwargs(options),
        **{key: kwargs.pop(key) for key in ("backend", "gradient_backend") if key in kwargs},
    }
    compile_kwargs.pop("mode", None)
    return compile_kwargs, kwargs, keep_warmup
