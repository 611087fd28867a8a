"""Whether a small phase with no unit is in radians."""

import numpy as np

from elements.inputs.pieces import Array

FEWEST_ROWS = 10


def is_in_radians(f: Array, phase: Array, decibels: Array) -> bool:
    """Whether it then obeys Bode's gain-phase relation, phase = (pi/2) d ln|H| / d ln f roughly.

    That is integrated to smooth the noise. Nothing shows the opposite: a delay, or a corner far above the
    data, gives a phase in radians with as little slope as one in degrees. Nor does the model, whose values
    are only guesses.
    """
    rows = np.flatnonzero((f > 0) & ~np.isnan(phase + decibels))
    if len(np.unique(f[rows])) < FEWEST_ROWS:
        return False
    rows = rows[f[rows].argsort()]
    phase, nepers = np.unwrap(phase[rows]), decibels[rows] * np.log(10) / 20
    expected = np.append(0, np.cumsum((phase[1:] + phase[:-1]) * np.diff(np.log(f[rows])))) / np.pi
    return bool((nepers - expected).std() < 0.5 * expected.std())
