"""MrBayes's ``.p`` files: the generation, the log likelihood, the log prior, then the variables."""

from pymc_burnin.adapters.sheet import Sheet
from pymc_burnin.adapters.table import Table

LIKELIHOODS, PRIORS = ("lnl", "lnlike"), ("lnpr", "lnprior")


def read_table(table: Table) -> Sheet | None:
    frame = table.frame
    words = [str(name).lower() for name in frame.columns[:3]]
    if len(words) < 3 or words[0] != "gen" or words[1] not in LIKELIHOODS:
        return None
    # Versions before 3.2.2 do not log the prior.
    records = {"lp": frame.iloc[:, 1] + frame.iloc[:, 2]} if words[2] in PRIORS else {}
    return Sheet(frame, list(frame.columns[1:]), records, step=frame.iloc[:, 0])
