"""Inside the model: watch a run, plan one, or sample until the error is small enough."""

from pymc_burnin.sampling.driver import sample
from pymc_burnin.sampling.monitor import BurninMonitor
from pymc_burnin.sampling.planning import Plan, plan

__all__ = ["BurninMonitor", "Plan", "plan", "sample"]
