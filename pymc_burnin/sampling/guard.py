"""Whatever goes wrong in a run is recorded, and does not cost its draws."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class Guard:
    """While it is entered, Ctrl-C acts only inside an `attempt`, and only once in each.

    So a second Ctrl-C can skip a diagnosis, but not the work that hands over the draws.
    """

    def __init__(self) -> None:
        self.failures: list[BaseException] = []
        self._armed = self._installed = False

    def __enter__(self) -> Self:
        # Only the main thread gets signals, and a handler of the caller's own is left in place.
        if threading.current_thread() is threading.main_thread():
            self._installed = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if self._installed:
            signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Run a block, and record whatever ends it early."""
        try:
            self._armed = True
            yield
            self._armed = False
        except BaseException as failure:  # A panic in nutpie is not an Exception.
            self._armed = False
            self.failures.append(failure)

    def repeat_interrupt(self) -> None:
        """Within an attempt, raise a Ctrl-C again that was lost, as it is inside a destructor."""
        if not self._armed:
            raise KeyboardInterrupt

    def _interrupt(self, *_: object) -> None:
        if self._armed:
            self._armed = False
            raise KeyboardInterrupt
