"""Rudolf's error bounds and burn-in recipes: known constants in, proven numbers out.

Every error is that of ``draws[n0 : n0 + n].mean()``, where ``draws[0]`` follows the start
distribution nu. The formulas broadcast over arrays, and return Python numbers for scalars.
"""

from pymc_burnin.theory.bounds import (
    mse_bound_l2,
    mse_bound_lp,
    pooled_mse,
    squared_bias_bound,
    start_term_l2,
    start_term_lp,
)
from pymc_burnin.theory.finite.chain import FiniteChain
from pymc_burnin.theory.gaussian import ar1_burn_in, ar1_log_chi, ar1_log_density_norm, ar1_mse
from pymc_burnin.theory.intervals import chebyshev_half_width, median_half_width
from pymc_burnin.theory.planning import least_draws, plan_l2, plan_lp, split_l2, split_lp
from pymc_burnin.theory.recipes import burn_in, burn_in_l2, burn_in_lp, burn_in_mse_bound
from pymc_burnin.theory.stationary import stationary_mse
from pymc_burnin.theory.toy import rosenthal_toy

__all__ = [
    "FiniteChain",
    "ar1_burn_in",
    "ar1_log_chi",
    "ar1_log_density_norm",
    "ar1_mse",
    "burn_in",
    "burn_in_l2",
    "burn_in_lp",
    "burn_in_mse_bound",
    "chebyshev_half_width",
    "least_draws",
    "median_half_width",
    "mse_bound_l2",
    "mse_bound_lp",
    "plan_l2",
    "plan_lp",
    "pooled_mse",
    "rosenthal_toy",
    "split_l2",
    "split_lp",
    "squared_bias_bound",
    "start_term_l2",
    "start_term_lp",
    "stationary_mse",
]
