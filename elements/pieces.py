"""The one form in which solvers meet an input: polynomial and exponential pieces."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Pieces:
    """From starts[k] until starts[k + 1], with tau = t - starts[k], the value is

    sum_i polynomial[k, i] tau**i + Re sum_j amplitudes[k, j] exp(exponents[j] tau).

    `starts` rises strictly, and the first piece also covers all earlier times. Where `corners[k]` is
    false, piece k carries on smoothly from the one before, so a solver need not restart there.
    """

    starts: Array
    polynomial: Array
    exponents: NDArray[np.complex128]
    amplitudes: NDArray[np.complex128]
    corners: NDArray[np.bool_]
