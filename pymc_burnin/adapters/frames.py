"""What the columns of a DataFrame or a plain table mean, told from their names and values."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pymc_burnin.adapters.sheet import Sheet, from_long, is_whole
from pymc_burnin.estimation.columns import Array

# How ArviZ, CmdStanPy and R's posterior package name the two positions.
CHAIN_NAMES = ("chain", "chain__", ".chain")
DRAW_NAMES = ("draw", "iter__", ".iteration", "draw__", ".draw")
# A variable may bear one of these names too, so its values decide.
STEP_NAMES = (*DRAW_NAMES, "iteration", "iter", "sample", "state", "gen", "generation", "step")
ROW_LABELS = re.compile(r"|index|unnamed: \d+|\.\.\.\d+")
# The two columns of a table with a row for each variable of each draw, as ggmcmc's.
LONG_FORMS = (("parameter", "value"), ("variable", "value"), (".variable", ".value"))
# Stan records these beside the parameters.
STAN_STATS = {
    "lp__": "lp",
    "divergent__": "diverging",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "int_time__": "int_time",
    "energy__": "energy",
}
# Only Pathfinder, ADVI and the Laplace approximation write these.
STAN_APPROXIMATION = {"lp_approx__", "log_g__", "log_q__"}
# A counter rises in at least this share of the rows: in all but those where a chain starts.
# A reversible chain rises as often as it falls.
RISING = 0.9
# A column of any name is a counter only if it keeps its stride for this long, as no chain does.
STRIDES = 20


def frame_sheet(frame: pd.DataFrame) -> Sheet:
    if frame.empty:
        raise ValueError("The DataFrame has no draws.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"The table has more than one column named {repeated!r}.")
    frame = frame.infer_objects()
    words = {name: str(name).strip().lower() for name in [*frame.index.names, *frame.columns]}
    chain, chain_columns = _chain(frame, words)
    others = {words[name]: name for name in frame.columns if name not in chain_columns}
    steps = _named(words, STEP_NAMES)
    rest = {word for word in others if word not in STEP_NAMES and not ROW_LABELS.fullmatch(word)}
    for label, value in LONG_FORMS:
        if steps and rest == {label, value} and frame[others[label]].dtype.kind == "O":
            columns = (frame[others[word]].to_numpy() for word in (label, value))
            return from_long(chain, numbered(_column(frame, steps[0])), *columns)
    step, counters, notes = _step(frame, words, chain)
    stats = {name: words[name] for name in frame.columns if words[name] in STAN_STATS}
    repeats, weights, remarks = _repeats(frame, others, has_steps=step is not None)
    taken = {*chain_columns, *counters, *stats, *weights}
    return Sheet(
        frame,
        [name for name in frame.columns if name not in taken],
        {STAN_STATS[word]: frame[name] for name, word in stats.items()},
        chain,
        step,
        repeats,
        markov=STAN_APPROXIMATION.isdisjoint(others),
        notes=[*notes, *remarks],
    )


def _named(words: dict[Any, str], wanted: tuple[str, ...]) -> list[Hashable]:
    """Return the columns and index levels that bear these names, in the order of `wanted`."""
    return sorted((n for n in words if words[n] in wanted), key=lambda n: wanted.index(words[n]))


def _chain(frame: pd.DataFrame, words: dict[Any, str]) -> tuple[Array | None, list[Hashable]]:
    named = _named(words, (*CHAIN_NAMES, "walker"))
    columns = {name: _column(frame, name) for name in named}
    found = [
        name
        for name, values in columns.items()
        if name in CHAIN_NAMES or values.dtype.kind != "f" or _are_whole(values)
    ]
    if not found:
        return None, []
    labels = columns[found[0]]
    whole = labels.dtype.kind == "f" and is_whole(labels).all()
    return labels.astype(int) if whole else labels, found


def _step(
    frame: pd.DataFrame, words: dict[Any, str], chain: Array | None
) -> tuple[Array | None, list[Hashable], list[str]]:
    """Return the rows' step numbers, the columns that only count or label rows, and a note."""
    codes = np.zeros(len(frame), dtype=int) if chain is None else pd.factorize(chain)[0]
    order = np.argsort(codes, kind="stable")
    steps: dict[Hashable, Array] = {}
    for name in _named(words, STEP_NAMES):
        values = _column(frame, name)
        if name in DRAW_NAMES:
            steps[name] = numbered(values)
        elif _are_whole(values := _as_numbers(values)) and (
            (np.diff(values[order]) > 0).sum() >= RISING * (len(values) - 1)
            or not (steps or pd.DataFrame({0: codes, 1: values}).duplicated().any())
        ):
            steps[name] = values
    labels = [
        name
        for name in frame.columns
        if ROW_LABELS.fullmatch(words[name])
        and (frame[name].dtype.kind not in "biuf" or _are_whole(_as_numbers(frame[name])))
        and (words[name] != "index" or frame[name].is_unique)
    ]
    strided = [name for name in _strided(frame, order) if name not in steps and frame.shape[1] > 1]
    # Any counter shows where chains were joined, but its order is not theirs within a chain column.
    counting = [*steps.values(), *(frame[name].to_numpy() for name in strided if chain is None)]
    unknown = ", ".join(repr(n) for n in strided if not ROW_LABELS.fullmatch(words[n]))
    notes = [f"Left out, as they only count the rows: {unknown}."] * bool(unknown)
    return next(iter(counting), None), [*steps, *labels, *strided], notes


