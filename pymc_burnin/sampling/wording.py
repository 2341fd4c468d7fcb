"""Why a run ended, in words."""

import math

from pymc_burnin.report.problems import sentences
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.run import Check, Stop
from pymc_burnin.sampling.stopping import total_needed

REASONS = {
    Stop.TARGET: "met the target",
    Stop.PROBLEM: "gave up, as more draws are unlikely to help,",
    Stop.MAX_DRAWS: "reached max_draws",
    Stop.MAX_TIME: "reached max_time",
    Stop.INTERRUPT: "was interrupted",
}


def explain_stop(check: Check, stop: Stop, target: Target) -> str:
    """Say what ended the run, how far it got, and what stands in the way."""
    found = check.found
    if found is None:
        return (
            f"Sampling {REASONS[stop]} while tuning, so there are no posterior draws. "
            "The tuning draws are in warmup_posterior."
        )
    parts = [f"Sampling {REASONS[stop]} at {check.draws:,} draws a chain."]
    ratio = found.shortfall(target)
    if 1 < ratio < math.inf:
        parts.append(f"The largest error bound is {ratio:.3g} times the target.")
        if needed := total_needed(found, target):
            parts.append(f"About {needed:,} draws a chain would meet it.")
    return " ".join([*parts, *sentences(found.problems)])
