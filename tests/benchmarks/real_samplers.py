"""Score `pb.diagnose` on real samplers, beside ArviZ's checks and MCSE.

Missing runs are drawn first, which takes about half an hour for all of them. They are kept in
the cache folder, so scoring again is quick. Empty it after changing a model or a sampler.

Every element of every variable is scored. `miss` counts only the runs that got an error.
ArviZ sees the uncut draws, and is
used as advised: its MCSE counts if R-hat, ESS and the divergences pass.
"""

import argparse
import pickle
import sys
import time
import warnings
import zlib
from functools import cache
from pathlib import Path

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr

from tests.benchmarks import scoring
from tests.benchmarks.samplers import PAIRINGS

ROUND = 10  # runs of each pairing at a time, so that an interrupted cache has some of each
RHAT_LIMIT, LEAST_ESS = 1.01, 400  # the advice of Vehtari et al. (2021)


def flatten(values, names):
    """Every element of the named variables, as one vector."""
    return np.concatenate([np.ravel(values[name]) for name in names])


def path_of(folder, pairing, run):
    return folder / pairing.name / f"{run}.pickle"


@cache
def prepared(pairing):
    problem = pairing.problem()
    return problem.means, pairing.sampler(problem)


def draw(pairing, run):
    """One run as the sampler gave it, with the truth."""
    means, sample = prepared(pairing)
    trace = sample(zlib.crc32(f"{pairing.name} {run}".encode()))
    groups = {name: trace[name].to_dataset() for name in ("posterior", "sample_stats")}
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = trace.attrs
    return {"trace": tree, "means": means}


def arviz(record):
    """ArviZ's MCSE, or no error where its checks fail."""
    draws, stats = record["trace"]["posterior"].to_dataset(), record["trace"]["sample_stats"]
    rhat, ess, mcse = (
        flatten(function(draws), record["means"])
        for function in (arviz_stats.rhat, arviz_stats.ess, arviz_stats.mcse)
    )
    diverged = "diverging" in stats and stats["diverging"].any()
    fails = (rhat > RHAT_LIMIT).any() or (ess < LEAST_ESS).any() or diverged
    return scoring.Answer(0, mcse + (np.inf if fails else 0))


def fill(folder, pairings, runs):
    """Draw the runs that the cache lacks."""
    for first in range(0, runs, ROUND):
        for pairing in pairings:
            for run in range(first, min(first + ROUND, runs)):
                path = path_of(folder, pairing, run)
                if path.exists():
                    continue
                began = time.process_time()
                path.parent.mkdir(parents=True, exist_ok=True)
                partial = path.with_suffix(".partial")
                partial.write_bytes(pickle.dumps(draw(pairing, run)))
                partial.replace(path)
                print(f"{pairing.name} {run}: {time.process_time() - began:.1f} s", file=sys.stderr)


def load(folder, pairing, runs):
    """Those of the first `runs` runs that the cache holds."""
    paths = (path_of(folder, pairing, run) for run in range(runs))
    return [pickle.loads(path.read_bytes()) for path in paths if path.exists()]


def errors(record):
    """Draws minus the truth, as (chain, draw, element)."""
    posterior, parts = record["trace"]["posterior"], []
    for name, mean in record["means"].items():
        values = posterior[name].transpose("chain", "draw", ...).values - mean
        parts.append(values.reshape(*values.shape[:2], -1))
    return np.concatenate(parts, axis=-1)


def score(records):
    """One row of the table."""
    deviations = np.array([errors(record) for record in records])
    by_cut = scoring.errors_by_cut(deviations.mean(axis=1))
    sd = np.median(deviations[:, :, by_cut.shape[1] // 2 :].std(axis=(1, 2)), axis=0)
    names = list(records[0]["means"])
    answers = [scoring.diagnose(r["trace"], lambda bound: flatten(bound, names)) for r in records]
    row = {}
    for prefix, given in (("", answers), ("arviz_", [arviz(record) for record in records])):
        runs = [run for run, answer in enumerate(given) if np.isfinite(answer.error).any()]
        stated = scoring.accuracy(by_cut[runs], sd, [given[run] for run in runs]) if runs else {}
        row[f"{prefix}refused"] = scoring.accuracy(by_cut, sd, given)["refused"]
        row[f"{prefix}miss"] = stated.get("miss")
    return {"n0": np.median([answer.n0 for answer in answers]), **row}


def main():
    known = {pairing.name: pairing for pairing in PAIRINGS}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cache", type=Path, default=Path(".cache/real_samplers"), metavar="DIR")
    parser.add_argument(
        "--pairings", nargs="+", choices=known, metavar="NAME", help=", ".join(known)
    )
    parser.add_argument("--runs", type=int, default=100, help="repeats of each pairing")
    parser.add_argument("--cached-only", action="store_true", help="draw no missing runs")
    args = parser.parse_args()
    pairings = [known[name] for name in args.pairings or known]
    if not args.cached_only:
        with warnings.catch_warnings(action="ignore"):  # far starts overflow
            fill(args.cache, pairings, args.runs)
    rows = {}
    for pairing in pairings:
        if not (records := load(args.cache, pairing, args.runs)):
            parser.error(f"{args.cache} holds no run of {pairing.name}")
        rows[pairing.name] = score(records)
    table = pd.DataFrame(rows.values(), list(rows), dtype=float)
    table.loc["mean"] = table.drop(columns="n0").mean()
    print(scoring.markdown(table, "pairing"))


if __name__ == "__main__":
    main()
