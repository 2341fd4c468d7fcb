"""When each series enters its stationary noise, and the recipe restarted from there.

The second half of the draws shows the noise. A series has a transient if its opening window, of
any length, lies outside that noise: in the average of the chains, or in one chain.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from pymc_burnin.estimation.columns import Array, each, sum_of_squares
from pymc_burnin.theory import burn_in

# Chance that a stationary trace is given any burn-in, over all its series and windows.
FALSE_ALARM = 0.05
# A false alarm costs about a window of draws, so windows longer than this share of the run get
# less of that chance, in proportion to their length.
CHEAP_WINDOW_SHARE = 0.01
# Cutting pays while the chains' average is displaced by more than this many sds. One chain must be
# displaced sqrt(chains) times as far to move the average so much.
WORTH_CUTTING = np.sqrt(2)
# Each window is this many times the last, so one is always within 1.7 of a transient's length.
WINDOW_GROWTH = 3
# The second half must hold this many windows, over all chains, to show their noise.
MIN_WINDOWS = 6
# Skewed and sparse series are noisier where they are high. Steps up to this many times the usual
# variance are taken as chance; larger ones widen the noise to match.
ROUGHNESS_ALLOWANCE = 2.0
# The first third of a displaced window must carry this share of its mean: an excursion that
# begins later is part of the posterior, and cutting it would hide it.
ANCHOR_SHARE = 0.5
# A window of L draws is the most sensitive one for a transient that decays in about L draws, and
# does not win against the next window for one that takes this many times as long.
MAX_DECAY_WINDOWS = 4.0
# A displacement below this many sds of its noise adds less error than cutting it would.
NEGLIGIBLE = 0.5
# Stands for the noise of a series that is constant in the second half.
TINY_VARIANCE = 1e-12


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


@dataclass(frozen=True)
class _Noise:
    """How the means of windows of one length scatter in the second half."""

    length: int
    windows: int  # in each chain
    chain: Array
    pooled: Array


def find_arrival(series: Array, rivals: int, tolerance: Array | float = 0.0) -> Arrival:
    """Return each series' own burn-in, which is at most half of the draws.

    `rivals` series are being tested in all. Displacements under `tolerance` are ignored.
    """
    count, chains, draws = series.shape
    half = draws // 2
    centred = series - each(series[..., half:].mean(axis=(1, 2)))
    # Summing from the end keeps a far start out of the precision of later windows.
    sums = np.zeros((count, chains, draws + 1), dtype=series.dtype)
    np.cumsum(centred[..., ::-1], axis=2, out=sums[..., -2::-1])
    steps = np.diff(centred, axis=2)
    usual_step = sum_of_squares(steps[..., half:]) / steps[0, :, half:].size + TINY_VARIANCE

    ladder = _noise_ladder(sums)
    density = np.max([noise.length * noise.chain for noise in ladder], axis=0)
    lag_one = np.minimum(np.abs(1 - usual_step / (2 * ladder[0].chain)), 1 - 1 / draws)
    own_time = np.maximum((density / ladder[0].chain + 1) / 2, 1 / (1 - lag_one))
    tests = rivals * len(ladder) * (2 if chains > 1 else 1)
    found = Arrival.at_once(count)
    for noise in ladder:
        opening = steps[..., : noise.length - 1]
        roughness = np.vecdot(opening, opening) / (max(noise.length - 1, 1) * usual_step[:, None])
        # Windows are correlated over the relaxation time, so fewer of them are independent.
        freedom = noise.windows * chains * np.minimum(1, 2 * noise.length * noise.chain / density)
        views = [(sums.mean(axis=1, keepdims=True), noise.pooled, roughness.mean(1, keepdims=True))]
        if chains > 1:
            views.append((sums, noise.chain, roughness))
        for view, variance, rough in views:
            lanes_each, sd = view.shape[1], np.sqrt(variance)
            cost = max(1, noise.length / (CHEAP_WINDOW_SHARE * draws))
            unit = sd * np.sqrt(lanes_each)
            limit = sd * _threshold(tests * lanes_each * cost, freedom)
            limit = np.maximum(limit, np.maximum(WORTH_CUTTING * unit, tolerance))
            widened = limit[:, None] * np.sqrt(np.maximum(1, rough / ROUGHNESS_ALLOWANCE))
            rows, lanes = np.nonzero(_opens_outside(view, noise.length, widened))
            if rows.size:
                late = _follow(
                    view[rows, lanes], noise.length, limit[rows], unit[rows], own_time[rows]
                )
                _keep_latest(found, rows, late, lanes if lanes_each > 1 else lanes - 1)
    return found


def _noise_ladder(sums: Array) -> list[_Noise]:
    chains, draws = sums.shape[1], sums.shape[2] - 1
    reference = draws - draws // 2
    ladder: list[_Noise] = []
    length = 1
    while length == 1 or (reference // length >= 2 and reference // length * chains >= MIN_WINDOWS):
        windows = reference // length
        totals = np.diff(sums[..., draws - windows * length :: length], axis=2)
        chain = sum_of_squares(totals) / ((windows * chains - 1) * length**2) + TINY_VARIANCE
        average = totals.mean(axis=1)
        # Chains that move together scatter more, pooled, than independent ones would.
        pooled = np.maximum(chain / chains, np.vecdot(average, average) / (windows * length**2))
        own_error = 1 + 1 / windows  # the reference mean is uncertain too
        ladder.append(_Noise(length, windows, chain, pooled * own_error))
        length *= WINDOW_GROWTH
    return ladder


def _threshold(tests: float, freedom: Array) -> Array:
    """Approximate Student's quantile that holds `tests` two-sided tests to the false alarm rate."""
    normal = ndtri(FALSE_ALARM / (2 * tests))
    freedom = np.maximum(freedom, 2).astype(float)
    quantile: Array = np.sqrt(freedom * np.expm1(normal**2 / (freedom - 0.5)))
    return quantile


