"""Where the scouts start: all over the prior, and beyond it."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import ancestors, clone_replace, graph_replace
from pytensor.tensor.random.type import RandomType

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.scouts import Scouts
from pymc_burnin.search.space import Space

# A likelihood can pull far outside the prior, so half the starts are stretched by up to this.
MAX_STRETCH = 30
# A start without a density is pulled halfway to one of the draws, at most this often.
RETREATS = 12
# So is a start this many times further below the draws than the prior is: it would never climb out.
MAX_DEPTH = 1e4
# A prior raised to this power lets a chain over a barrier of a few hundred nats.
WEAK_PRIOR = 0.01
# The chains that run under it, and their windows of tuning.
LED, LED_WINDOWS = 4, (6, 6, 8, 10)


def spread_out(space: Space, own: Sample, count: int, rng: np.random.Generator) -> Array:
    """Return draws of the prior, with every second one stretched from their median."""
    # Without a prior to draw from, the values' own size is the only hint of where to look.
    reach = np.fmax(np.abs(own.points).max(axis=0), 1)
    centres = np.where(rng.random((count, 1)) < 0.5, 0, own.points[0])
    scattered = centres + reach * rng.normal(size=(count, space.size))
    scattered = np.where(space.discrete, scattered.round().clip(space.least, space.most), scattered)
    try:
        prior = _draw_prior(space, scattered, rng)
    except Exception:  # A custom distribution need not be able to draw.
        prior = scattered
    prior = np.where(np.isfinite(prior), prior, scattered)
    stretch = MAX_STRETCH ** rng.random((count, 1))
    stretch[::2] = 1
    centre = np.median(prior, axis=0)
    return np.where(space.discrete, prior, centre + stretch * (prior - centre))


def led_by_data(density: Density, own: Sample, home: Region, rng: np.random.Generator) -> Sample:
    """Return where chains from the draws go once the prior hardly holds them.

    Where prior and data conflict, the mode that follows the data can lie far beyond the prior.
    """
    weakened = Density(density.space, WEAK_PRIOR)
    points = own.points[rng.integers(len(own), size=LED)]
    scouts = Scouts(weakened, weakened(points), home, rng)
    for length in LED_WINDOWS:
        scouts.reshape(scouts.run(length, tune=True))
    starts = density(scouts.state.points)
    return starts[np.isfinite(starts.logp)]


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
    """Draw the free variables, with the improper ones at their `scattered` values."""
    improper = {rv: rv.type() for rv in space.rvs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)}
    outputs = graph_replace(space.rvs, improper, strict=False)
    # Compiling seeds the generators, which must not be the model's own.
    generators = {
        source: pytensor.shared(np.random.default_rng(0))
        for source in ancestors(outputs)
        if source.owner is None and isinstance(source.type, RandomType)
    }
    outputs = clone_replace(outputs, generators, rebuild_strict=False)
    draw = pm.compile(list(improper.values()), outputs, random_seed=rng, mode="FAST_COMPILE")
    given = space.evaluator([rv.name for rv in improper])(scattered) if improper else {}
    rows = [draw(*(values[row] for values in given.values())) for row in range(len(scattered))]
    columns = map(np.array, zip(*rows, strict=True))
    return space.unconstrain(list(map(_in_order, columns, space.transforms)))


def _in_order(values: Array, transform: Any) -> Array:
    """PyMC draws an ordered vector in any order."""
    for step in getattr(transform, "transform_list", [transform]):
        if isinstance(step, pm.distributions.transforms.Ordered):
            return np.sort(values) if getattr(step, "ascending", True) else -np.sort(-values)
    return values