def _strided(frame: pd.DataFrame, order: Array) -> list[Hashable]:
    """Find the columns of whole numbers that rise by a fixed stride."""
    if len(frame) <= STRIDES:
        return []
    head = frame.iloc[order[: STRIDES + 1]].select_dtypes(["integer", "floating"], "timedelta")
    values = head.to_numpy(dtype=float, na_value=np.nan)
    with np.errstate(invalid="ignore"):
        strides = np.diff(values, axis=0)
        steady = is_whole(values).all(axis=0) & (strides > 0).all(axis=0)
        return [
            name
            for name, stride in zip(head.columns[steady], strides[-1, steady], strict=True)
            if (np.diff(_as_numbers(frame[name])[order]) == stride).mean() >= RISING
        ]


def _repeats(
    frame: pd.DataFrame, names: dict[str, Hashable], has_steps: bool
) -> tuple[Array | None, list[Hashable], list[str]]:
    """Return the weights, their column, and a note."""
    if ".log_weight" in names:  # R's posterior package
        return np.exp(_as_numbers(frame[names[".log_weight"]])), [names[".log_weight"]], []
    name = names.get("weight", names.get("weights"))
    if name is None or "lp__" in names or len(names) == 1:
        return None, [], []
    weights = _as_numbers(frame[name])
    if (weights < 0).any() or np.isnan(weights).all():
        return None, [], []
    if has_steps and not _are_whole(weights):
        return None, [], [f"{name!r} is read as a variable, and does not weight the draws."]
    note = f"{name!r} is read as the number of times that each row repeats."
    return weights, [name], [note] * ("minuslogpost" not in names)


def _column(frame: pd.DataFrame, name: Hashable) -> Array:
    return np.asarray(frame[name] if name in frame.columns else frame.index.get_level_values(name))


def _as_numbers(values: Any) -> Array:
    numbers = pd.to_numeric(pd.Series(values), errors="coerce")
    return np.asarray(numbers.to_numpy(dtype=float, na_value=np.nan))


def _are_whole(values: Array) -> bool:
    present = ~np.isnan(values)
    return bool(present.any() and is_whole(values[present]).all())


def numbered(labels: Array) -> Array:
    """Order draws by number, also if it is saved as text; other labels count as they appear."""
    numbers, absent = _as_numbers(labels), pd.isna(labels)
    times = labels.dtype.kind in "mM"  # whose nanoseconds a float would round
    if times or (np.isnan(numbers) & ~absent).any():
        numbers = pd.factorize(labels, sort=times)[0]
    return np.where(absent, np.nan, numbers)
