"""Burn-in and error bounds for PyMC and ArviZ, from the spectral gap of the trace."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pymc_burnin import theory as theory
    from pymc_burnin.adapters.finite_chain import FiniteChain as FiniteChain
    from pymc_burnin.plots import plot_burnin as plot_burnin
    from pymc_burnin.plots import plot_convergence as plot_convergence
    from pymc_burnin.plots import plot_error_bound as plot_error_bound
    from pymc_burnin.plots import plot_spectrum as plot_spectrum
    from pymc_burnin.report.diagnose import diagnose as diagnose
    from pymc_burnin.report.diagnose import draws_needed as draws_needed
    from pymc_burnin.report.diagnose import recommend_burnin as recommend_burnin
    from pymc_burnin.report.diagnosis import Diagnosis as Diagnosis
    from pymc_burnin.report.estimates import Estimate as Estimate
    from pymc_burnin.report.estimates import estimate_mean as estimate_mean
    from pymc_burnin.report.estimates import estimate_quantile as estimate_quantile
    from pymc_burnin.report.estimates import estimate_sd as estimate_sd
    from pymc_burnin.report.problems import BurninWarning as BurninWarning
    from pymc_burnin.report.problems import NoAnswerError as NoAnswerError
    from pymc_burnin.report.problems import Problem as Problem
    from pymc_burnin.report.problems import Status as Status
    from pymc_burnin.report.summary import summary as summary
    from pymc_burnin.report.trim import trim as trim
    from pymc_burnin.sampling.driver import sample as sample
    from pymc_burnin.sampling.monitor import BurninMonitor as BurninMonitor
    from pymc_burnin.sampling.planning import Plan as Plan
    from pymc_burnin.sampling.planning import plan as plan

__version__ = "0.3.4"

# Names load on first use, so that importing the package costs neither PyMC nor a plotting library.
_EXPORTS = {
    "adapters.finite_chain": ["FiniteChain"],
    "plots": ["plot_burnin", "plot_convergence", "plot_error_bound", "plot_spectrum"],
    "report.diagnose": ["diagnose", "draws_needed", "recommend_burnin"],
    "report.diagnosis": ["Diagnosis"],
    "report.estimates": ["Estimate", "estimate_mean", "estimate_quantile", "estimate_sd"],
    "report.problems": ["BurninWarning", "NoAnswerError", "Problem", "Status"],
    "report.summary": ["summary"],
    "report.trim": ["trim"],
    "sampling.driver": ["sample"],
    "sampling.monitor": ["BurninMonitor"],
    "sampling.planning": ["Plan", "plan"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted([*_HOMES, "theory"])


def __getattr__(name: str) -> Any:
    if name == "theory":
        return import_module(f"{__name__}.theory")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
