"""When a run should start again with another warm-up, and with which."""

import math
from dataclasses import replace

import numpy as np

from pymc_burnin.adapters.sampler import ACCEPTANCE
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.headline import failures
from pymc_burnin.report.planning import bias_share
from pymc_burnin.report.problems import Status
from pymc_burnin.report.targets import Target
from pymc_burnin.sampling.checks import Check
from pymc_burnin.sampling.groups import Groups, statistic
from pymc_burnin.sampling.searching import move_to_main_mode
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.stopping import in_separate_modes

# If two longer warm-ups, or two moves to a heavier mode, do not help, the fault is the model's.
MOST_TRIES = 2
# Each value about halves the step size of the one before.
TARGET_ACCEPTS = (0.95, 0.99, 0.999)
# The bias of divergences is a model of what no draw shows, and a run would stop just where that
# model says too little. So it must leave this factor to spare, while there are smaller steps.
BIAS_MARGIN = 3
# At the usual step size the first stalls are the edge of a neck that the chains have yet to enter.
STALL_MARGIN = 12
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


Mended = tuple[Settings, str]  # how to start again, and why


class Mender:
    """Chooses among the remedies, and counts how often each has been tried."""

    def __init__(self, target: Target, *, retune: bool) -> None:
        self._target, self._retune = target, retune
        self._moves = self._warmups = 0

    def mend(self, check: Check, settings: Settings, tune: int, hopeless: bool) -> Mended | None:
        found = check.found
        assert found is not None
        if found.search and found.status is Status.MISSED_MODE:
            self._moves += 1
            return move_to_main_mode(found.search, settings) if self._moves <= MOST_TRIES else None
        if not self._retune or found.missed:  # No warm-up reaches another mode.
            return None
        gross = any(problem.status is Status.DIVERGENCES for problem in found.problems)
        usual = settings.nuts.get("target_accept", 0) < TARGET_ACCEPTS[0]
        margin = STALL_MARGIN if usual and found.stalls else BIAS_MARGIN
        doubtful = margin * bias_share(found, self._target) > 1
        mended = None
        if failures(found) and (doubtful or gross or hopeless):
            mended = _smaller_steps(check, settings, tune, failures(found))
        if mended is None and self._warmups < MOST_TRIES:
            mended = _longer_warmup(check, found, settings, max(2 * tune, LEAST_TUNE), hopeless)
            self._warmups += mended is not None
        return mended


def _smaller_steps(check: Check, settings: Settings, tune: int, counted: str) -> Mended | None:
    """Raise ``target_accept``, if the sampler has one and it can still be raised."""
    if (rates := statistic(check.kept, *ACCEPTANCE)) is None:
        return None
    now = max(settings.nuts.get("target_accept", 0), np.nanmean(rates))
    if (accept := next((value for value in TARGET_ACCEPTS if value > now), None)) is None:
        return None
    settings = replace(settings, target_accept=accept).with_options(tune=max(tune, LEAST_TUNE))
    reason = f"they had {counted}, so the sampler was tuned again"
    return settings, f"{reason} with target_accept={accept}"


def _longer_warmup(
    check: Check, found: Diagnosis, settings: Settings, tune: int, hopeless: bool
) -> Mended | None:
    """Tune for this long, if the tuning looks poor or the run would otherwise be given up."""
    if (check.needed or math.inf) <= LEAST_GAIN * (check.draws + tune):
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
