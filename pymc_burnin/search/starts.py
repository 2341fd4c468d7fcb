"""Where the scouts start: all over the prior, and beyond it."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph import ancestors, graph_replace

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density
from pymc_burnin.search.region import Sample
from pymc_burnin.search.space import Space

# A likelihood can pull far outside the prior, so half the starts are stretched by up to this.
MAX_STRETCH = 30
# A start without a density is pulled halfway to a draw, at most this often.
RETREATS = 12
# So is one this many times further below the draws than the prior is: it would never climb out.
MAX_DEPTH = 1e4


def prior_points(space: Space, home: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw from the prior. A variable that has none is scattered around the draws `home`."""
    shape = (count, space.size)
    # The values' own size is the only hint of how far an improper prior reaches.
    reach = np.fmax(np.abs(home).max(axis=0), 1)
    scattered: Array = np.where(rng.random((count, 1)) < 0.5, 0, home[0]) + reach * rng.normal(
        size=shape
    )
    try:
        points = _draw(space, scattered, rng)
    except Exception:  # A custom distribution need not be able to draw.
        return scattered
    # Whatever a transform rejects, such as a vector out of order.
    return np.where(np.isfinite(points), points, scattered)


def spread_out(
    prior: Array, home: Sample, space: Space, density: Density, rng: np.random.Generator
) -> Sample:
    """Stretch half the prior's points from their median, and bring all to a finite density."""
    stretch = MAX_STRETCH ** rng.random((len(prior), 1))
    stretch[::2] = 1
    centre = np.median(prior, axis=0)
    points = np.where(space.discrete, prior.round(), centre + stretch * (prior - centre))
    anchors, top = home.points[rng.integers(len(home), size=len(prior))], home.logp.max()
    logp, gradient = density(points)
    typical = np.median(top - np.fmax(logp[::2], -1e300))
    for _ in range(RETREATS):
        failed = np.isinf(logp) | (top - logp > MAX_DEPTH * max(typical, 1))
        offset = (points - anchors)[failed] / 2
        points[failed] = anchors[failed] + np.where(space.discrete, np.trunc(offset), offset)
        logp[failed], gradient[failed] = density(points[failed])
    return Sample(points, logp, gradient)[np.isfinite(logp)]


def _draw(space: Space, scattered: Array, rng: np.random.Generator) -> Array:
    improper = {
        rv: rv.type()
        for rv in ancestors(space.rvs)
        if rv in space.rvs and isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)
    }
    outputs = graph_replace(space.rvs, improper, strict=False) if improper else space.rvs
    # `pm.compile` would seed the model's own generators; these are copies.
    generators = {
        source: pytensor.shared(rng.spawn(1)[0])
        for source in ancestors(outputs)
        if source.owner is None and isinstance(source.type, pytensor.tensor.random.type.RandomType)
    }
    outputs = pytensor.clone_replace(outputs, generators, rebuild_strict=False)
    draw = pm.compile(
        list(improper.values()), outputs, random_seed=rng, mode="FAST_COMPILE",
        on_unused_input="ignore",
    )  # fmt: skip
    rows = []
    for point in scattered:
        values = dict(zip(space.rvs, space.split(point), strict=True))
        rows.append(draw(*(_improper(rv, values[rv], space) for rv in improper)))
    columns = [np.array(column) for column in zip(*rows, strict=True)]
    ordered = [_is_ordered(transform) for transform in space.transforms]
    return space.unconstrain(
        [np.sort(c) if o else c for c, o in zip(columns, ordered, strict=True)]
    )


def _improper(rv: Any, value: Array, space: Space) -> Array:
    on_log_scale = space.transforms[space.rvs.index(rv)] is not None
    return np.exp(value) if isinstance(rv.owner.op, pm.HalfFlat) and on_log_scale else value


def _is_ordered(transform: Any) -> bool:
    steps = getattr(transform, "transform_list", [transform])
    return any(isinstance(step, pm.distributions.transforms.Ordered) for step in steps)
