"""Choose the sampler as ``pm.sample`` would."""

from pymc_burnin.sampling.chains import Chains
from pymc_burnin.sampling.fresh_runs import FreshRuns
from pymc_burnin.sampling.internals import Assignment
from pymc_burnin.sampling.nutpie_chains import NutpieChains
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.step_chains import StepChains


def start_chains(settings: Settings, draws: int) -> Chains:
    """Compile the sampler and place the chains at their starts; ``draws`` is the first length."""
    sampler = settings.options["nuts_sampler"]
    if sampler not in (None, "pymc", "nutpie"):
        return FreshRuns(settings)
    assignment = Assignment(settings.model, settings.options["step"])
    if sampler == "nutpie" and (assignment.provided or not assignment.only_nuts):
        raise ValueError(
            'nuts_sampler="nutpie" takes no step= and needs every variable to be differentiable.'
        )
    if sampler == "nutpie" or (sampler is None and assignment.prefers_nutpie(settings.options)):
        return NutpieChains(settings, draws)
    if assignment.has_population:
        return FreshRuns(settings)
    return StepChains(settings, assignment, draws)
