"""The memory of a run of exact steps: the layout of its augmented state, and room for its propagators."""

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen.instance import Instance, address_of
from powervars.codegen.routines import COUNT_AT, TERMS_AT, WAVES_AT
from powervars.derive.switched import SwitchedLinear
from powervars.solve.integrate.augmented import COLUMNS, LEVEL_AT
from powervars.solve.integrate.exact import ROWS
from powervars.solve.integrate.patterns import HIGHEST, NEXT
from powervars.solve.integrate.propagators import TERMS, scratch_needed
from powervars.solve.integrate.workspace import Run

# Beyond this, dense propagators cost more than the steps of a sparse model.
MOST_ENTRIES = 40
# The pool has room for about so many tables at first, and grows by this factor, up to so many numbers.
_FIRST_TABLES, _GROWTH, _MOST_POOLED = 64, 8, 30_000_000


class Pool:
    """Owns what the workspace points at. It has no room at first."""

    def __init__(self, run: Run, instance: Instance, switched: SwitchedLinear) -> None:
        work, first = instance.work, instance.code.layout.inputs_at
        self._stand_ins = np.zeros((len(switched.inputs), LEVEL_AT + 1))
        self._stand_ins[:, COUNT_AT] = self._stand_ins[:, TERMS_AT] = 1
        stand_in = (address_of(self._stand_ins) - run.work) // 8
        size, channels = run.n + 1 + switched.reads_time + len(switched.held), list[int]()
        for slot in (first + place for place in switched.inputs):
            table = int(work[slot])
            pieces, terms, waves = (int(work[table + at]) for at in (COUNT_AT, TERMS_AT, WAVES_AT))
            if waves or pieces * terms > 1:
                channels += slot, table, stand_in, size, 0
                size, stand_in = size + terms + 2 * waves, stand_in + LEVEL_AT + 1
        self._places = np.array([*switched.pattern, *switched.held, *channels, 0], np.int64)
        run.size, run.reads_time, run.channel_count = size, switched.reads_time, len(channels) // COLUMNS
        run.pattern_count, run.held_count = len(switched.pattern), len(switched.held)
        run.pattern_places = address_of(self._places)
        run.held_places = run.pattern_places + 8 * run.pattern_count
        run.channels = run.held_places + 8 * run.held_count
        self._run, self._tables, self._first_places = run, _FIRST_TABLES, self._places.copy()
        self._memory: Array
        self.rewind()

    def rewind(self) -> None:
        """At a start, each input is at its first piece, and no round-off has been measured.

        The patterns forget what steps they took, so that a run does not depend on those before it.
        """
        self._places[:], self._run.switched = self._first_places, True
        place = self._run.last_pattern
        while place:
            self._memory[place + HIGHEST], place = 0.0, int(self._memory.item(place + NEXT))

    def enlarge(self) -> bool:
        """Start again with more room, unless that would be too much."""
        run, rows = self._run, self._run.size + self._run.conditions
        room = self._tables * run.size * rows * (TERMS + 3)
        if run.size > MOST_ENTRIES or room > _MOST_POOLED:
            return False
        run.pool_used, run.last_pattern, run.patterns = scratch_needed(run.size, run.conditions), 0, 0
        run.pool_size = run.pool_used + room
        self._memory, self._tables = np.empty(run.pool_size + ROWS * rows), _GROWTH * self._tables
        run.pool = address_of(self._memory)
        run.augmented = run.pool + 8 * run.pool_size
        return True
