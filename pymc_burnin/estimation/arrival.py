"""When each series enters its stationary noise, and the recipe restarted from there.

The second half of the draws shows the noise. A series has a transient if its opening window, of
any length, lies outside that noise: in the average of the chains, or in one chain.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.windows import WINDOW_GROWTH, Windows
from pymc_burnin.theory import burn_in

# Chance that a stationary trace is given any burn-in, over all its series and windows.
FALSE_ALARM = 0.05
# A false alarm costs about a window of draws, so windows longer than this share of the run get
# less of that chance, in proportion to their length.
CHEAP_WINDOW_SHARE = 0.01
# Cutting pays while the chains' average is displaced by more than this many sds. One chain must be
# displaced sqrt(chains) times as far to move the average so much.
WORTH_CUTTING = np.sqrt(2)
# Skewed and sparse series are noisier where they are high. Steps up to this many times the usual
# variance are taken as chance; larger ones widen the noise to match.
ROUGHNESS_ALLOWANCE = 2.0
# A displaced window must beat every later one by more than rounding.
RECORD_MARGIN = 1.01
# The first third of a displaced window must carry this share of its mean: an excursion that
# begins later is part of the posterior, and cutting it would hide it.
ANCHOR_SHARE = 0.5
# A window of L draws is the most sensitive one for a transient that decays in about L draws, and
# does not win against the next window for one that takes this many times as long.
MAX_DECAY_WINDOWS = 4.0
# A transient counts as slow when it decays this many times more slowly than the noise.
SLOW_TRANSIENT = 3.0
# A displacement below this many sds of its noise adds less error than cutting it would.
NEGLIGIBLE = 0.5


@dataclass(frozen=True)
class Arrival:
    """Per series; all zero, with chain -1, where the start cannot be told from stationarity."""

    n0: Array
    entry: Array  # m, the draw from which the recipe is restarted
    displacement: Array  # K at that draw, in sds of the chain average
    time: Array  # relaxation time with which K was taken to decay
    chain: Array  # the last chain to arrive, or -1 if it was their average

    @classmethod
    def at_once(cls, count: int) -> "Arrival":
        zeros = np.zeros(count, dtype=int)
        return cls(zeros, zeros.copy(), np.zeros(count), np.zeros(count), zeros - 1)

    def tempered(self, among: Array) -> "Arrival":
        """Hold each recipe to the median of those of the latest series `among` these.

        A recipe's length is a noisy forecast, and the largest of many would follow the noise.
        """
        late = among & (2 * self.entry > self.entry[among].max())
        if not late.any():
            return self
        usual = np.quantile((self.n0 - self.entry)[late], 0.5, method="higher")
        return replace(self, n0=np.minimum(self.n0, self.entry + usual))


def find_arrival(
    series: Array, rivals: int, tolerance: float = 0.0, *, mode: bool = False
) -> Arrival:
    """Return each series' own burn-in. Entries are sought in the first half of the draws.

    `rivals` series are being tested in all. Displacements under `tolerance` are ignored.
    A slow `mode` decays at its own rate; whatever else shows in it belongs to other series.
    """
    windows = Windows(series)
    usual_step = windows.usual_step()
    unit, limit, own_time, span = _limits(windows, usual_step, rivals)
    limit = np.maximum(limit, tolerance)
    whole = windows.opening(windows.lengths)
    early = np.concatenate([whole[:1], whole[:-1]])
    outside = (np.abs(whole) > limit) & (early * np.sign(whole) >= ANCHOR_SHARE * np.abs(whole))

    # For each series, the window and lane that stay outside the longest.
    entry, rung, lane = np.zeros((3, len(series)), dtype=int)
    for index in np.flatnonzero(outside.any(axis=(1, 2))):
        length, (rows, lanes) = int(windows.lengths[index]), np.nonzero(outside[index])
        size = np.abs(whole[index, rows, lanes])
        # The limits suit normal noise. What a sparse or skewed series repeats later is noise too.
        real = size > RECORD_MARGIN * windows.extreme(rows, lanes, length)
        if length > 1:
            roughness = windows.opening_step(rows, lanes, length) / usual_step[rows]
            real &= (size / limit[index, rows, lanes]) ** 2 * ROUGHNESS_ALLOWANCE > roughness
        rows, lanes = rows[real], lanes[real]
        ends = windows.first_within(rows, lanes, length, limit[index, rows, lanes])
        order = np.argsort(ends, kind="stable")
        order = order[ends[order] > entry[rows[order]]]
        # With repeated rows the last assignment stands, and that is the latest entry.
        entry[rows[order]], rung[rows[order]], lane[rows[order]] = ends[order], index, lanes[order]

    found = Arrival.at_once(len(series))
    found.entry[:] = entry
    for index in np.unique(rung[entry > 0]):
        rows = np.flatnonzero((rung == index) & (entry > 0))
        at = (index, rows, lane[rows])
        length = int(windows.lengths[index])
        longest = length * (1 if mode else MAX_DECAY_WINDOWS)
        _restart(
            found,
            windows,
            rows,
            lane[rows],
            length,
            longest,
            limit[at],
            unit[at],
            own_time[rows],
            span[index, rows],
        )
    return found


def restarted_recipe(entry: Array | int, displacement: Array | float, time: Array | float) -> Array:
    """Return n0 for a `displacement` at draw `entry` that decays in `time` draws."""
    return np.asarray(entry + burn_in(np.exp(-1 / time), np.log(displacement)))


def _limits(windows: Windows, usual_step: Array, rivals: int) -> tuple[Array, ...]:
    """Return the unit of displacement and its limit, by length, series and lane.

    Also each series' own relaxation time, and for each length the number of draws that are worth
    one independent window.
    """
    chains, lengths = windows.chains, windows.lengths[:, None]
    chain, pooled, seen = windows.noise()
    density = (lengths * chain).max(axis=0)
    lag_one = np.minimum(np.abs(1 - usual_step / (2 * chain[0])), 1 - 1 / windows.draws)
    own_time = np.maximum((density / chain[0] + 1) / 2, 1 / (1 - lag_one))

    # Windows are correlated over the relaxation time, so fewer of them are independent.
    freedom = chains * np.minimum(seen, 2 * windows.reference * chain / density)
    cost = np.maximum(1, lengths / (CHEAP_WINDOW_SHARE * windows.draws))
    tests = rivals * lengths.size * cost * (2 if chains > 1 else 1)
    unit, limit = np.empty((2, *chain.shape, windows.sums.shape[1]))
    unit[..., :-1] = np.sqrt(chain * chains)[..., None]
    limit[..., :-1] = (np.sqrt(chain) * _threshold(tests * chains, freedom))[..., None]
    unit[..., -1] = np.sqrt(pooled)
    limit[..., -1] = unit[..., -1] * _threshold(tests, freedom)
    return unit, np.maximum(limit, WORTH_CUTTING * unit), own_time, density / chain


def _threshold(tests: Array, freedom: Array) -> Array:
    """Approximate Student's quantile that holds `tests` two-sided tests to the false alarm rate."""
    normal, freedom = ndtri(FALSE_ALARM / (2 * tests)), np.maximum(freedom, 2)
    quantile: Array = np.sqrt(freedom * np.expm1(normal**2 / (freedom - 0.5)))
    return quantile


