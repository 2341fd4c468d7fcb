"""Read a trace as points of a model, and refuse one that the model did not make."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from pymc_burnin.estimation.columns import Array
from pymc_burnin.search.density import Density, UnsearchableError
from pymc_burnin.search.mass import MAX_LEANING, leaning
from pymc_burnin.search.records import ModelMismatchError
from pymc_burnin.search.region import Region
from pymc_burnin.search.sample import Sample
from pymc_burnin.search.scouts import Scouts
from pymc_burnin.search.space import Shapes

SAMPLE_DIMS = ("chain", "draw")
# More draws than this would describe their region no better, and each costs a gradient.
MAX_DRAWS = 600
# Fewer cannot show where their region ends.
LEAST_DRAWS = 20
# A stored log density may differ from the model's by this share of its sd, for single precision.
LOGP_TOLERANCE = 0.02
# Medians of the log density this many sd apart agree: five errors for a few hundred draws.
SAME_LEVEL = 0.5
# Statistics of the steps that move a draw after NUTS has stored its density.
OTHER_STEPS = {"accept", "nstep_in", "p_jump"}
# Half chains agree if their means vary by less than this many sd, as from ten independent draws.
AGREEMENT = 0.3
# Chains released at the draws, their windows, and the move of their median, in sd, that is ten
# times its error.
RELEASED, RELEASE_WINDOWS, MAX_SLIDE = 8, (8, 12, 30), 1.5

SAME_MODEL = (
    "Pass the model as it was when it was sampled. If pm.set_data has changed it since, set the "
    "fitted data again."
)
BAMBI = (
    "Bambi's fit shifts the intercept and drops the offsets, so its trace cannot be searched. "
    "Leave model= out, or sample with pb.sample(model=bambi_model), which searches as it samples."
)


def mismatch(cause: str, remedy: str = SAME_MODEL) -> ModelMismatchError:
    return ModelMismatchError(f"The model does not match the trace: {cause}. {remedy}")


def check_model(model: Any) -> None:
    if type(model).__module__.partition(".")[0] == "bambi":
        raise TypeError(f"model must be a pymc.Model, got a Bambi model. {BAMBI}")
    if not isinstance(model, pm.Model):
        raise TypeError(f"model must be a pymc.Model, got {type(model).__name__}.")
    if not model.free_RVs:
        raise mismatch("it has no free variables")


def thin(draws: xr.Dataset) -> xr.Dataset:
    """Keep at most `MAX_DRAWS` draws, evenly spaced in each chain."""
    length = draws.sizes["draw"]
    count = min(length, max(MAX_DRAWS // draws.sizes["chain"], 2))
    return draws.isel(draw=np.linspace(0, length - 1, count).round().astype(int))


def rows_of(model: Any, draws: xr.Dataset, name: str) -> xr.DataArray:
    """Return a variable as (chain, draw, ...), with its own dimensions in the model's order."""
    values = draws[name]
    numbered = (f"{name}_dim_{axis}" for axis in range(values.ndim - len(SAMPLE_DIMS)))
    dims = (*SAMPLE_DIMS, *model.named_vars_to_dims.get(name, numbered))
    order = dims if set(dims) == set(values.dims) else SAMPLE_DIMS
    # A matrix that has one dimension twice cannot be transposed, even to the order that it has.
    return values if values.dims[: len(order)] == order else values.transpose(*order, ...)


def free_values(model: Any, draws: xr.Dataset, shapes: Shapes) -> list[Array]:
    """Return each free variable with a row for each draw, chain after chain."""
    if missing := [rv.name for rv in model.free_RVs if rv.name not in draws]:
        raise mismatch(
            f"its free variables {missing[:5]} are not in the draws",
            "Pass the model that was sampled, and a trace that holds all its free variables.",
        )
    values = []
    for rv in model.free_RVs:
        rows, shape = rows_of(model, draws, rv.name).values, tuple(map(int, shapes[rv.name]))
        if rows.shape[2:] != shape:
            raise mismatch(
                f"'{rv.name}' has shape {shape} in the model and {rows.shape[2:]} in the draws"
            )
        values.append(rows.reshape(rows.shape[0] * rows.shape[1], *shape))
    return values


