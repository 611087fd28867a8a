"""Runs of a small linear model, each by its own matrix exponential."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elements.inputs.pieces import Array, Pieces
from elements.inputs.sampling import sample
from powervars.derive.system import Assignment, Row, System
from powervars.solve.lanes.binding import Bound
from powervars.solve.linear.conditioning import SAFE_STIFFNESS
from powervars.solve.linear.dense import in_compiled_loop
from powervars.solve.linear.exponential import PLAIN_SQUARINGS
from powervars.solve.linear.forcing import Forcing
from powervars.solve.linear.thresholds import VECTOR
from powervars.solve.options import Options

# Beyond this many states and terms of inputs, a single run's products fill the vectors as well.
MOST_ENTRIES = 16
# A batch's samples should stay in the processor's cache.
_NUMBERS_A_BATCH = 400_000


class ExactLanes:
    """The system is linear, and reads no rate of an input."""

    vector = VECTOR

    def __init__(self, system: System, inputs: Sequence[Pieces], options: Options, times: Array) -> None:
        self._system, self._inputs, self._times, self._span = system, inputs, times, times[-1] - options.t0
        gain, dynamics, starts, states = Forcing.of(np.eye(len(inputs)), inputs, options.t0, times.item(-1))
        # Each entry costs a row and a column in every lane, so those that are always zero or unread go.
        kept = (states.any(axis=0) | dynamics.any(axis=1)) & (gain.any(axis=0) | dynamics.any(axis=0))
        self._forcing = Forcing(gain[:, kept], dynamics[kept][:, kept], starts, states[:, kept])
        self.size = len(system.states) + len(self._forcing.dynamics)
        self.batch = 8 * min(max(_NUMBERS_A_BATCH // (8 * len(times) * len(system.states)), 4), 125)

    def _gradients(self, bound: Bound) -> dict[str, Array]:
        """Each variable's coefficients, by known and by lane."""
        knowns, lanes = self._system.knowns, np.empty(len(bound.usual))
        units = np.eye(len(knowns))[:, :, None] + np.zeros(len(lanes))
        found = dict(zip(knowns, units))

        def known_part(row: Row) -> Any:
            terms = ((factor, found[name]) for name, factor in row.terms.items() if name in found)
            products = [(float(a) if a.is_Number else sample(a, lanes, bound.numbers)) * b for a, b in terms]
            return sum(products[1:], products[0]) if products else 0 * units[0]

        for block in self._system.blocks:
            if isinstance(block, Assignment):
                found[block.target] = known_part(block.row)
                continue
            left = np.zeros((len(lanes), len(block.rows), len(block.unknowns)))
            for i, row in enumerate(block.rows):
                for j, name in enumerate(block.unknowns):
                    if name in row.terms:
                        left[:, i, j] = sample(row.terms[name], lanes, bound.numbers)
            right = np.array(list(map(known_part, block.rows))).transpose(2, 0, 1)
            found.update(zip(block.unknowns, np.linalg.solve(left, -right).transpose(1, 2, 0)))
        return found

    def variables(self, names: Sequence[str], bound: Bound, count: int) -> dict[str, Array] | None:
        """By time, for the first `count` lanes, or None if any run is singular or calls for more digits."""
        system, n, (gain, dynamics, starts, _) = self._system, len(bound.x0), self._forcing
        try:
            gradients = self._gradients(bound)
        except np.linalg.LinAlgError:
            return None
        M = np.zeros((self.size, self.size, len(bound.usual)))
        for k, rate in enumerate(system.rates):
            M[:n, k], M[n:, k] = gradients[rate][:n], gain.T @ gradients[rate][n:]
        M[n:, n:] = dynamics.T[:, :, None]
        longest = min(1, 16 / max(len(self._times), len(starts)))
        safe = min(SAFE_STIFFNESS, 2 ** (PLAIN_SQUARINGS - 2) / longest)
        if not abs(M).sum(axis=1).max() * self._span < safe:
            return None
        x = in_compiled_loop(M, self._forcing, bound.x0, self._times)

        def variable(name: str) -> Any:
            if name in system.state_places:
                return x[:, system.state_places[name]]
            levels = np.array([pieces.at(self._times) for pieces in self._inputs]).reshape(-1, len(x))
            return np.einsum("tkl,kl->tl", x, gradients[name][:n]) + levels.T @ gradients[name][n:]

        return {name: variable(name)[:, :count] for name in names}
