"""Making the cut."""

from typing import Any, Unpack

from pymc_burnin.adapters.cut import cut_draws
from pymc_burnin.adapters.groups import opened, read_groups, with_sample_dims
from pymc_burnin.adapters.known import check_n0
from pymc_burnin.adapters.trace import VarNames
from pymc_burnin.report.diagnose import Options, burn_in_of, examine
from pymc_burnin.report.diagnosis import Diagnosis
from pymc_burnin.report.problems import warn


def trim(data: Any, var_names: VarNames = None, **options: Unpack[Options]) -> Any:
    """Return the trace without its burn-in, as the same type; a store gives a DataTree.

    Every group that follows the posterior's draws is cut, with all its variables. Prior, warm-up
    and data groups stay whole. The attribute ``burnin_n0`` counts the draws cut so far.

    Parameters
    ----------
    data : draws
        Left unchanged; the result shares its memory.
    var_names, **options
        As in `diagnose`. They decide n0, not what is returned. With ``n0=`` nothing is estimated.

    Raises
    ------
    NoAnswerError
        If the chains are not seen to settle.
    """
    if isinstance(data, Diagnosis):
        raise TypeError("trim needs the draws themselves: pb.trim(draws, n0=diagnosis.n0).")
    data, group = opened(data), options.get("group", "posterior")
    if options.keys() <= {"n0", "group"} and options.get("n0") is not None:
        n0 = imposed_cut(data, options["n0"], group)
    else:
        found = examine(data, var_names, **options)
        n0 = burn_in_of(found)
        if "draw" in (options.get("coords") or {}):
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