def own_sample(
    points: Array,
    density: Density,
    draws: xr.Dataset,
    stats: xr.Dataset | None,
    rng: np.random.Generator,
) -> Sample:
    """Evaluate the `points` of the draws, and check that they sample this density."""
    if len(points) < LEAST_DRAWS:
        raise UnsearchableError(f"it takes at least {LEAST_DRAWS} draws")
    own = density(points)
    usable = np.isfinite(own.logp)
    # A few draws may have been rounded onto the edge of their support.
    if usable.mean() < 0.5:
        raised = f" ({str(density.error).splitlines()[0]})" if str(density.error or "") else ""
        raise mismatch(f"it gives the draws no density{raised}") from density.error
    stored = None if density.space.discrete.any() else _stored_logp(draws, stats)
    if stored is not None:
        _compare_logp(own.logp[usable], stored[usable])
    elif _chains_agree(points.reshape(draws.sizes["chain"], draws.sizes["draw"], -1)):
        _release(own[usable], density, rng)
    return own[usable]


def _stored_logp(draws: xr.Dataset, stats: xr.Dataset | None) -> Array | None:
    """Return the log density that NUTS stored with each draw, if NUTS alone made them."""
    if stats is None or "diverging" not in stats or OTHER_STEPS & set(stats):
        return None
    names = [n for n in ("lp", "logp") if n in stats and set(stats[n].dims) == set(SAMPLE_DIMS)]
    labelled = all(
        dim in data.indexes and data.indexes[dim].is_unique
        for dim in SAMPLE_DIMS
        for data in (draws, stats)
    )
    if not (names and labelled):
        return None
    stored = stats[names[0]].reindex({dim: draws[dim].values for dim in SAMPLE_DIMS})
    values: Array = stored.transpose(*SAMPLE_DIMS).values.ravel()
    return values if np.isfinite(values).all() and np.ptp(values) > 0 else None


def _compare_logp(logp: Array, stored: Array) -> None:
    # Some samplers store the potential energy, which has the other sign.
    for signed in (stored, -stored):
        tolerance = LOGP_TOLERANCE * stored.std() + 1e-6 * np.abs(stored).max()
        # Draws that were renumbered no longer pair with their statistics, but keep their level.
        level = abs(np.median(logp) - np.median(signed)) < SAME_LEVEL * stored.std()
        if level or np.std(logp - signed) < tolerance:
            return
    raise mismatch(
        f"its log density at the draws differs from the one that the sampler stored, by "
        f"{np.abs(logp - stored).mean():.3g} on average, so it has other data or other priors"
    )


def _chains_agree(points: Array) -> bool:
    """Whether the halves of all chains agree. If not, the sampler is to blame, not the model."""
    means = np.concatenate([half.mean(axis=1) for half in np.array_split(points, 2, axis=1)])
    return bool(np.median(means.std(axis=0) / points.std(axis=(0, 1))) < AGREEMENT)


def _release(own: Sample, density: Density, rng: np.random.Generator) -> None:
    """Where the density slopes across the draws, see whether chains that start there slide away.

    The slope alone is no proof: a mode can lean on a hard wall.
    """
    if leaning(own, density.smooth) < MAX_LEANING:
        return
    home = Region(own.points, density.space)
    scouts = Scouts(density, own[rng.integers(len(own), size=RELEASED)], home, rng)
    for length in RELEASE_WINDOWS:
        drawn = scouts.run(length, tune=True)
        scouts.reshape(drawn)
    slid = np.abs(np.median(drawn.points, axis=(0, 1)) - np.median(own.points, axis=0)) / home.sd
    axis = int(np.where(density.smooth, slid, 0).argmax())
    if slid[axis] > MAX_SLIDE:
        name = density.space.spread([rv.name for rv in density.space.rvs])[axis]
        raise mismatch(
            f"chains that start at the draws move '{name}' by {slid[axis]:.2g} sd, so it has "
            "other data or other priors"
        )
