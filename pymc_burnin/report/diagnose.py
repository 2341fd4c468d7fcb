"""The questions that users ask of a trace."""

from typing import Any, TypedDict, Unpack

from pymc_burnin.adapters.known import KnownConstants, read_settings
from pymc_burnin.adapters.selection import read_trace
from pymc_burnin.adapters.trace import Coords, VarNames
from pymc_burnin.estimation.assess import assess
from pymc_burnin.estimation.constants import Recipe
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import warn
from pymc_burnin.report.targets import Target
from pymc_burnin.report.threads import one_blas_thread


class Options(TypedDict, total=False):
    """The keyword arguments of `diagnose`, which every function of draws passes on."""

    filter_vars: str | None
    coords: Coords
    group: str
    n0: int | None
    recipe: Recipe
    p: float
    constants: KnownConstants


def diagnose(
    data: Any,
    var_names: VarNames = None,
    *,
    filter_vars: str | None = None,
    coords: Coords = None,
    group: str = "posterior",
    n0: int | None = None,
    recipe: Recipe = "observed",
    p: float = 4,
    constants: KnownConstants = None,
) -> Diagnosis:
    """Estimate the spectral gap, the burn-in and a bound on the error of each mean.

    Where the trace cannot support a bound it is ``inf``, and one `BurninWarning` says why.

    Parameters
    ----------
    data : draws
        A DataTree, InferenceData, Dataset, DataArray, MultiTrace, DataFrame, dict of arrays,
        array ordered ``(chain, draw, ...)``, or the path of a netCDF file or Zarr store.
    var_names, filter_vars, coords, group
        Select draws as in ArviZ. Slow modes are sought in the selected variables only.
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
    found = examine(
        data, var_names, filter_vars=filter_vars, coords=coords, group=group,
        n0=n0, recipe=recipe, p=p, constants=constants,
    )  # fmt: skip
    warn(found.problems, found.notes, stacklevel=2)
    return found


def examine(data: Any, var_names: VarNames = None, **options: Unpack[Options]) -> Diagnosis:
    """Diagnose draws without a warning. A `Diagnosis` is returned as it is."""
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"Unexpected arguments {unknown}; see help(pymc_burnin.diagnose).")
    defaults = diagnose.__kwdefaults__ or {}
    given: dict[str, Any] = {**defaults, **options}
    if isinstance(data, Diagnosis):
        if var_names is not None or given != defaults:
            raise ValueError(
                "A Diagnosis is already computed; pass selections and options to diagnose."
            )
        return data
    trace = read_trace(data, var_names, given["filter_vars"], given["coords"], given["group"])
    settings = read_settings(trace, given["n0"], given["recipe"], given["p"], given["constants"])
    with one_blas_thread():
        return Diagnosis(trace, assess(trace.columns(), settings, trace.record))


def diagnosed(data: Any, var_names: VarNames, options: Options) -> Diagnosis:
    """Diagnose for a public function, and warn its caller unless `diagnose` already has."""
    found = examine(data, var_names, **options)
    if found is not data:
        warn(found.problems, found.notes, stacklevel=3)
    return found


def burn_in_of(found: Diagnosis) -> int:
    """Return n0 for a public function, with a warning of whatever else is wrong."""
    if found.n0 is None:
        raise found.no_answer("burn-in")
    warn(found.problems, found.notes, stacklevel=3)
    return found.n0


def recommend_burnin(data: Any, var_names: VarNames = None, **options: Unpack[Options]) -> int:
    """Return how many draws to discard from each chain.

    Parameters
    ----------
    data : draws or Diagnosis
    var_names, **options
        As in `diagnose`.

    Raises
    ------
    NoAnswerError
        If the chains are not seen to settle.
    """
    return burn_in_of(examine(data, var_names, **options))


def draws_needed(
    data: Any, target: Target, var_names: VarNames = None, **options: Unpack[Options]
) -> int:
    """Return how many draws each chain must keep, after the burn-in, to reach an accuracy.

    Parameters
    ----------
    data : draws or Diagnosis
    target : float or dict
        The largest `rmse_bound` wanted: in posterior standard deviations, or a dict from variable
        name to an error in that variable's units. Constant variables are skipped.
    var_names, **options
        As in `diagnose`.

    Raises
    ------
    NoAnswerError
        If a variable in the target has no bound.
    """
    found = examine(data, var_names, **options)
    needed = found.draws_needed(target)
    warn([], found.notes, stacklevel=2)
    return needed
