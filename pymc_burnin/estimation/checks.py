"""The checks that withhold every bound: what a settled, mixing run cannot look like."""

import numpy as np
from scipy.special import fdtrc

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.cosine import across_chains, transform
from pymc_burnin.estimation.findings import Evidence, Finding
from pymc_burnin.estimation.spectrum import fit_spectrum

# Below this the spectrum has too few bins to fit.
MIN_DRAWS = 24
# Advised when a run is too short to show any rate: PyMC's default.
FIRST_ADVICE = 1000
# The kept draws must span this many relaxation times in all, at the upper limit of that time, for
# the error to be known to about 25%; and each chain must span this many, to forget its start.
MIN_RELAXATIONS = 15
MIN_CHAIN_RELAXATIONS = 3
# A rate seen in a single excursion has a limit that is far too high to plan by.
MAX_TIME_MARGIN = 2.5
# Draws are advised for this many times the minimum, since a short run understates its time.
ADVICE_FACTOR = 3
# Chance that a stationary run is said to drift, or its chains to disagree.
FALSE_REFUSAL = 0.0005
# Frequencies whose contrasts between chains show the noise of a drift or of an offset.
NOISE_FREQUENCIES = 4
# Drift in the kept draws at this share of its pace before the cut has not ended. After a cut
# shorter than this share of the run, the kept draws are long enough to show a drift themselves.
CONTINUING_PACE = 0.5
LONG_CUT_SHARE = 0.15
# After a long cut, the kept draws must also span this many of the transient's own decay times.
MIN_TRANSIENT_TIMES = 4
# A slackening drift, down to this share of that pace, counts if it is this many standard errors.
SLACKENED_PACE = 0.3
DRIFT_ERRORS = 2.0
# This many sds is far outside any noise. Holding draws to it keeps one wild draw from drowning a
# gentle transient behind it.
FAR_OUT = 20.0
# A visit that takes this much of a chain is an offset between chains.
WHOLE_CHAIN = 0.9
# A cycle is one that the chain goes round this many times in the run.
MIN_CYCLES = 5
# A divergence is a failed attempt to enter a region. Where they gather at one end of the slowest
# mode (by this many standard errors of their ranks), each stands for a visit of about a relaxation
# time. Healthy runs miss a few draws in a thousand that way; from this share the means are biased.
ONE_SIDED = 2.0
MAX_MISSED_SHARE = 0.01
MIN_DIVERGENCES = 3


def too_short(
    time: float, time_upper: float, chains: float, draws: int, cut: int, column: int | None
) -> Finding | None:
    """Check that the kept draws span enough relaxation times. `chains` are independent ones."""
    cautious = min(time_upper, MAX_TIME_MARGIN * time)
    needed = max(MIN_RELAXATIONS * cautious / chains, MIN_CHAIN_RELAXATIONS * time)
    if draws - cut >= needed:
        return None
    advice = cut + ADVICE_FACTOR * int(min(needed, MIN_RELAXATIONS * draws))
    figures = {"time": time, "time_upper": time_upper, "kept": draws - cut, "needed": needed}
    return Finding(Evidence.FEW_RELAXATIONS, column, None, advice, figures)


def cycle(eigenvalue: complex, chains: int, kept: int, column: int | None) -> Finding | None:
    """Check for an oscillation that does not die out within the run."""
    turn, gap = abs(np.angle(eigenvalue)), 1 - abs(eigenvalue)
    if turn * kept < 2 * np.pi * MIN_CYCLES:
        return None
    if gap * kept >= max(MIN_RELAXATIONS / chains, MIN_CHAIN_RELAXATIONS):
        return None
    return Finding(Evidence.CYCLE, column, figures={"period": 2 * np.pi / turn, "rate": 1 - gap})


def shared_drift(coefficients: Array, rivals: int) -> Array:
    """Mark the series whose chains all slope one way, beyond how much they differ."""
    chains = coefficients.shape[1]
    low = across_chains(coefficients[..., :NOISE_FREQUENCIES]).astype(float)
    return (
        _stands_out(low[:, :1, 1], low[:, 1:], rivals) if chains > 1 else np.zeros(len(low), bool)
    )


def chain_offsets(coefficients: Array, rivals: int) -> Array:
    """Mark the series whose chains' means differ, beyond how much each wanders."""
    contrasts = across_chains(coefficients[..., :1])[:, 1:].astype(float)
    wander = coefficients[..., 1 : NOISE_FREQUENCIES + 1].astype(float)
    return _stands_out(contrasts, wander, rivals) if contrasts.size else np.zeros(len(wander), bool)


def _stands_out(signal: Array, noise: Array, rivals: int) -> Array:
    signal, noise = signal.reshape(len(signal), -1), noise.reshape(len(noise), -1)
    ratio = (signal**2).mean(axis=1) / ((noise**2).mean(axis=1) + np.finfo(np.float32).tiny)
    marked: Array = fdtrc(signal.shape[1], noise.shape[1], ratio) < FALSE_REFUSAL / rivals
    return marked


def slope(series: Array) -> Array:
    """Return how far the least-squares line through the chains' average rises over the draws."""
    position = np.linspace(-0.5, 0.5, series.shape[-1])
    rise: Array = series.mean(axis=-2) @ position / (position @ position)
    return rise


def drift_continues(series: Array, cut: int, decay_time: float) -> bool:
    """Tell whether one series still moves, after the cut, at the pace that took it there."""
    draws = series.shape[1]
    if cut < LONG_CUT_SHARE * draws:
        return False
    if draws - cut < MIN_TRANSIENT_TIMES * decay_time:
        return True
    # The stretches before and after the cut have their middles half of the run apart.
    kept = series[:, cut:]
    reach = FAR_OUT * kept.std()
    before = np.clip(kept.mean() - series[:, :cut], -reach, reach).mean() / (draws / 2)
    rise = float(slope(kept))
    pace = rise / kept.shape[1] / before if before else 0
    if not SLACKENED_PACE < pace <= CONTINUING_PACE:
        return bool(pace > CONTINUING_PACE)
    level = kept - rise * np.linspace(-0.5, 0.5, kept.shape[1])
    density = fit_spectrum(*transform(level[None])).density_upper()[0]
    return bool(abs(rise) > DRIFT_ERRORS * np.sqrt(12 * density / kept.size))


def divergences(diverging: Array, slowest: Array, time: float) -> Finding | None:
    """Check the sampler's record of the kept draws against the slowest series on them."""
    count = int(diverging.sum())
    if count < MIN_DIVERGENCES:
        return None
    missed = count / diverging.size
    ranks = np.searchsorted(np.sort(slowest, axis=None), slowest[diverging]) / slowest.size
    if abs(ranks.mean() - 0.5) * np.sqrt(12 * count) > ONE_SIDED:
        missed *= time
    if missed < MAX_MISSED_SHARE:
        return None
    figures = {"count": float(count), "total": diverging.size}
    return Finding(Evidence.DIVERGENCES, chain=int(diverging.sum(axis=1).argmax()), figures=figures)
