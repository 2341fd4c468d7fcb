"""Samplers that cannot be continued: each longer run of ``pm.sample`` replaces the one before."""

from collections.abc import Iterator
from typing import Any

import pymc as pm
from pymc.step_methods.compound import flatten_steps

from pymc_burnin.sampling import groups
from pymc_burnin.sampling.recording import Recording
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.steps import Assignment, copy_step, is_pymcs
from pymc_burnin.sampling.walks import reset_step
from pymc_burnin.search.matching import rows_of


class FreshRuns:
    """Whole calls of ``pm.sample``, which are right for any sampler by construction."""

    continues = False

    def __init__(self, settings: Settings, assignment: Assignment) -> None:
        self._settings, self._assignment = settings, assignment
        self._groups: groups.Groups = {}
        self.unfinished: groups.Groups = {}
        self.tune = settings.options["tune"] or 0
        self.done = [0]

    def advance(self, draws: int) -> Iterator[None]:
        recording = Recording()
        try:
            made = groups.read_groups(pm.sample(draws, **self._arguments(recording)))
        except BaseException as error:
            self._rescue(recording)
            # On Ctrl-C while tuning, this is all that PyMC says.
            if isinstance(error, ValueError) and "Not enough samples" in str(error):
                raise KeyboardInterrupt from None
            raise
        self.tune = int(made["posterior"].attrs["tuning_steps"])
        self._keep(made, made["posterior"].sizes["chain"], self.tune + groups.count_draws(made))
        if self.done != [self.tune + draws] * self._settings.chains:
            raise KeyboardInterrupt  # PyMC swallows it, and returns what there is.
        yield

    def collect(self, length: int) -> groups.Groups:
        return dict(self._groups)

    def close(self) -> None:
        """Nothing outlives a call of ``pm.sample``."""

    def _arguments(self, recording: Recording) -> dict[str, Any]:
        settings, model = self._settings, self._settings.model
        steps = [
            copy_step(step, model)
            if all(is_pymcs(type(leaf)) for leaf in flatten_steps(step))
            else step
            for step in self._assignment.provided
        ]
        for step in steps:
            reset_step(step, settings.target_accept)
        ours = {
            "model": model,
            "chains": settings.chains,
            "step": steps or None,
            "var_names": settings.stored,
            # A new seed, so that the run does not repeat the draws that chose its length.
            "random_seed": settings.seed_chains()[1][0],
            "idata_kwargs": settings.idata_kwargs or None,
            "compute_convergence_checks": False,
            "progressbar": False,
            "quiet": True,
        }
        if pm.NUTS in self._assignment.selected or "nuts" in settings.step_kwargs:
            ours["nuts"] = settings.nuts
        if settings.past is not None:
            past = settings.past
            last = {rv.name: rows_of(model, past, rv.name).values[:, -1] for rv in model.free_RVs}
            ours["initvals"] = [
                {rv.name: last[rv.name][chain].astype(rv.dtype) for rv in model.free_RVs}
                for chain in range(settings.chains)
            ]
        arguments = settings.options | settings.step_kwargs | ours
        if arguments["nuts_sampler"] == "pymc":
            arguments["trace"] = recording.backend(settings, arguments["initvals"])
        return arguments

    def _rescue(self, recording: Recording) -> None:
        if recording.traces:
            self.tune = max(self.tune, recording.tune)
            kept, length = groups.usable_traces([*recording.traces.values()], self.tune)
            made = groups.label_traces(kept, self.tune, length, **self._settings.idata_kwargs)
            self._keep(made, len(kept), length)

    def _keep(self, made: groups.Groups, chains: int, length: int) -> None:
        """A run that was cut short is the result if it is the only one, or better in all."""
        alone = not self._groups and self._settings.past is None
        if alone or (chains == self._settings.chains and length > self.done[0]):
            self._groups, self.done = made, [length] * chains
        else:
            self.unfinished = {name: made[name] for name in groups.DRAWN if name in made}
