"""When a run should start again with another warm-up, and with which."""

from dataclasses import replace

import numpy as np

from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import Status
from pymc_burnin.sampling.groups import Groups, statistic
from pymc_burnin.sampling.settings import Settings
from pymc_burnin.sampling.stopping import in_separate_modes

# The mean acceptance of NUTS, as PyMC and nutpie name it.
ACCEPTANCE = ("acceptance_rate", "mean_tree_accept")
# Each value about halves the step size of the one before.
TARGET_ACCEPTS = (0.95, 0.99, 0.999)
# A new warm-up is twice as long as the last, and at least PyMC's default. If two do not help, the
# fault is the model's.
LEAST_TUNE = 1000
LONGER_WARMUPS = 2

# Signs of poor tuning, each far outside what tuning aims for: a chain's acceptance under NUTS
# (0.8) and under Metropolis (0.2 to 0.5), and the share of trees that were cut short (none).
LEAST_NUTS_ACCEPTANCE = 0.5
METROPOLIS_ACCEPTANCE = (0.03, 0.95)
MOST_SATURATED = 0.2
# The problems that a chain which hardly moves can cause.
STUCK = (Status.FROZEN, Status.NOT_SETTLED, Status.CHAINS_DISAGREE)


class Mender:
    """Proposes new settings, each with its reason, until its remedies are used up."""

    def __init__(self) -> None:
        self._warmups = 0

    def smaller_steps(
        self, settings: Settings, groups: Groups, tune: int
    ) -> tuple[Settings, str] | None:
        """Raise ``target_accept``, if any draws diverged."""
        diverged, rates = statistic(groups, "diverging"), statistic(groups, *ACCEPTANCE)
        if diverged is None or rates is None or not diverged.any():
            return None
        now = max(settings.nuts.get("target_accept", 0), np.nanmean(rates))
        accept = next((value for value in TARGET_ACCEPTS if value > now), None)
        if accept is None:
            return None
        settings = replace(settings, target_accept=accept).with_options(tune=max(tune, LEAST_TUNE))
        count = np.count_nonzero(diverged.any(axis=2))
        return (
            settings,
            f"{count:,} draws diverged, so the sampler was tuned again with target_accept={accept}",
        )

    def longer_warmup(
        self, settings: Settings, groups: Groups, tune: int, hopeless: Diagnosis | None
    ) -> tuple[Settings, str] | None:
        """Tune for longer, if the tuning looks poor or the run would otherwise be given up."""
        reason = _poor_tuning(groups)
        if reason is None and hopeless is not None and hopeless.status in STUCK:
            apart = hopeless.status is Status.CHAINS_DISAGREE and in_separate_modes(hopeless)
            reason = None if apart else f"the status stayed '{hopeless.status}'"
        if reason is None or self._warmups == LONGER_WARMUPS:
            return None
        self._warmups += 1
        tune = max(2 * tune, LEAST_TUNE)
        return settings.with_options(
            tune=tune
        ), f"{reason}, so the sampler was tuned again with tune={tune}"


def _poor_tuning(groups: Groups) -> str | None:
    saturated = statistic(groups, "reached_max_treedepth", "maxdepth_reached")
    if saturated is not None and (share := saturated.mean(axis=1).max()) > MOST_SATURATED:
        return f"{share:.0%} of a chain's trees reached the greatest depth"
    limits = {ACCEPTANCE: (LEAST_NUTS_ACCEPTANCE, 1), ("accepted",): METROPOLIS_ACCEPTANCE}
    for names, (least, most) in limits.items():
        if (accepted := statistic(groups, *names)) is not None:
            for rate in accepted.mean(axis=1).ravel():
                if rate < least or rate > most:
                    return f"a chain accepted {rate:.0%} of its proposals"
    return None
