"""Plots on arviz-plots' PlotCollection. They draw the numbers of `report.curves`."""

from pymc_burnin.plots.burnin import plot_burnin
from pymc_burnin.plots.convergence import plot_convergence
from pymc_burnin.plots.error_bound import plot_error_bound
from pymc_burnin.plots.spectrum import plot_spectrum

__all__ = ["plot_burnin", "plot_convergence", "plot_error_bound", "plot_spectrum"]
