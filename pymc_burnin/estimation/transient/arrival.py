"""Where a series arrives from a far start: the first draw at which no window is far out.

Random walks, staircases and traps are no mixture of decays, so the model restarts there.
"""

import numpy as np
from scipy.special import stdtrit

from pymc_burnin.estimation.columns import Array, batch_means, grand_mean, mean_square
from pymc_burnin.estimation.functions.screen import GROWTH
from pymc_burnin.estimation.risks import FAR, MAX_CUT_SHARE, MISFIT_RISK, record_factor
from pymc_burnin.estimation.transient.noise import Noise


def displaced(series: Array, risk: float) -> Array:
    """Mark the series whose opening stands out at some time scale, on average or in one chain.

    This only spares the others a fit. A stationary series is marked with about this `risk`.
    """
    chains, draws = series.shape[1:]
    lengths = _lengths(draws, chains)
    # The series are standardised by the end of the run, which a late arrival does not inflate.
    marked: Array = np.abs(series[..., 0]).max(axis=1) > FAR
    late = series[..., draws // 2 :]
    centre = grand_mean(late)
    for length in lengths:
        late = batch_means(late, GROWTH) if length > 1 else late
        variance = np.maximum(mean_square(late) - centre**2, 0)
        opening = batch_means(series[..., :length], length)[..., 0] - centre[:, None]
        limit = stdtrit(late[0].size - 1, risk / (4 * len(lengths))) ** 2
        marked |= opening.mean(axis=1) ** 2 * chains > limit * variance
        # One chain counts only if it is far out, and these limits are well inside `arrival`'s.
        marked |= (opening**2).max(axis=1) > FAR**2 / 2 * np.maximum(variance, 1 / 4)
    return marked


def arrival(series: Array, noise: Noise, tested: int) -> tuple[int, int | None]:
    """Return where one series arrives, and its last chain to do so; None for their average."""
    chains, draws = series.shape
    latest = int(MAX_CUT_SHARE * draws) + 1
    lengths = np.array(_lengths(2 * (draws - noise.since), chains))
    # One more row holds the average. Clipped, one wild draw cannot carry a long window.
    rows = np.vstack([series, series.mean(axis=0)]) - noise.centre
    reach = 2 * FAR * np.sqrt(noise.variance)
    sums = np.zeros((chains + 1, draws + 1))
    np.cumsum(rows.clip(-reach, reach), axis=1, out=sums[:, 1:])

    # A window must be far out for normal noise, and beyond anything that the series does later.
    late, rivals = sums[:, noise.since :], np.append(np.full(chains, chains), 1)
    records = np.array([np.abs(np.diff(late[:, ::n])).max(axis=1) for n in lengths])
    records[:, :-1] = records[:, :-1].max(axis=1, keepdims=True)
    records *= record_factor(
        tested * rivals, np.outer(late.shape[1] // lengths, rivals), MISFIT_RISK
    )
    # One chain that lingers at ordinary values is sticky, and no farther out than the others.
    records[:, :-1] = np.maximum(records[:, :-1], lengths[:, None] * FAR / 2 * noise.variance**0.5)
    variances = np.outer(noise.variance_of_sum(lengths), [1] * chains + [1 / noise.chains])
    limits = np.maximum(FAR * np.sqrt(variances), records)[..., None]

    start, last = 0, None
    while start < latest:
        at = np.arange(start, min(GROWTH * (start + GROWTH**2), latest))
        windows = np.stack([sums[:, np.minimum(at + n, draws)] - sums[:, at] for n in lengths])
        far = np.abs(windows) > limits
        # A window that only goes out after its opening holds an excursion of the posterior.
        far[1:] &= 2 * GROWTH * windows[:-1] * windows[1:] >= windows[1:] ** 2
        far = far.any(axis=0)
        count = int(np.append(far.any(axis=0), False).argmin())
        if count:
            last = None if far[-1, count - 1] else int(far[:, count - 1].argmax())
        start += count
        if count < len(at):
            break
    return start, last


def _lengths(draws: int, chains: int) -> list[int]:
    """List the windows of which the second half holds enough to show their noise."""
    longest = draws // 2 // (2 if chains > 2 else GROWTH)
    return [GROWTH**k for k in range(draws.bit_length()) if GROWTH**k <= max(longest, 1)]
