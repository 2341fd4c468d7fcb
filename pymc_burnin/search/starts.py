"""Where the scouts start: all over the prior, and beyond it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import ancestors, clone_replace
from pytensor.tensor.random.type import RandomType

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.space import Space

# A likelihood can pull far outside the prior, so half the starts are stretched by up to this.
MAX_STRETCH = 30
# Against a heavy-tailed prior it can pull any distance, so half of those go up to this much further
# in the variables without a transform. On a log scale that would only overflow.
MAX_THROW = 100
# Under a vague prior all its draws are far from every mode, so this share of the starts ignores it.
NEAR_SHARE = 0.2
# A start without a density is pulled halfway to one of the draws, at most this often.
RETREATS = 12
# So is a start this many times further below the draws than the prior is: it would never climb out.
MAX_DEPTH = 1e4


def spread_out(space: Space, own: Sample, count: int, rng: np.random.Generator) -> Array:
    """Return draws of the prior, every second one stretched, and last some on the draws' scale."""
    # Where the prior is improper or vague, the values' own size is the only hint of where to look.
    reach = np.fmax(np.abs(own.points).max(axis=0), 1)
    centres = np.where(rng.random((count, 1)) < 0.5, 0, own.points[0])
    scattered = centres + reach * rng.normal(size=(count, space.size))
    scattered = np.where(space.discrete, scattered.round().clip(space.least, space.most), scattered)
    prior = _draw_prior(space, scattered, rng)
    prior = np.where(np.isfinite(prior), prior, scattered)
    stretch = MAX_STRETCH ** rng.random((count, 1))
    stretch[::2] = 1
    plain = space.spread([transform is None for transform in space.transforms])
    thrown = (np.arange(count) % 4 == 3)[:, None] & plain.any()
    throw = MAX_STRETCH * MAX_THROW ** rng.random((count, 1))
    stretch = np.where(thrown, np.where(plain, throw, 1), stretch)
    centre = np.median(prior, axis=0)
    near = np.arange(count)[:, None] >= (1 - NEAR_SHARE) * count
    points = np.where(near, scattered, centre + stretch * (prior - centre))
    return np.where(space.discrete, prior, points)


def usable_starts(
    points: Array, density: Density, own: Sample, home: Region, rng: np.random.Generator
) -> Sample:
    """Bring points to where a scout can move. One that has to retreat into `home` is lost."""
    starts, top = density(points), own.logp.max()
    depths = top - starts.logp[::2]
    usual = np.median(depths[np.isfinite(depths)]) if np.isfinite(depths).any() else np.inf
    floor = top - MAX_DEPTH * max(usual, 1)
    anchors = own.points[rng.integers(len(own), size=len(points))]
    retreated = starts.logp <= floor
    for _ in range(RETREATS):
        failed = starts.logp <= floor
        offset = (starts.points - anchors) / 2
        nearer = anchors + np.where(density.space.discrete, np.trunc(offset), offset)
        starts = starts.where(failed, density(np.where(failed[:, None], nearer, np.nan)))
    return starts[np.isfinite(starts.logp) & (~retreated | home.excludes(starts.points))]


def _draw_prior(space: Space, scattered: Array, rng: np.random.Generator) -> Array:
    """Draw each free variable given those before it. Where it cannot, take it from `scattered`."""
    drawn = space.evaluator([rv.name for rv in space.rvs])(scattered)
    for rv, transform in zip(space.rvs, space.transforms, strict=True):
        parents, draw = _sampler(rv, space, rng)
        for row in range(len(scattered)):
            # An improper or custom distribution cannot draw, nor any with extreme parameters.
            with suppress(Exception):
                value = draw(*(drawn[parent.name][row, ...] for parent in parents))
                drawn[rv.name][row] = _in_order(value, transform)
    return space.unconstrain(list(drawn.values()))


def _sampler(rv: Any, space: Space, rng: np.random.Generator) -> tuple[list[Any], Any]:
    """Return the free variables that `rv` depends on, and a function from them to a draw."""
    observed = {one: space.model.rvs_to_values[one] for one in space.model.observed_RVs}
    others = {*space.rvs, *observed} - {rv}
    sources = list(ancestors([rv], blockers=others))
    given = {source: source.type() for source in sources if source in others - observed.keys()}
    # Compiling seeds the generators, which must not be the model's own.
    generators = {
        source: pytensor.shared(np.random.default_rng(0))
        for source in sources
        if source.owner is None and isinstance(source.type, RandomType)
    }
    output = clone_replace(rv, given | observed | generators, rebuild_strict=False)
    seed = int(rng.integers(2**32))
    function = pm.compile(
        list(given.values()),
        output,
        random_seed=seed,
        mode="FAST_COMPILE",
        on_unused_input="ignore",
    )
    return list(given), function


def _in_order(values: Array, transform: Any) -> Array:
    """PyMC draws an ordered vector in any order."""
    for step in getattr(transform, "transform_list", [transform]):
        if isinstance(step, pm.distributions.transforms.Ordered):
            return np.sort(values) if getattr(step, "ascending", True) else -np.sort(-values)
    return values
