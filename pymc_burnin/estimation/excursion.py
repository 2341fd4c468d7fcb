"""A mode that was entered only once: the trace shows that it exists, and not what it weighs."""

import numpy as np

from pymc_burnin.estimation.arrival import ROUGHNESS_ALLOWANCE
from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.windows import WINDOW_GROWTH

# A visit this many sds away from every other stretch of its length is not a tail of their law.
MIN_SEPARATION = 10.0
# It must also be another region: this many sds from the other draws themselves.
MIN_DRAW_SEPARATION = 2.5
# A shorter visit is a rare event, which widens the bound. One that is still going on when the run
# ends may last for ever, so it counts much sooner.
MIN_VISIT_SHARE = 0.05
MIN_OPEN_VISIT_SHARE = 0.01
MIN_VISIT_DRAWS = 10
# A level that the other draws also reach is another mode only if held this many times longer.
MIN_STAY_RATIO = 5
# Stretches of other draws that are needed to judge the noise.
MIN_STRETCHES = 6


def lone_visit(series: Array) -> tuple[int, int, int] | None:
    """Return the chain, start and end of the only stay far from the rest, if there is one."""
    chains, draws = series.shape
    centred = series - np.median(series[:, :: max(1, draws // 1024)])
    sums = np.zeros((chains, draws + 1))
    np.cumsum(centred, axis=1, out=sums[:, 1:])
    shortest = max(MIN_VISIT_DRAWS, int(MIN_OPEN_VISIT_SHARE * draws))
    chain, level = _strongest_window(sums, shortest)
    # The visit is the stretch that gains most over half that level.
    gain = np.sign(level) * (sums[chain] - np.arange(draws + 1) * level / 2)
    end = int((gain - np.minimum.accumulate(gain)).argmax())
    start = int(gain[: end + 1].argmin())
    still_there = end > draws - shortest // 2
    if end - start < (shortest if still_there else max(shortest, MIN_VISIT_SHARE * draws)):
        return None

    elsewhere = np.ones(series.shape, dtype=bool)
    elsewhere[chain, start:end] = False
    others = centred[elsewhere]
    length = min(end - start, others.size // MIN_STRETCHES)
    if length < MIN_VISIT_DRAWS:
        return None
    stretches = others[: others.size // length * length].reshape(-1, length).mean(axis=1)
    visit = centred[chain, start:end]
    there = np.r_[False, others * np.sign(level) >= abs(visit.mean()), False]
    if len(visit) < MIN_STAY_RATIO * np.diff(np.flatnonzero(np.diff(there)))[::2].max(initial=0):
        return None
    usual, rough = np.mean(np.diff(others) ** 2), np.mean(np.diff(visit) ** 2)
    widening = max(1, rough / (ROUGHNESS_ALLOWANCE * usual)) if usual > 0 else 1
    separation = max(
        MIN_SEPARATION * stretches.std(ddof=1) * np.sqrt(widening),
        MIN_DRAW_SEPARATION * others.std(),
    )
    return (chain, start, end) if abs(visit.mean() - stretches.mean()) > separation else None


def _strongest_window(sums: Array, length: int) -> tuple[int, float]:
    """Return the chain and mean of the window, of any length, that stands out the most."""
    best = (-1.0, 0, 0.0)
    while length < sums.shape[1]:
        ends = sums[:, :: -max(1, length // WINDOW_GROWTH)]
        span = max(1, length // WINDOW_GROWTH) * WINDOW_GROWTH
        totals = ends[:, :-WINDOW_GROWTH] - ends[:, WINDOW_GROWTH:]
        chain, place = np.unravel_index(np.abs(totals).argmax(), totals.shape)
        total = float(totals[chain, place])
        best = max(best, (total**2 / span, int(chain), total / span))
        length *= WINDOW_GROWTH
    return best[1:]
