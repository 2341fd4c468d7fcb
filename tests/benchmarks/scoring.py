"""Score a method that cuts a trace and states the error of its mean, against known answers.

excess      RMSE after the method's cut over that after the best fixed cut, minus 1
miss        how often the truth lies outside mean +- 1.96 stated errors
width       median stated error over the true RMSE at the best fixed cut
refused     how often no finite error is stated
time_error  root mean square log error of the relaxation time
beta_cover  how often beta_upper is at least beta
time_upper  median relaxation time at beta_upper over the true one
"""

import warnings
import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy import linalg

import pymc_burnin as pb

SCORED = 4  # a method sees every variable, and is scored on the leading ones
Z95 = 1.96
LEAST_GAP = 1e-6  # keeps the log error finite when a method sees no gap


@dataclass(frozen=True)
class Answer:
    """What a method says about one run."""

    n0: np.ndarray | int  # common, or one a variable
    error: np.ndarray
    beta: float = np.nan
    beta_upper: float = np.nan
    status: str = "ok"


def diagnose(trace, errors):
    """The product's answer; `errors` picks a vector from its bounds. Half goes if none settles."""
    with warnings.catch_warnings(action="ignore"):
        found = pb.diagnose(trace)
    draws = (trace["posterior"] if isinstance(trace, xr.DataTree) else trace).sizes["draw"]
    n0 = draws // 2 if found.n0 is None else found.n0
    return Answer(n0, errors(found.rmse_bound), found.beta, found.beta_upper, str(found.status))


def product(run):
    """`pb.diagnose` on an array (chain, draw, variable)."""
    trace = xr.Dataset({"x": (("chain", "draw", "variable"), run)})
    return diagnose(trace, lambda bound: bound["x"].values[:SCORED])


def mser5(x):
    """White's rule on batches of five draws, averaged over chains; x is (chain, draw)."""
    batches = x[:, : x.shape[1] // 5 * 5].reshape(len(x), -1, 5).mean(axis=(0, 2))
    kept = [batches[cut:] for cut in range(batches.size // 2)]
    return 5 * int(np.argmin([rest.var() / rest.size for rest in kept]))


def lagged_components(run):
    """The largest modulus among the eigenvalues of the symmetrised lag-1 correlation."""
    x = run - run.mean(axis=(0, 1))
    x /= np.fmax(x.std(axis=(0, 1)), np.finfo(float).tiny)
    now, then = (part.reshape(-1, x.shape[-1]) for part in (x[:, :-1], x[:, 1:]))
    lagged = now.T @ then
    operator = linalg.pinvh(now.T @ now + then.T @ then, rtol=1e-10) @ (lagged + lagged.T)
    return float(np.abs(linalg.eigvals(operator)).max())


def peer(run, cut):
    """MSER-5 and ArviZ's MCSE for each variable, and time-lagged components after a given cut."""
    series = np.moveaxis(run[..., :SCORED], -1, 0)
    n0 = np.array([mser5(x) for x in series])
    error = [
        array_stats.mcse(x[:, k:], chain_axis=0, draw_axis=1, method="mean")
        for x, k in zip(series, n0, strict=True)
    ]
    return Answer(n0, np.array(error, float), lagged_components(run[:, cut:]))


def errors_by_cut(paths):
    """From errors (run, draw, variable) averaged over chains, those of the mean after each cut."""
    kept = np.arange(paths.shape[1], 0, -1)[:, None]
    return np.flip(np.flip(paths, 1).cumsum(axis=1), 1) / kept


def best_cut(by_cut, sd):
    """The fixed cut with the least mean square error, in hindsight."""
    return int(((by_cut / sd) ** 2).mean(axis=(0, 2)).argmin())


def accuracy(by_cut, sd, answers):
    """The columns that judge the cuts and the stated errors."""
    runs, draws, size = by_cut.shape
    n0 = np.array([np.broadcast_to(answer.n0, size) for answer in answers]).clip(max=draws - 1)
    actual = by_cut[np.arange(runs)[:, None], n0, np.arange(size)]
    stated = np.array([answer.error for answer in answers], float)
    stated[np.isnan(stated)] = np.inf
    best = best_cut(by_cut, sd)
    ideal = by_cut[:, best]
    return {
        "n0": np.median(n0),
        "best_n0": best,
        "excess": np.linalg.norm(actual / sd) / np.linalg.norm(ideal / sd) - 1,
        "miss": np.mean(np.abs(actual) > Z95 * stated),
        "width": np.median(stated / np.sqrt(np.mean(ideal**2, axis=0))),
        "refused": np.mean(np.isinf(stated)),
    }


def relaxation(beta, answers):
    """The columns that judge the rate, over the runs that were given a bound."""
    rates = np.array([(a.beta, a.beta_upper) for a in answers if np.isfinite(a.error).any()], float)
    if beta is None or not rates.size:
        return {}
    time, time_upper = (1 - beta) / np.fmax(1 - rates.T, LEAST_GAP)
    row = {"time_error": np.sqrt(np.mean(np.log(time) ** 2))}
    if not np.isnan(rates[:, 1]).all():
        row |= {"beta_cover": np.mean(rates[:, 1] >= beta), "time_upper": np.median(time_upper)}
    return row


def leading_refusal(answers):
    reasons = [answer.status for answer in answers if answer.status != "ok"]
    return max(reasons, key=reasons.count, default=None)


def score(case, runs, seed, *, use_peer=False):
    """One row of the table."""
    traces = case.simulate(np.random.default_rng([seed, zlib.crc32(case.name.encode())]), runs)
    by_cut = errors_by_cut((traces.mean(axis=1) - case.mean)[..., :SCORED])
    sd = np.broadcast_to(case.sd, traces.shape[-1])[:SCORED]
    cut = min(best_cut(by_cut, sd), traces.shape[2] // 2)
    answers = [peer(run, cut) if use_peer else product(run) for run in traces]
    row = accuracy(by_cut, sd, answers)
    if case.answerable:
        row |= relaxation(case.beta, answers)
    else:
        row = {column: row[column] for column in ("n0", "miss", "refused")}
    return {"answerable": case.answerable, **row, "refusal": leading_refusal(answers)}


def table(cases, runs, seed=0, *, use_peer=False):
    """A row for each case."""
    rows = {case.name: score(case, runs, seed, use_peer=use_peer) for case in cases}
    columns = "n0 best_n0 excess miss width refused time_error beta_cover time_upper refusal"
    return pd.DataFrame(rows.values(), list(rows), ["answerable", *columns.split()])


def figures(rows):
    """The overall figures of a table, as far as it has them."""
    good, hopeless = rows[rows.answerable], rows[~rows.answerable]
    found = {
        "excess_mean": good.excess.clip(lower=0).mean(),
        "excess_worst": good.excess.max(),
        "miss_mean": good.miss.mean(),
        "miss_worst": good.miss.max(),
        "width_median": good.width.median(),
        "width_worst": good.width.max(),
        "refused_worst": good.refused.max(),
        "unanswerable_refused_worst": hopeless.refused.min(),
        "time_error_mean": good.time_error.mean(),
        "beta_cover_worst": good.beta_cover.min(),
        "time_upper_worst": good.time_upper.max(),
    }
    return pd.Series(found).dropna()


def markdown(rows, title):
    """A data frame as a Markdown table, with `title` above its index."""

    def cell(value):
        if pd.isna(value) or isinstance(value, str):
            return "-" if pd.isna(value) else value
        return f"{value:.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"

    lines = [[title, *rows.columns], ["---"] * (1 + rows.shape[1])]
    lines += [map(cell, row) for row in rows.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
