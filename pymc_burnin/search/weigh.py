"""Turn the draws of each region into its record: its weight, its place and a start in it."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.labels import is_relabelled
from pymc_burnin.search.mass import is_settled, log_mass, log_ratio_if_alike
from pymc_burnin.search.matching import rows_of
from pymc_burnin.search.records import Mode
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.space import Space, is_unordered

# A region's means come from this many draws, which gives them to about a tenth of an sd.
DESCRIBED = 150
# A chain can linger in a tail of the draws' own mode. So within this many times the draws' reach, a
# region counts only if its chain has settled and its log mass is known this well.
FAR, PRECISE = 2.0, 0.5
# In many dimensions a chain can also settle in the shell around the draws. That lies within this
# many times their reach, and its mean is within this many sd of theirs in every coordinate.
SHELL, APART = 1.25, 3.0
# Further out, a chain that has not settled needs this share of the draws' mass, as no tail has.
LEAST_UNSETTLED = 0.02
# A bridge with this error has less than one draw in common with its normal density.
NO_OVERLAP = math.sqrt(2)


class _Weighed(NamedTuple):
    """A region's draws, and the log of its mass over that of the draws' own region."""

    sample: Sample
    log_ratio: float = 0.0
    error: float = 0.0
    settled: bool = True


def weigh(
    found: Sequence[Sample],
    own: Sample,
    home: Region,
    density: Density,
    draws: xr.Dataset,
    rng: np.random.Generator,
) -> list[Mode]:
    """Return `home` and then the modes `found`, the heaviest first; or nothing, if none is left."""
    outside = home.excludes(own.points)
    others = list(_modes(found, own[~outside], home, density, rng)) if found else []
    if not others:
        return []
    regions = [_Weighed(own[~outside]), *sorted(others, key=lambda region: -region.log_ratio)]
    log_weights = special.log_softmax([region.log_ratio for region in regions]).tolist()

    space = density.space
    recorded = [variable.name for variable in space.model.deterministics if variable.name in draws]
    evaluate = space.evaluator([rv.name for rv in space.rvs] + recorded)
    modes: list[Mode] = []
    for region, log_weight in zip(regions, log_weights, strict=True):
        chosen = region.sample[:: max(len(region.sample) // DESCRIBED, 1)]
        values = evaluate(chosen.points)
        if not modes:
            at_home = _scalars(values, space)
        # The highest draw can lie in the neck of a funnel, so this is the upper quartile.
        typical = np.argsort(chosen.logp)[3 * len(chosen) // 4]
        inside = ~Region(region.sample.points, space).excludes(own.points)
        mode = Mode(
            weight=math.exp(log_weight),
            log_weight=log_weight,
            log_error=region.error,
            mean=_labelled(np.mean, values, draws, space),
            sd=_labelled(np.std, values, draws, space),
            initvals={rv.name: np.array(values[rv.name][typical]) for rv in space.rvs},
            relabelled=is_relabelled(at_home, _scalars(values, space), region.log_ratio),
            isolated=region.settled,
            visited=float(np.mean(inside & outside if modes else ~outside)),
        )
        modes.append(mode)
    return modes


def _modes(
    found: Sequence[Sample], own: Sample, home: Region, density: Density, rng: np.random.Generator
) -> Iterator[_Weighed]:
    """Weigh the regions found, and leave out those that may be tails of the draws' own mode."""
    level, own_error = log_mass(own, lambda x: ~home.excludes(x), density, rng, settled=True)
    for sample in found:
        settled = is_settled(sample, density.smooth)
        mass, error = log_mass(sample, home.excludes, density, rng, settled=settled)
        region = _Weighed(sample, mass - level, math.hypot(error, own_error), settled)
        distance = np.median(home.distance(sample.points))
        if distance < FAR:
            apart = distance > SHELL or _offsets(sample, home).max() > APART
            is_mode = apart and settled and region.error < PRECISE
        elif region.error > NO_OVERLAP and (alike := _if_alike(sample, own, home, density)):
            region, is_mode = _Weighed(sample, *alike), True
        else:
            is_mode = settled or region.log_ratio > math.log(LEAST_UNSETTLED)
        if is_mode and math.isfinite(region.log_ratio):
            yield region


def _if_alike(
    sample: Sample, own: Sample, home: Region, density: Density
) -> tuple[float, float] | None:
    """A wide region's chain never settles everywhere, but must where it differs from the draws."""
    offset = _offsets(sample, home)
    if is_settled(sample, density.smooth & (offset == offset.max())):
        return log_ratio_if_alike(sample, own, density.space)
    return None


def _offsets(sample: Sample, home: Region) -> Array:
    offsets: Array = np.abs(sample.points.mean(axis=0) - home.centre) / home.sd
    return offsets


def _scalars(values: dict[str, Array], space: Space) -> Array:
    """Return (draw, scalar) for the free variables, without those that are themselves labels."""
    tables = [values[rv.name].reshape(len(values[rv.name]), -1) for rv in space.rvs]
    return np.hstack(
        [
            table[:, :0] if is_unordered(rv) else table
            for rv, table in zip(space.rvs, tables, strict=True)
        ]
    )


def _labelled(
    statistic: Callable[..., Array], values: dict[str, Array], draws: xr.Dataset, space: Space
) -> xr.Dataset:
    """Label as in the draws, leaving out a deterministic that was cut down there."""
    labelled = {}
    for name, rows in values.items():
        like = rows_of(space.model, draws, name).isel(chain=0, draw=0, drop=True)
        if like.shape == rows.shape[1:]:
            labelled[name] = like.copy(data=np.asarray(statistic(rows, axis=0)))
    return xr.Dataset(labelled)
