"""Stan's CSV: settings in comments, the sampler's records in columns that end in ``__``."""

import math
import re

import numpy as np

from pymc_burnin.adapters.frames import CHAIN_NAMES, STAN_APPROXIMATION, STAN_STATS
from pymc_burnin.adapters.sheet import Sheet
from pymc_burnin.adapters.table import Table
from pymc_burnin.estimation.columns import Array

SETTING = re.compile(r"\W*(\w+) *= *(\w+)")
APPROXIMATIONS = ("variational", "pathfinder", "laplace", "optimize")


def read_table(table: Table) -> Sheet | None:
    frame = table.frame
    words = {name: str(name).lower() for name in frame.columns}
    matches = (SETTING.match(comment[:200].lower()) for comment in table.comments.values())
    # The first of each name is the outermost.
    settings = dict(reversed([(match[1], match[2]) for match in matches if match]))
    # Without its comments, it is still Stan's unless another program has added the chains.
    bare = words[frame.columns[0]] == "lp__" and not {*words.values()} & {*CHAIN_NAMES, "draw"}
    if not (bare or ("stan_version_major" in settings and table.named)):
        return None
    fixed = settings.get("algorithm") == "fixed_param"
    warm_up = None if fixed else _warm_up(table, settings)
    return Sheet(
        frame,
        [name for name, word in words.items() if not word.endswith("__")],
        {STAN_STATS[word]: frame[name] for name, word in words.items() if word in STAN_STATS},
        chain=table.part,
        warm_up=warm_up,
        markov=settings.get("method") not in APPROXIMATIONS
        and STAN_APPROXIMATION.isdisjoint(words.values()),
        element=r"([^.\[]+)((?:\.\d+)+|\[[\d, ]+\])",
        notes=["Stan ran with fixed_param: no parameter was sampled."] * fixed,
    )


def _warm_up(table: Table, settings: dict[str, str]) -> Array:
    """Mark the rows before the comment that ends adaptation, or else as many as were set."""
    lines, part = table.frame.index, table.part
    saved = settings.get("save_warmup") in ("1", "true")
    count = int(settings.get("num_warmup", settings.get("warmup", "0")))  # RStan's name is second
    rows = math.ceil(count / max(int(settings.get("thin", "1")), 1)) * saved
    warm_up = np.arange(len(part)) - np.searchsorted(part, part) < rows
    for line, comment in table.comments.items():
        if "adaptation terminated" in comment[:100].lower():
            own = part == np.searchsorted(table.headers, line)
            warm_up[own] = lines[own] < line
    return np.asarray(warm_up)
