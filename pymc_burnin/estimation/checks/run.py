"""What the earlier stages have found, which is all that a check may look at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pymc_burnin.estimation.columns import Array
from pymc_burnin.estimation.functions.screen import LEADING
from pymc_burnin.estimation.settings import SamplerRecord, Settings
from pymc_burnin.estimation.spectrum.rates import Rates
from pymc_burnin.estimation.spectrum.scalars import Scalars
from pymc_burnin.estimation.transient.cut import Cut

# Draws are advised for this many times the minimum, since a short run understates its time.
ADVICE_FACTOR = 3


@dataclass(frozen=True)
class Run:
    """Positions count from the first draw that is analysed."""

    chains: int
    draws: int
    tested: int  # distinct columns
    record: SamplerRecord
    settings: Settings
    cut: Cut
    scalars: Scalars
    rates: Rates

    @property
    def kept(self) -> int:
        return self.draws - self.cut.draw

    @property
    def slowest_column(self) -> int:
        return int(self.rates.correlations[: -self.record.hidden or None].argmax())

    @cached_property
    def suspects(self) -> list[int]:
        """The columns with the largest errors, where a fault of the run would show."""
        errors: Array = np.where(self.scalars.sd > 0, self.scalars.density, 0)
        worst = [column for column in np.argsort(-errors)[:LEADING].tolist() if errors[column] > 0]
        return sorted(worst, key=lambda column: column >= len(errors) - self.record.hidden)
