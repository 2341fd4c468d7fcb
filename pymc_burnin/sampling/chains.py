"""What the driver asks of a sampler."""

from collections.abc import Iterator
from typing import Any, Protocol


class Chains(Protocol):
    """A set of chains that can be made longer."""

    resumable: bool
    """Whether `advance` continues the chains, as opposed to replacing them."""
    tune: int
    done: list[int]
    """Iterations made by each chain, tuning included."""

    def advance(self, draws: int) -> Iterator[None]:
        """Bring every chain to ``draws`` draws after tuning, yielding as the work goes on."""

    def collect(self, length: int, seconds: float) -> Any:
        """Return the first ``length`` iterations as ``pm.sample`` would.

        The tuning draws are always included if there are no others.
        """

    def close(self) -> None:
        """Release processes and threads."""
