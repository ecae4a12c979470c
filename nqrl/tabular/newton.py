"""What the solvers share: when to stop, and the linear solve of a policy-iteration round."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, bicgstab

from nqrl.interface import Array
from nqrl.tabular.mdp import MDP

_PRECISION = 1e-13  # a residual under this share of the returns' size is rounding


def tolerance(mdp: MDP, values: Array) -> float:
    return _PRECISION * float(max(np.abs(values).max(), np.abs(mdp.reward).max()))


def correction(linear: Callable[[Array], Array], residual: Array, accuracy: float) -> Array:
    """Roughly the x with x = residual + linear(x), to a relative `accuracy`.

    A Krylov method keeps the cost linear in the MDP's size, where a factorisation fills in.
    The next round measures what is left, so an unfinished solve is no fault.
    """
    size, norm = residual.size, np.abs(residual).max()
    system = LinearOperator((size, size), lambda x: x - linear(x), dtype=np.float64)
    x, _ = bicgstab(system, residual.ravel() / norm, rtol=accuracy, maxiter=500)
    return norm * x.reshape(residual.shape)
