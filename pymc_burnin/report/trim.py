"""Making the cut."""

from typing import Any

from pymc_burnin.adapters.cut import cut_draws
from pymc_burnin.adapters.groups import opened, read_groups, with_sample_dims
from pymc_burnin.adapters.known import KnownConstants, check_n0
from pymc_burnin.adapters.rows import checked
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.report.diagnose import burn_in_of, examine, options_in
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import warn


def trim(
    data: Any,
    var_names: VarNames = None,
    *,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
    ignore: VarNames = None,
    n0: int | None = None,
    recipe: Recipe = "observed",
    p: float = 4,
    constants: KnownConstants = None,
    model: Any = None,
    random_seed: Any = None,
) -> Any:
    """Return the trace without its burn-in, as the same type; files give a DataTree.

    Every group that follows the posterior's draws is cut, with all its variables and chains.
    Prior, warm-up and data groups stay whole. The attribute ``burnin_n0`` counts the draws cut so
    far.

    Parameters
    ----------
    data : draws
        Left unchanged; the result shares its memory.
    n0 : int, optional
        Make this cut. Nothing is estimated, unless `coords` selects the draws that it counts.
    coords, group, ignore, recipe, p, constants
        As in `diagnose`. They decide the cut, not what is returned.
    var_names, filter_vars, model, random_seed
        As in `diagnose`. They decide only which problems are warned of.

    Raises
    ------
    NoAnswerError
        If the chains are not seen to settle.
    """
    if isinstance(data, Diagnosis):
        raise TypeError("trim needs the draws themselves: pb.trim(draws, n0=diagnosis.n0).")
    options, data = options_in(locals()), opened(data)
    selects_draws = "draw" in checked(coords)
    if n0 is not None and not selects_draws:
        n0 = imposed_cut(data, n0, group)
    else:
        found = examine(data, var_names, **options)
        n0 = burn_in_of(found)
        if selects_draws:
            # n0 counts the selected draws; the cut falls just before the first one that is kept.
            first = found.trace.dataset["draw"].values[n0]
            n0 = int((_draw_labels(data, group) == first).argmax())
    remarks: list[str] = []
    trimmed = cut_draws(data, n0, group, remarks.append)
    warn([], remarks, stacklevel=2)
    return trimmed


def imposed_cut(data: Any, n0: Any, group: str) -> int:
    return check_n0(n0, len(_draw_labels(data, group)))


def _draw_labels(data: Any, group: str) -> Any:
    return with_sample_dims(read_groups(data, group).draws)["draw"].values
