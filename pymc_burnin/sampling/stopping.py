"""How far to extend a run, and when more draws are pointless."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pymc_burnin.report.diagnose import examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.headline import failures
from pymc_burnin.report.problems import Status

# A short run overstates the draws needed, since its upper limits are wide. So it grows by only
# this power of the factor that it asks for, and at most doubles.
DAMPING = 0.7
MOST_GROWTH = 2.0
# From this many relaxation times the limits are tight, and checks of a long run are the greater
# waste. It then leaps to just past the need, from no less than a fifth of the way. No leap is
# longer than that, since room for its draws is taken before they are made.
RESOLVED_RELAXATIONS = 500
LONGEST_LEAP = 5
LEAP_MARGIN = 1.1
# Every check costs time, and is another chance to stop on a lucky estimate.
LEAST_GROWTH = 1.2
# A fresh run that falls short is wasted whole, so it is planned with room to spare, and a pilot
# with no bound grows fast.
FRESH_MARGIN = 1.5
FRESH_GROWTH = 4

# How many times longer the run may grow under a problem before it is given up. A slow but healthy
# sampler can look unsettled or split for long, and a skewed variable heavy-tailed. A run that is
# only too short is never given up.
PATIENCE = {
    Status.MISSING_VALUES: 1,
    Status.DIVERGENCES: 4,
    Status.PERIODIC: 8,
    Status.FROZEN: 8,
    Status.HEAVY_TAIL: 16,
    Status.CHAINS_DISAGREE: 64,
    Status.NOT_SETTLED: 64,
}
# Chains that disagree although each mixes well alone are in separate modes, and not just slow.
SEPARATE_MODES_PATIENCE = 8
UNEXPLORED = {Status.FROZEN, Status.NOT_SETTLED, Status.CHAINS_DISAGREE, Status.TOO_SHORT}


class Seen(NamedTuple):
    """What is remembered of one check."""

    draws: int
    problems: frozenset[Status]
    needed: int | None
    """The draws a chain that it said the target needs."""
    relaxations: float
    """How many relaxation times the chains span together."""

    @property
    def sound(self) -> bool:
        """Whether the chains have explored the region that they are in."""
        return not self.problems & UNEXPLORED


def see(found: Diagnosis, needed: int | None) -> Seen:
    problems = frozenset(problem.status for problem in found.problems)
    if failures(found) and not problems and needed is None:
        problems = frozenset([Status.DIVERGENCES])  # Their bias alone is above the target.
    relaxations = found.chains * (found.draws - (found.n0 or 0)) * found.gap
    return Seen(found.draws, problems, needed, relaxations)


def next_length(checks: Sequence[Seen], *, continues: bool) -> int:
    """Return the draws a chain at which to check next."""
    draws, _, needed, relaxations = checks[-1]
    before = checks[-2].needed if len(checks) > 1 else None
    if continues and needed and before:
        # The worst of many bounds jumps by chance, so a rise counts once a second check shows it.
        needed = min(needed, before)
    if not continues:
        wanted = FRESH_MARGIN * max(needed, draws) if needed else FRESH_GROWTH * draws
    elif not needed or relaxations < RESOLVED_RELAXATIONS:
        wanted = draws * min(((needed or math.inf) / draws) ** DAMPING, MOST_GROWTH)
    elif needed <= LONGEST_LEAP * draws:
        wanted = LEAP_MARGIN * needed
    else:
        wanted = min(
            max(LEAP_MARGIN * needed / LONGEST_LEAP, MOST_GROWTH * draws), LONGEST_LEAP * draws
        )
    return math.ceil(max(wanted, LEAST_GROWTH * draws))


def is_hopeless(checks: Sequence[Seen], found: Diagnosis) -> bool:
    """Whether the leading problem of the latest diagnosis has outlasted its patience."""
    since = latest = checks[-1].draws
    status = min(checks[-1].problems, key=list(Status).index, default=Status.OK)
    for draws, problems, *_ in reversed(checks):
        if status not in problems:
            break
        since = draws
    if latest >= since * PATIENCE.get(status, math.inf):
        return True
    split = status is Status.CHAINS_DISAGREE and latest >= since * SEPARATE_MODES_PATIENCE
    return split and in_separate_modes(found)


def in_separate_modes(found: Diagnosis) -> bool:
    """Whether chains that disagree each mix well alone."""
    draws = found.whole.dataset
    alone = (examine(draws.isel(chain=[chain])) for chain in range(found.chains))
    return all(one.status not in (Status.TOO_SHORT, Status.NOT_SETTLED) for one in alone)