def _restart(
    found: Arrival,
    windows: Windows,
    rows: Array,
    lanes: Array,
    length: int,
    longest: float,
    limit: Array,
    unit: Array,
    own_time: Array,
    span: Array,
) -> None:
    """Apply the recipe from each entry, to the displacement that remains there."""
    entry = found.entry[rows]
    # A transient can outlast the stationary rate; its last fall by a factor of e shows by how much.
    falling = windows.first_within(rows, lanes, length, np.e * limit)
    fall = np.where(falling > 0, np.minimum(entry - falling, longest), length)
    time = np.maximum(own_time, fall)
    # One that decays more slowly than the noise adds up over more draws, so less of it may stay.
    slower = np.where(falling > 0, np.maximum(time / np.maximum(own_time, span / 2), 1), 1)
    unit = unit / np.sqrt(slower)
    remaining = windows.sliding(rows, lanes, length, entry.max() + 1)[np.arange(rows.size), entry]
    displacement = np.maximum(np.abs(remaining) / unit, 1)
    recipe = restarted_recipe(entry, displacement, time)
    # The recipe forecasts the decay. Where the draws show it over sooner, they decide; a slow
    # transient sinks into this window's noise long before it ends, and needs the next one.
    gone = windows.first_within(rows, lanes, length, NEGLIGIBLE * unit, entry)
    if (slow := slower > SLOW_TRANSIENT).any():
        longer = min(WINDOW_GROWTH * length, windows.reference)
        gone[slow] = windows.first_within(rows, lanes, longer, NEGLIGIBLE * unit, entry)[slow]
    gone[gone == windows.draws // 2] = windows.draws
    found.n0[rows], found.displacement[rows] = np.minimum(recipe, gone), displacement
    found.time[rows] = time
    found.chain[rows] = np.where(lanes == windows.sums.shape[1] - 1, -1, lanes)
