"""The questions that users ask of a trace."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack, cast

from pymc_burnin.adapters.known import KnownConstants, read_settings
from pymc_burnin.adapters.rows import choose_rows
from pymc_burnin.adapters.selection import read_trace
from pymc_burnin.adapters.threads import one_blas_thread
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.assess import assess
from pymc_burnin.estimation.settings import Recipe
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import warn
from pymc_burnin.report.targets import Target
from pymc_burnin.search import search_modes


class Options(TypedDict, total=False):
    """The keyword arguments of `diagnose`, which every function of draws passes on."""

    filter_vars: str | None
    coords: Coords
    group: str
    ignore: VarNames
    n0: int | None
    recipe: Recipe
    p: float
    constants: KnownConstants
    model: Any
    random_seed: Any


def options_in(arguments: Mapping[str, Any]) -> Options:
    """Pick the options of `diagnose` from a public function's ``locals()``."""
    return cast(Options, {k: v for k, v in arguments.items() if k in Options.__optional_keys__})


def diagnose(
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
) -> Diagnosis:
    """Estimate the spectral gap, the burn-in and a bound on the error of each mean.

    Where the trace cannot support a bound it is ``inf``, and one `BurninWarning` says why.

    Parameters
    ----------
    data : draws
        A DataTree, Dataset, DataArray, MultiTrace, DataFrame, dict of arrays, array ordered
        ``(chain, draw, ...)``, the path of a trace file, or a list of paths with a chain each.
    var_names, filter_vars, coords
        Choose the scalars that are reported, as in ArviZ. The verdict, the cut and each bound
        still rest on every variable. `coords` on ``chain`` or ``draw`` selects draws to analyse.
    group : str, default "posterior"
    ignore : str or list of str, optional
        Variables to leave out of the analysis altogether.
    n0 : int, optional
        Impose this cut. If it leaves part of a transient in, the bounds include that bias.
    recipe : {"observed", "l2", "lp"}, default "observed"
        Restart Rudolf's recipe where the chains are seen to arrive, with the displacement seen
        there; or apply his worst-case recipe for functions in L2, or in Lp.
    p : float, default 4
        The order of ``recipe="lp"``, above 2.
    constants : dict or (FiniteChain, start), optional
        Known values of ``"Lambda"``, ``"beta"``, ``"alpha"``, ``"M"``, ``"distance"`` and
        ``"norm"`` (a number, or a dict by variable); or ``"chain"`` and ``"start"``.
    model : pymc.Model, optional
        The model that made the draws. It is searched for modes that no chain reached.
    random_seed : int or Generator, optional
        Makes that search repeatable.

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> import numpy as np
    >>> draws = np.random.default_rng(0).normal(size=(4, 1000))
    >>> draws[:, :50] += 20
    >>> 50 <= diagnose(draws).n0 < 55
    True
    """
    found = examine(data, var_names, **options_in(locals()))
    warn(found.problems, found.notes, stacklevel=2)
    return found


def examine(data: Any, var_names: VarNames = None, **options: Unpack[Options]) -> Diagnosis:
    """Diagnose draws without a warning. A `Diagnosis` can still take a selection or a model."""
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"Unexpected arguments {unknown}; see help(pymc_burnin.diagnose).")
    defaults = diagnose.__kwdefaults__ or {}
    given: dict[str, Any] = {**defaults, **options}
    selection = (var_names, given.pop("filter_vars"), given.pop("coords"))
    model, seed = given.pop("model"), given.pop("random_seed")
    if isinstance(data, Diagnosis):
        if changed := [name for name, value in given.items() if value != defaults[name]]:
            raise ValueError(f"A Diagnosis is already computed; pass {changed[0]}= to diagnose.")
        return _searched(data.select(*selection), model, seed)
    whole = read_trace(data, selection[-1], given["group"], given["ignore"])
    trace, rows = choose_rows(whole, *selection)
    settings = read_settings(whole, rows, *(given[k] for k in ("n0", "recipe", "p", "constants")))
    with one_blas_thread():
        found = Diagnosis(whole, assess(whole.columns(), settings, whole.record), trace, rows)
    return _searched(found, model, seed)


def _searched(found: Diagnosis, model: Any, random_seed: Any) -> Diagnosis:
    if model is None:
        return found
    whole, start = found.whole, found.draws // 2 if found.n0 is None else found.n0
    draws = whole.dataset.assign(whole.ignored).isel(draw=slice(start, None))
    search = search_modes(
        model, draws, random_seed=random_seed, progressbar=True, stats=whole.stats
    )
    return found.with_search(search)


def diagnosed(data: Any, var_names: VarNames, options: Options) -> Diagnosis:
    """Diagnose for a public function, and warn its caller unless `diagnose` already has."""
    found = examine(data, var_names, **options)
    if is_news(data, options):
        warn(found.problems, found.notes, stacklevel=3)
    return found


def is_news(data: Any, options: Options) -> bool:
    """Tell whether a call finds out more than `diagnose` has already warned of."""
    return not isinstance(data, Diagnosis) or options.get("model") is not None


def burn_in_of(found: Diagnosis) -> int:
    """Return n0 for a public function, with a warning of whatever else is wrong."""
    if found.n0 is None:
        raise found.no_answer("burn-in")
    warn(found.problems, found.notes, stacklevel=3)
    return found.n0


def recommend_burnin(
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
) -> int:
    """Return how many draws to discard from each chain.

    Parameters
    ----------
    data : draws or Diagnosis
    var_names, filter_vars, coords, group, ignore, n0, recipe, p, constants
        As in `diagnose`.

    Raises
    ------
    NoAnswerError
        If the chains are not seen to settle.
    """
    return burn_in_of(examine(data, var_names, **options_in(locals())))


def draws_needed(
    data: Any,
    target: Target,
    var_names: VarNames = None,
    *,
    quantiles: Sequence[float] | None = None,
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
) -> int:
    """Return how many draws each chain must keep, after the burn-in, to reach an accuracy.

    Parameters
    ----------
    data : draws or Diagnosis
    target : float or dict
        The largest `rmse_bound` wanted: in posterior standard deviations, or a dict from variable
        name to an error in that variable's units. Constant variables are skipped.
    quantiles : list of float, optional
        These quantiles, such as ``[0.025, 0.975]``, must meet the target as well as the means.
    var_names, filter_vars, coords, group, ignore, n0, recipe, p, constants, model, random_seed
        As in `diagnose`.

    Raises
    ------
    NoAnswerError
        If a variable in the target has no bound.
    """
    found = examine(data, var_names, **options_in(locals()))
    needed = found.draws_needed(target, quantiles)
    warn([], found.notes, stacklevel=2)
    return needed
