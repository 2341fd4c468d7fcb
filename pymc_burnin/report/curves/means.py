"""One scalar's traces and running means, with the ranges that show its settled part."""

from dataclasses import dataclass

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.report.curves.errors import curve_of
from pymc_burnin.report.curves.scalars import outline, whole_numbers
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.modes import MissedMode

Line = tuple[Array, Array]
Range = tuple[float, float]

# More chains than colours cannot be told apart.
MAX_CHAINS = 10
# The band is this many bounds wide on each side: 95% or more for a normal error.
BAND_BOUNDS = 2
# A range widens to hold values within this many times its width, and by less towards farther ones.
REACH, TOWARDS = 1.5, 0.75
# Running means swing widely over this first share of their draws, which sets no range.
EARLY_SHARE = 0.05


@dataclass(frozen=True)
class Means:
    """Lines are ``(draw, value)``. Those of single chains are keyed by the chain's position."""

    traces: dict[int, Line]
    trace_range: Range
    off_scale: float | None  # the farthest draw outside `trace_range`
    kept: Line | None  # the pooled mean from n0 up to each draw
    uncut: Line | None  # the same from draw 0, if there is a cut
    by_chain: dict[int, Line]  # given instead where there is no n0
    band: tuple[Array, Array, Array] | None
    mean_range: Range
    modes: list[float]  # the scalar's mean in each mode that no chain reached


def _chains_shown(found: Diagnosis, values: Array) -> list[int]:
    """Return the chains to draw, always with the outermost and those that a problem names."""
    named = [f.chain for f in found.findings if f.chain is not None]
    finite = np.nan_to_num(values)
    outermost = [int(finite.max(axis=1).argmax()), int(finite.min(axis=1).argmin())]
    return sorted(list(dict.fromkeys([*named, *outermost, *range(found.chains)]))[:MAX_CHAINS])


def means(found: Diagnosis, column: int) -> Means:
    values, n0 = found.trace.draws_of(column), found.n0
    chains, average = _chains_shown(found, values), values.mean(axis=0)
    traces = {chain: (at := outline(values[chain]), values[chain, at]) for chain in chains}
    settled = values[:, found.draws // 2 if n0 is None else n0 :]
    modes = _missed_modes(found, column)
    low, high = trace_range = _range(np.append(settled, modes), values)
    outside = values[(values < low) | (values > high)]
    off_scale = float(outside[np.abs(outside - low).argmax()]) if outside.size else None
    if n0 is None:
        by_chain = {chain: _running(values[chain], 0) for chain in chains}
        late = np.concatenate([_late(*line) for line in by_chain.values()])
        return Means(
            traces, trace_range, off_scale, None, None, by_chain, None, _range(late, late), modes
        )

    kept, uncut = _running(average, n0), _running(average, 0) if n0 else None
    shown, band = [kept[1]], None
    if curve := curve_of(found, column):
        mean, half = kept[1][-1], BAND_BOUNDS * curve.rmse(kept[0] - n0 + 1)
        band = (kept[0], mean - half, mean + half)
        shown += band[1:]
    late = np.concatenate([_late(kept[0], line) for line in shown])
    mean_range = _range(late, _late(*uncut) if uncut else late)
    return Means(traces, trace_range, off_scale, kept, uncut, {}, band, mean_range, modes)


def _missed_modes(found: Diagnosis, column: int) -> list[float]:
    name, position = found.whole.locate(int(found.rows[column]))
    modes = [mode for p in found.problems if isinstance(p, MissedMode) for mode in p.modes]
    return [float(mode.mean[name].isel(position)) for mode in modes if name in mode.mean]


def _running(series: Array, start: int) -> Line:
    counts = whole_numbers(1, len(series) - start, count=400)
    return start + counts - 1, series[start:].cumsum()[counts - 1] / counts


def _late(draw: Array, values: Array) -> Array:
    late: Array = values[draw >= draw[0] + EARLY_SHARE * (draw[-1] - draw[0])]
    return late


def _range(core: Array, others: Array) -> Range:
    """Return a range that holds `core`, and as much of `others` as leaves `core` readable."""
    core, others = core[np.isfinite(core)], others[np.isfinite(others)]
    if core.size == 0:
        return _range(others, others) if others.size else (-1.0, 1.0)
    low, high = core.min(), core.max()
    lowest, highest = others.min(initial=low), others.max(initial=high)
    width = (high - low) or (highest - lowest)
    low = lowest if low - lowest <= REACH * width else low - TOWARDS * width
    high = highest if highest - high <= REACH * width else high + TOWARDS * width
    margin = 0.05 * ((high - low) or abs(low) or 1)
    return float(low - margin), float(high + margin)
