"""Regions that the chains do not move between: the trace shows them, and not what they weigh."""

import numpy as np
from scipy import fft
from scipy.special import fdtrc

from pymc_burnin.estimation.checks.frozen import MIN_HOLD_SHARE
from pymc_burnin.estimation.checks.mixing import few_relaxations
from pymc_burnin.estimation.checks.run import ADVICE_FACTOR, Run
from pymc_burnin.estimation.columns import EPSILON
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.functions.screen import LEADING
from pymc_burnin.estimation.functions.survey import batch_length
from pymc_burnin.estimation.risks import FALSE_REFUSAL, record_factor

# Normal draws go this many sds out once in 16,000, so a stay there is no part of their tail.
MIN_SEPARATION = 4.0


def lone_visit(run: Run) -> Finding | None:
    """Look for the only stay of any chain in a region that the others never come near."""
    for column in run.suspects:
        batches = run.scalars.batches[column].astype(float)
        # The draws have variance 1, and what the batches do not hold of it lies within them.
        within = max(1 - np.vdot(batches, batches) / batches.size, 0)
        if np.ptp(batches) <= MIN_SEPARATION * np.sqrt(within):
            continue
        batches -= np.median(batches)
        chain, peak = np.unravel_index(np.abs(batches).argmax(), batches.shape)
        there = 2 * batches * batches[chain, peak] > batches[chain, peak] ** 2
        visit, count = np.flatnonzero(there[chain]), batches.shape[1]
        if visit.size in (0, count) or there.sum() != np.ptp(visit) + 1 or there.sum() > visit.size:
            continue
        # A short visit is a rare event, which widens the bound. One still going on may never end.
        if visit.size <= (1 if there[chain, -1] else MIN_HOLD_SHARE * count):
            continue
        level, others = abs(np.median(batches[there])), batches[~there]
        record = np.abs(others).max() * record_factor(run.tested, others.size, FALSE_REFUSAL)
        if level > max(record, MIN_SEPARATION * np.sqrt(within + others.var())):
            start, end = run.cut.draw + (visit[[0, -1]] + [0, 1]) * batch_length(run.kept)
            span = {"start": start, "end": end}
            return Finding(Evidence.ONE_VISIT, column, int(chain), ADVICE_FACTOR * run.draws, span)
    return None


def offsets(run: Run) -> Finding | None:
    """In a run too short to bound, look for chains whose means differ beyond their wandering."""
    if run.chains == 1 or not few_relaxations(run):
        return None
    between = run.scalars.batches[run.suspects].mean(axis=2, dtype=float).var(axis=1)
    hidden = np.greater_equal(run.suspects, len(run.scalars.sd) - run.record.hidden)
    for column in np.array(run.suspects)[np.lexsort([-between, hidden])].tolist():
        batches = run.scalars.batches[column].astype(float)
        low = fft.dct(batches, norm="ortho")
        wander = low[:, 1 : LEADING + 1]
        ratio = low[:, 0].var(ddof=1) / (np.mean(wander**2) + EPSILON)
        if fdtrc(run.chains - 1, wander.size, ratio) < FALSE_REFUSAL / run.tested:
            means = batches.mean(axis=1)
            apart = {"apart": np.ptp(means) / np.sqrt(max(1 - means.var(), EPSILON))}
            chain = int(np.abs(means - np.median(means)).argmax())
            return Finding(Evidence.OFFSET, column, chain, None, apart)
    return None
