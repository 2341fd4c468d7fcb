"""Draws in a table: a row for each draw, a column for each scalar."""

import numpy as np
import pandas as pd
import xarray as xr

from pymc_burnin.estimation.columns import Array

# How ArviZ, CmdStanPy and R's posterior package name the two positions.
CHAIN_NAMES = ("chain", "chain__", ".chain")
DRAW_NAMES = ("draw", "iter__", ".iteration", "draw__", ".draw")
# Stan records these beside the parameters.
STAN_STATS = {
    "lp__": "lp",
    "divergent__": "diverging",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "energy__": "energy",
}


def row_positions(frame: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Return the chains' labels, each row's chain, and each row's place in its chain."""
    chain = _position(frame, CHAIN_NAMES, np.zeros(len(frame), dtype=int))
    draw = _position(frame, DRAW_NAMES, np.arange(len(frame)))
    rows = pd.DataFrame({"chain": chain, "draw": draw})
    if rows.isna().any(axis=None):
        raise ValueError(f"Row {rows.isna().any(axis=1).argmax()} has no chain or no draw.")
    if rows.duplicated().any():
        chain, draw = rows[rows.duplicated()].iloc[0]
        raise ValueError(
            f"Draw {draw} of chain {chain} has more than one row. "
            "Give one row for each draw and one column for each variable."
        )
    codes, labels = pd.factorize(rows["chain"], sort=True)
    place = rows.groupby("chain")["draw"].rank().to_numpy(dtype=int) - 1
    return np.asarray(labels), codes, place


def frame_groups(frame: pd.DataFrame) -> tuple[xr.Dataset, xr.Dataset]:
    """Return the variables and Stan's statistics. Shorter chains are padded with NaN."""
    if frame.empty:
        raise ValueError("The DataFrame has no draws.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"The DataFrame has more than one column named {repeated!r}.")
    labels, chain, place = row_positions(frame)
    variables, stats = {}, {}
    for name, column in frame.infer_objects().items():
        if name in CHAIN_NAMES + DRAW_NAMES:
            continue
        numeric = column.dtype.kind in "biuf"
        values = np.full((len(labels), place.max() + 1), np.nan, float if numeric else object)
        values[chain, place] = column.to_numpy(dtype=values.dtype, na_value=np.nan)
        if name in STAN_STATS:
            stats[STAN_STATS[name]] = (("chain", "draw"), values)
        else:
            variables[str(name)] = (("chain", "draw"), values)
    return xr.Dataset(variables, {"chain": labels}), xr.Dataset(stats, {"chain": labels})


def _position(frame: pd.DataFrame, names: tuple[str, ...], default: Array) -> Array:
    for name in names:
        if name in frame.columns:
            return np.asarray(frame[name])
        if name in frame.index.names:
            return np.asarray(frame.index.get_level_values(name))
    return default
