"""The stages of a search, in order."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr
from rich.console import Console
from rich.progress import Progress
from scipy import special
from threadpoolctl import threadpool_limits

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search import matching
from pymc_burnin.search.density import Density, density_of
from pymc_burnin.search.labels import is_relabelled
from pymc_burnin.search.mass import is_settled, log_mass, rough_log_mass
from pymc_burnin.search.records import Mode, Search
from pymc_burnin.search.region import Region, Sample
from pymc_burnin.search.scouts import Scouts
from pymc_burnin.search.space import Space
from pymc_burnin.search.starts import prior_points, spread_out

SCOUTS = 64
LEAST_SCOUTS = 8
LEAST_DRAWS = 20
SCOUTING = (6, 6, 8, 10, 10, 15, 20, 25)
SETTLING = (30, 40, 60)
WEIGHING = (100, 100, 100)
MAX_MODES = 6
HOPELESS = 200


def search(
    model: Any, draws: xr.Dataset, stats: xr.Dataset | None, seed: Any, progressbar: bool
) -> Search:
    """See `search_modes`."""
    matching.check_model(model)
    rng = np.random.default_rng(seed)
    draws = matching.thin(draws)
    with _quiet(), _progress(progressbar) as advance:
        shapes = model.eval_rv_shapes()
        values = matching.free_values(model, draws, shapes)
        space = Space(model, shapes)
        density = density_of(model, space)
        points = space.unconstrain(values)
        own = Sample(points, *density(points))
        usable = np.isfinite(own.logp)
        if usable.mean() < 0.5:
            raise matching.mismatch("it has no density at the draws")
        if (stored := matching.stored_logp(draws, stats)) is not None:
            matching.check_logp(own.logp[usable], stored[usable])
        own = own[usable]
        if len(own) < LEAST_DRAWS:
            return Search(failure=f"it takes at least {LEAST_DRAWS} draws")
        home = Region(own.points, space.discrete)
        prior = prior_points(space, own.points, SCOUTS, rng)
        starts = spread_out(prior, own, space, density, rng)
        lost = SCOUTS - len(starts)
        if len(starts) < LEAST_SCOUTS:
            return Search(scouts=SCOUTS, lost=lost, failure="too few starts had a density")
        categories = space.categories(model, own.points[0])
        reach = np.fmax(own.points.std(axis=0), 1e-3)
        scouts = Scouts(density, starts, space.discrete, categories, reach, rng)
        found = _explore(scouts, home, own, space, advance)
        if not found:
            return Search(scouts=SCOUTS, lost=lost)
        first, *modes = _describe(
            model, draws, space, density, home, [own, *found], categories, rng
        )
        modes.sort(key=lambda mode: -mode.log_weight)
        return Search(tuple(modes), first, SCOUTS, lost)


def _explore(
    scouts: Scouts, home: Region, own: Sample, space: Space, advance: Callable[[int], None]
) -> list[Sample]:
    floor = rough_log_mass(own, space.discrete) - HOPELESS
    for windows in (SCOUTING, SETTLING):
        for length in windows:
            drawn = scouts.run(length, home, tune=True)
            scouts.reshape(drawn)
            inside = ~home.excludes(drawn.points) & (drawn.logp >= own.logp.min())
            away = inside[:, length // 2 :].mean(axis=1) < 0.5
            scouts.keep(away)
            drawn = drawn[away]
            advance(length)
            if not len(scouts):
                return []
        rows = _distinct([drawn[i] for i in range(len(drawn))], space.discrete, floor)
        if not rows:
            return []
        scouts.keep(np.array(rows))
    scouts.run(20, home, tune=True)
    drawn = scouts.run(sum(WEIGHING), home, tune=False)
    outside = home.excludes(drawn.points)
    found = [drawn[i][outside[i]] for i in range(len(drawn)) if outside[i].mean() > 0.5]
    return [found[i] for i in _distinct(found, space.discrete, floor)]


def _distinct(samples: list[Sample], discrete: Array, floor: float) -> list[int]:
    masses = np.array([rough_log_mass(sample, discrete) for sample in samples])
    order = np.argsort(-masses)[: (masses > floor).sum()]
    chosen: dict[int, Region] = {}
    for index in order.tolist():
        points = samples[index].points
        if all(region.excludes(points).mean() > 0.75 for region in chosen.values()):
            chosen[index] = Region(points, discrete)
        if len(chosen) == MAX_MODES:
            break
    return list(chosen)


def _describe(
    model: Any,
    draws: xr.Dataset,
    space: Space,
    density: Density,
    home: Region,
    samples: list[Sample],
    categories: Array,
    rng: np.random.Generator,
) -> list[Mode]:
    sides = [lambda points: ~home.excludes(points)] + [home.excludes] * (len(samples) - 1)
    masses, errors = np.transpose(
        [
            log_mass(
                s,
                side,
                density,
                space.discrete,
                rng,
                settled=s is samples[0] or is_settled(s, density.smooth),
            )
            for s, side in zip(samples, sides, strict=True)
        ]
    )
    weighed = np.isfinite(masses) | (np.arange(len(masses)) == 0)
    samples = [s for s, w in zip(samples, weighed, strict=True) if w]
    log_weights, errors = special.log_softmax(masses[weighed]), errors[weighed]
    free = [rv.name for rv in space.rvs]
    names = free + [v.name for v in model.deterministics if v.name in draws]
    real = [rv.name for rv in space.rvs if not categories[space.parts[space.rvs.index(rv)]].any()]
    modes, scalars = [], []
    for sample, log_weight, error in zip(samples, log_weights, errors, strict=True):
        values = space.evaluate(model, names, sample.points)
        scalars.append(
            np.hstack(
                [np.empty((len(sample), 0))] + [values[n].reshape(len(sample), -1) for n in real]
            )
        )
        typical = np.argsort(sample.logp)[3 * len(sample) // 4]
        like = {
            n: matching.rows_of(model, draws, n).isel(chain=0, draw=0, drop=True) for n in names
        }
        mean, sd = (
            xr.Dataset(
                {
                    n: like[n].copy(data=f(values[n], axis=0))
                    for n in names
                    if like[n].shape == values[n].shape[1:]
                }
            )
            for f in (np.mean, np.std)
        )
        initvals = {name: np.array(values[name][typical]) for name in free}
        relabelled = is_relabelled(scalars[0], scalars[-1], log_weight - log_weights[0])
        modes.append(
            Mode(
                float(np.exp(log_weight)),
                float(log_weight),
                float(error),
                mean,
                sd,
                initvals,
                relabelled,
                is_settled(sample, density.smooth),
            )
        )
    return modes


@contextmanager
def _quiet() -> Iterator[None]:
    """Overflow is routine far out, and small matrices gain nothing from threads."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        yield


@contextmanager
def _progress(shown: bool) -> Iterator[Callable[[int], None]]:
    if not shown:
        yield lambda _: None
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Searching for modes", total=sum(SCOUTING + SETTLING + WEIGHING))
        yield lambda draws: bar.advance(task, draws)