def _opens_outside(sums: Array, length: int, limit: Array) -> Array:
    first = max(1, length // WINDOW_GROWTH)
    whole = (sums[..., 0] - sums[..., length]) / length
    early = (sums[..., 0] - sums[..., first]) / first
    outside: Array = (np.abs(whole) > limit) & (early * np.sign(whole) >= ANCHOR_SHARE * abs(whole))
    return outside


def _follow(sums: Array, length: int, limit: Array, unit: Array, own_time: Array) -> Arrival:
    """Slide the window until it is inside the noise, then let what remains decay."""
    half = (sums.shape[1] - 1) // 2
    means = (sums[:, : half + 1] - sums[:, length : half + 1 + length]) / length
    inside = np.abs(means) <= limit[:, None]
    inside[:, -1] = True
    entry = inside.argmax(axis=1)
    # A transient can outlast the stationary rate; its last fall by a factor of e shows by how much.
    falling = (np.abs(means) <= np.e * limit[:, None]).argmax(axis=1)
    fall = np.where(falling > 0, np.minimum(entry - falling, MAX_DECAY_WINDOWS * length), length)
    time = np.maximum(own_time, fall)
    # One that decays more slowly than the noise adds up over more draws, so less of it may stay.
    slower = np.where(falling > 0, np.maximum(time / np.maximum(own_time, length / 2), 1), 1)
    unit = unit / np.sqrt(slower)
    remaining = means[np.arange(len(means)), entry] / unit
    displacement = np.maximum(np.abs(remaining), 1)
    recipe = entry + burn_in(np.exp(-1 / time), np.log(displacement))
    # The recipe forecasts the decay. Where the draws show it over sooner, they decide.
    gone = np.abs(means) <= NEGLIGIBLE * unit[:, None]
    gone &= np.arange(half + 1) >= entry[:, None]
    gone[:, -1] = True
    n0 = np.minimum(recipe, gone.argmax(axis=1))
    return Arrival(n0, entry, displacement, time, np.empty(0))


def _keep_latest(found: Arrival, rows: Array, late: Arrival, chain: Array) -> None:
    """Record, for each series, the window and chain that stayed outside the longest."""
    order = np.lexsort((late.n0, late.entry))
    order = order[late.entry[order] > found.entry[rows[order]]]
    # With repeated rows the last assignment stands, and that is the latest entry.
    found.n0[rows[order]] = late.n0[order]
    found.entry[rows[order]] = late.entry[order]
    found.displacement[rows[order]] = late.displacement[order]
    found.time[rows[order]] = late.time[order]
    found.chain[rows[order]] = chain[order]
