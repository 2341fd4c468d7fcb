"""When a run should start again with another warm-up, and with which."""

import math
from dataclasses import replace

import numpy as np

from pymc_burnin.adapters.sampler import ACCEPTANCE
from pymc_burnin.report.headline import failures
from pymc_burnin.report.planning import bias_share
from pymc_burnin.report.problems import Status
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.checks import Check
from pymc_burnin.sampling.groups import Groups, statistic
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.stopping import in_separate_modes

# Each value about halves the step size of the one before.
TARGET_ACCEPTS = (0.95, 0.99, 0.999)
# The bias of divergences is a model of what no draw shows, and a run would stop just where that
# model says too little. So it must leave this factor to spare, while there are smaller steps.
BIAS_MARGIN = 3
# A new warm-up is tried only if the target still needs this many times what it would throw away.
LEAST_GAIN = 2
# A longer warm-up is twice the last, and at least PyMC's default.
LEAST_TUNE = 1000

# Signs of poor tuning, each far outside what tuning aims for: a chain's acceptance under NUTS
# (0.8) and under Metropolis (0.2 to 0.5), and the share of trees that were cut short (none).
LEAST_NUTS_ACCEPTANCE = 0.5
METROPOLIS_ACCEPTANCE = (0.03, 0.95)
MOST_SATURATED = 0.2
# The problems that a chain which hardly moves can cause.
STUCK = (Status.FROZEN, Status.NOT_SETTLED, Status.CHAINS_DISAGREE)


def smaller_steps(
    check: Check, settings: Settings, tune: int, hopeless: bool, target: Target
) -> tuple[Settings, str] | None:
    """Raise ``target_accept``, if divergences or stalls stand between the run and its target."""
    found, rates = check.found, statistic(check.kept, *ACCEPTANCE)
    if found is None or not failures(found) or rates is None:
        return None
    doubtful = BIAS_MARGIN * bias_share(found, target) > 1
    gross = any(problem.status is Status.DIVERGENCES for problem in found.problems)
    now = max(settings.nuts.get("target_accept", 0), np.nanmean(rates))
    accept = next((value for value in TARGET_ACCEPTS if value > now), None)
    if accept is None or not (doubtful or gross or hopeless):
        return None
    settings = replace(settings, target_accept=accept).with_options(tune=max(tune, LEAST_TUNE))
    reason = f"they had {failures(found)}, so the sampler was tuned again"
    return settings, f"{reason} with target_accept={accept}"


def longer_warmup(
    check: Check, settings: Settings, tune: int, hopeless: bool
) -> tuple[Settings, str] | None:
    """Tune for longer, if the tuning looks poor or the run would otherwise be given up."""
    found, tune = check.found, max(2 * tune, LEAST_TUNE)
    if found is None or (check.needed or math.inf) <= LEAST_GAIN * (check.draws + tune):
        return None
    reason = _poor_tuning(check.kept, settings)
    if reason is None and hopeless and found.status in STUCK:
        apart = found.status is Status.CHAINS_DISAGREE and in_separate_modes(found)
        reason = None if apart else f"the status stayed '{found.status}'"
    if reason is None:
        return None
    reason += f", so the sampler was tuned again with tune={tune}"
    return settings.with_options(tune=tune), reason


def _poor_tuning(groups: Groups, settings: Settings) -> str | None:
    saturated = statistic(groups, "reached_max_treedepth", "maxdepth_reached")
    # The small steps that a high target_accept asks for fill the trees however good the tuning.
    aims_high = settings.nuts.get("target_accept", 0) > TARGET_ACCEPTS[0]
    share = 0 if saturated is None or aims_high else saturated.mean(axis=1).max()
    if share > MOST_SATURATED:
        return f"{share:.0%} of a chain's trees reached the greatest depth"
    limits = {ACCEPTANCE: (LEAST_NUTS_ACCEPTANCE, 1), ("accepted",): METROPOLIS_ACCEPTANCE}
    for names, (least, most) in limits.items():
        if (accepted := statistic(groups, *names)) is not None:
            for rate in accepted.mean(axis=1).ravel():
                if rate < least or rate > most:
                    return f"a chain accepted {rate:.0%} of its proposals"
    return None
