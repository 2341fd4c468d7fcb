"""The logs of BEAST 1, BEAST 2 and RevBayes: the step, the log posterior, then the variables."""

from pymc_burnin.adapters.frames import CHAIN_NAMES
from pymc_burnin.adapters.sheet import Sheet, is_whole
from pymc_burnin.adapters.table import Table

STEPS = ("sample", "state", "iteration")
LOG_DENSITIES = ("posterior", "joint")  # BEAST 1 has renamed it.
REPLICATE = "replicate_id"  # RevBayes puts several runs in one file.


def read_table(table: Table) -> Sheet | None:
    frame = table.frame
    words = [str(name).lower() for name in frame.columns]
    density = next((word for word in LOG_DENSITIES if word in words[:3]), None)
    if words[0] not in STEPS or density is None or {*words} & {*CHAIN_NAMES}:
        return None
    if frame.columns.has_duplicates:  # An XML file may log one quantity twice.
        frame = frame.loc[:, ~(frame.columns.duplicated() & frame.T.duplicated().to_numpy())]
    names = {str(name).lower(): name for name in reversed(frame.columns)}
    step = frame.iloc[:, 0].to_numpy()
    if step.dtype.kind != "f" or not is_whole(step).any():
        return None
    taken = {frame.columns[0], names[density], names.get(REPLICATE)}
    return Sheet(
        frame,
        [name for name in frame.columns if name not in taken],
        {"lp": frame[names[density]]},
        chain=frame[names[REPLICATE]].astype(int) if REPLICATE in names else None,
        step=step,
    )
