"""What a transition matrix says about convergence, before any function is averaged."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pymc_burnin.theory.arguments import Floats, Numbers, as_floats, require, unwrap
from pymc_burnin.theory.finite import spectrum, structure
from pymc_burnin.theory.finite.envelope import LEAST_ALPHA, envelope

# M can reach pi**-0.5, and its computation squares that.
LEAST_LOG_PI = -700


class ChainConstants:
    """The constants of `FiniteChain`, each computed when first asked for."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = structure.as_transition_matrix(matrix)
        self._balanced_log_pi = structure.reversible_log_pi(self._matrix)

    def __repr__(self) -> str:
        kind = "reversible" if self.reversible else "not reversible"
        return f"<{type(self).__name__}: {self.states} states, {kind}>"

    @property
    def states(self) -> int:
        """The number of states."""
        return int(self._matrix.shape[0])

    @property
    def reversible(self) -> bool:
        """Whether detailed balance holds."""
        return self._balanced_log_pi is not None

    @cached_property
    def period(self) -> int:
        """The period: 1 for an aperiodic chain."""
        return structure.period(self._matrix)

    @cached_property
    def pi(self) -> Floats:
        """The stationary distribution."""
        pi = np.exp(self._log_pi)
        pi.flags.writeable = False
        return pi

    @property
    def Lambda(self) -> float:
        """The largest eigenvalue on mean-zero functions. Needs a reversible chain."""
        self._require_reversible("Lambda")
        return 1 - self._ends[0]

    @property
    def beta(self) -> float:
        """``||P - S||`` on L2: a singular value, and an eigenvalue's size only if reversible."""
        beta = 1 - self.gap
        # Rounding must not widen a tiny gap.
        return math.nextafter(beta, 1) if 1 - beta > self.gap else beta

    @cached_property
    def gap(self) -> float:
        """``1 - beta``: 0 where there is no spectral gap, as for a periodic chain."""
        if not structure.has_gap(self._matrix):
            return 0.0
        if not self.reversible:
            return spectrum.singular_gap(self._matrix, self._log_pi)
        low, high = self._ends
        return min(low, spectrum.resolved(2 - high))

    @property
    def alpha(self) -> float:
        """A rate with ``||P**n - S|| <= M alpha**n`` on L1: ``max(beta, 0.05)`` if reversible."""
        return self._envelope[0]

    @property
    def M(self) -> float:
        """The constant that goes with `alpha`: at least 1, and valid for every n >= 0."""
        return self._envelope[1]

    def distance(self, start: ArrayLike, p: ArrayLike = np.inf, *, log: bool = False) -> Numbers:
        """Return the norm of ``d nu / d pi - 1`` in Lp(pi).

        Parameters
        ----------
        start : int or array_like
            A state, or the distribution nu.
        p : float or array_like, default inf
            Order of the norm, in [1, inf].
        log : bool, default False
            Return the natural logarithm, which cannot overflow.

        Returns
        -------
        float or ndarray
        """
        p = as_floats("p", p)
        require(p >= 1, "p", p, "be at least 1")
        nu = self._as_start(start)
        with np.errstate(divide="ignore", over="ignore"):
            log_sizes = np.where(nu > 0, np.log(np.abs(nu - self.pi)) - self._log_pi, 0)
            log_norm = self._log_norm(log_sizes, p)
            return unwrap(log_norm if log else np.exp(log_norm))

    @cached_property
    def _log_pi(self) -> Floats:
        if self._balanced_log_pi is None:
            return structure.general_log_pi(self._matrix)
        return self._balanced_log_pi

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return spectrum.reversible_ends(self._matrix, self._log_pi)

    @cached_property
    def _envelope(self) -> tuple[float, float]:
        rarest = self._log_pi.min()
        if rarest < LEAST_LOG_PI:
            raise ValueError(
                f"matrix has a state of probability exp({rarest:.0f}), too rare to compute M. "
                "The Lp theorems do without it."
            )
        if self.states > structure.MAX_DENSE_STATES:
            self._require_gap("(alpha, M) for so many states")
            return max(self.beta, LEAST_ALPHA), math.sqrt(math.expm1(-rarest))
        if self.reversible or self.period > 1:
            self._require_gap("(alpha, M)")
        root = np.sqrt(self.pi)
        step = spectrum.on_l2(self._matrix, self._log_pi).toarray() - np.outer(root, root)
        return envelope(step, root, self.beta, self.reversible)

    def _log_norm(self, log_sizes: Floats, p: Floats) -> Floats:
        """Return the logarithm of a function's Lp(pi) norm, from those of its absolute values."""
        order = np.where(p < np.inf, p, 1)
        log_moment = np.logaddexp.reduce(order[..., None] * log_sizes + self._log_pi, axis=-1)
        return np.where(p < np.inf, log_moment / order, log_sizes.max())

    def _as_start(self, start: ArrayLike) -> Floats:
        nu = as_floats("start", start)
        if nu.ndim == 0:
            is_state = np.arange(self.states) == nu
            require(is_state.any(), "start", nu, f"be a state from 0 to {self.states - 1}")
            return np.where(is_state, 1.0, 0.0)
        self._require_one_per_state("start", nu)
        total = require(nu >= 0, "start", nu, "hold probabilities").sum()
        require(abs(total - 1) <= structure.ROUNDING, "start", np.asarray(total), "sum to 1")
        return np.asarray(nu / total)

    def _require_one_per_state(self, name: str, values: Floats) -> None:
        if values.shape != (self.states,):
            raise ValueError(
                f"{name} must have one value for each of the {self.states} states, "
                f"got shape {values.shape}."
            )

    def _require_reversible(self, subject: str) -> None:
        if not self.reversible:
            raise ValueError(
                f"{subject} needs a reversible chain, and matrix is not reversible. "
                "Use beta and the Lp theorems."
            )

    def _require_gap(self, subject: str) -> None:
        if self.beta == 1:
            cause = f"is periodic, with period {self.period}" if self.period > 1 else "has beta = 1"
            raise ValueError(
                f"{subject} needs a spectral gap, and matrix {cause}. "
                "The exact error is still available."
            )
