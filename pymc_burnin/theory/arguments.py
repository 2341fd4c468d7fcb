"""Checks on the numbers that the formulas take, and the form of what they return."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
# A Python number when every argument is a scalar, else an array of the broadcast shape.
type Numbers = Any

# Counts are carried as floats, which hold every integer up to here.
MAX_COUNT = 2**53


def as_floats(name: str, value: ArrayLike) -> Floats:
    """Convert `value`, naming the argument if it is not real numbers."""
    try:
        array = np.asarray(value)
        if value is not None and array.dtype.kind in "biufO":
            return array.astype(np.float64, copy=False)
    except TypeError, ValueError, OverflowError:
        pass
    raise ValueError(f"{name} must be a real number or an array of them, got {value!r:.80}.")


def require(holds: Any, name: str, values: Floats, rule: str) -> Floats:
    """Return `values`, or raise a ValueError that quotes the first one breaking `rule`."""
    if np.count_nonzero(holds) < holds.size:  # several times quicker than .all() on small arrays
        culprit = np.broadcast_to(values, holds.shape)[~holds].flat[0]
        raise ValueError(f"{name} must {rule}, got {str(culprit).removesuffix('.0')}.")
    return values


def as_count(name: str, value: ArrayLike, least: int) -> Floats:
    """Check for whole numbers of at least `least`."""
    count = as_floats(name, value)
    holds = (count >= least) & (count < np.inf) & (np.floor(count) == count)
    return require(holds, name, count, f"be a whole number of at least {least}")


def as_exact_count(name: str, value: ArrayLike, least: int) -> Floats:
    """Check for whole numbers of at least `least` that a float tells from their neighbours."""
    count = as_count(name, value, least)
    return require(count <= MAX_COUNT, name, count, "be at most 2**53")


def as_single_count(name: str, value: ArrayLike, least: int) -> int:
    """Check for one whole number of at least `least`."""
    count = as_exact_count(name, value, least)
    if count.ndim:
        raise ValueError(f"{name} must be a single number, got shape {count.shape}.")
    return int(count)


def as_rate(name: str, value: ArrayLike) -> Floats:
    """Check for a convergence rate."""
    rate = as_floats(name, value)
    return require((rate >= 0) & (rate < 1), name, rate, "lie in [0, 1)")


def as_norm(name: str, value: ArrayLike) -> Floats:
    """Check for a finite size."""
    norm = as_floats(name, value)
    return require((norm >= 0) & (norm < np.inf), name, norm, "be finite and at least 0")


def as_logarithm(name: str, value: ArrayLike) -> Floats:
    """Check for the logarithm of a finite size."""
    logarithm = as_floats(name, value)
    return require(logarithm < np.inf, name, logarithm, "be a logarithm below infinity")


def as_log_norm(name: str, value: ArrayLike, is_log: bool) -> Floats:
    """Return the logarithm of a finite size, which `value` already is if `is_log`."""
    if is_log:
        return as_logarithm(name, value)
    with np.errstate(divide="ignore"):
        return np.log(as_norm(name, value))


def as_error(name: str, value: ArrayLike) -> Floats:
    """Check for the size of an error; inf and nan, which stand for "no bound", pass through."""
    error = as_floats(name, value)
    return require(~(error < 0), name, error, "be at least 0")


def as_moment(value: ArrayLike) -> Floats:
    """Check for the exponent p of the Lp theorems."""
    p = as_floats("p", value)
    return require(p > 2, "p", p, "be above 2")


def unwrap(result: Any) -> Numbers:
    """Turn a result without dimensions into a Python number."""
    return result if result.ndim else result.item()
