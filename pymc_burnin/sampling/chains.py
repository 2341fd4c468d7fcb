"""What a run asks of a sampler, and which of the three kinds answers."""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from importlib.util import find_spec
from typing import Protocol

from packaging.specifiers import SpecifierSet

from pymc_burnin.sampling import internals
from pymc_burnin.sampling.fresh_runs import FreshRuns
from pymc_burnin.sampling.groups import Groups
from pymc_burnin.sampling.nutpie_chains import NutpieChains
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.step_chains import StepChains
from pymc_burnin.sampling.steps import Assignment


class Chains(Protocol):
    """A set of chains that can be made longer."""

    continues: bool
    """Whether `advance` continues the chains, as opposed to replacing them."""
    tune: int
    unfinished: Groups
    """Draws that a failure left in a shape that fits no trace."""

    @property
    def done(self) -> list[int]:
        """Iterations made by each chain, tuning included."""

    @property
    def close(self) -> Callable[[], None]:
        """Releases processes and threads."""

    def advance(self, draws: int) -> Iterator[None]:
        """Bring every chain to ``draws`` draws after tuning, yielding as the work goes on."""

    def collect(self, length: int) -> Groups:
        """Label the first ``length`` iterations; the tuning too, if there is nothing else."""


def start_chains(settings: Settings, draws: int) -> Chains:
    """Compile the sampler that ``pm.sample`` would choose; ``draws`` is the first length."""
    options, assignment = settings.options, Assignment(settings)
    sampler = options["nuts_sampler"]
    if sampler == "nutpie" and not assignment.default_nuts:
        raise ValueError(
            'nuts_sampler="nutpie" takes no step= and needs every variable to be differentiable.'
        )
    if sampler is None:
        suits_nutpie = (
            assignment.default_nuts
            and options["init"] == "auto"
            and options["callback"] is None
            and isinstance(options["initvals"], dict | None)
            and internals.linker_name(options) in ("NumbaLinker", "JAXLinker")
        )
        sampler = "nutpie" if suits_nutpie and has_nutpie() else "pymc"
    if sampler == "nutpie" and has_nutpie():
        return NutpieChains(settings, draws)
    # Another's step may keep state anywhere. In a process of its own, nothing disturbs that.
    if sampler == "pymc" and assignment.open_ended and (assignment.all_pymcs or settings.cores > 1):
        return StepChains(settings, assignment, draws)
    return FreshRuns(settings.with_options(nuts_sampler=sampler), assignment)


def has_nutpie() -> bool:
    tried = SpecifierSet(internals.NUTPIE_VERSIONS)
    return find_spec("nutpie") is not None and version("nutpie") in tried
