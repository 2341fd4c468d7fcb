"""The memory that a call takes, for tests and benchmarks."""

import tracemalloc


def with_peak(function, *arguments):
    """Return a call's result, and the most bytes that it held at once."""
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
