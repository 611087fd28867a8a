"""A System's blocks as nodes of a graph."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from elements.core.expressions import symbol_names
from elements.core.grouping import contains
from elements.core.lookup import Cell
from elements.core.switching import Above
from powervars.codegen.derivatives import Gradients
from powervars.codegen.graph import CALL, SETUP, TANGENT, TRIAL, ZERO, Graph, Place
from powervars.codegen.routines import routine
from powervars.codegen.scope import NodeScope
from powervars.codegen.sums import Sums
from powervars.derive.system import Assignment, Loop, System

if TYPE_CHECKING:
    from powervars.codegen.loops import LoopLayout
    from powervars.codegen.subroutines import Subroutines

CLOCK_AT, RELATIONS_AT = 0, 1
KINDS = ("rates", "zero_crossings", "jacobian", "guesses", "due", "bumps", "gauges", "delayed", "other")


class WorkLayout:
    """Work holds the clock, relations, parameters, the offsets of the inputs' tables, addresses and tables.

    The addresses are those of the memory of each kind of function, of each loop and of each trigger.
    """

    def __init__(self, system: System) -> None:
        self.parameters_at = RELATIONS_AT + len(system.relations)
        self.inputs_at = self.parameters_at + len(system.parameters)
        rates = [(system.inputs.index(name), order) for name, order in system.input_rates.values()]
        self.inputs = [(k, 0) for k in range(len(system.inputs))] + rates
        self.addresses_at = self.inputs_at + len(self.inputs)
        loops = [block for block in system.blocks if isinstance(block, Loop)]
        self.loop_slots = {loop: self.addresses_at + len(KINDS) + k for k, loop in enumerate(loops)}
        self.triggers_at = self.addresses_at + len(KINDS) + len(loops)
        self.tables_at = self.triggers_at + len(system.triggers)
        self.switched = _switched(system) if loops else set()
        self.contacts, self._parameters = system.contacts, system.parameters
        self.loops: dict[Loop, LoopLayout] = {}

    @cached_property
    def subroutines(self) -> "Subroutines":
        from powervars.codegen.subroutines import Subroutines

        return Subroutines(self._parameters)


def _switched(system: System) -> set[str]:
    """The variables that depend on a relation."""
    names = set(system.relations)
    for block in system.blocks:
        if any(not names.isdisjoint(row.names()) or contains(row.rest, Above) for row in block.rows):
            names.update(block.unknowns)
    return names


class _Solved(NamedTuple):
    loop: Loop
    call: int
    solution: list[int]


class Lowering:
    """The graph of some of a system's variables. Slips are zero, but are nodes of their own if `slipping`.

    If `stepping`, each table keeps to the cell that the run holds. `free` is the first unused place of
    the kernel's own memory.
    """

    def __init__(
        self,
        system: System,
        layout: WorkLayout,
        wanted: Iterable[str],
        free: Place,
        slipping: bool = False,
        stepping: bool = False,
    ) -> None:
        self.graph = graph = Graph()
        self.layout, self.free = layout, free
        # Vectors take long to compile, and gain nothing beside the factorisations of unreduced equations.
        self.vectors = not system.residuals
        self.solved: list[_Solved] = []
        self._followed = system.followed
        # The orientation of each followed loop's solution, by the name of its guess.
        self.orientations: dict[str, int] = {}
        names = {"t": graph.node("time", (), None, CALL)}
        names |= {name: graph.load(Place("x", k), CALL) for k, name in enumerate(system.states)}
        for k, name in enumerate(system.relations, RELATIONS_AT):
            names[name] = graph.load(Place("work", k), CALL)
        for mode in system.modes if stepping else ():
            if isinstance(mode.update, Cell):
                names[str(mode.update)] = names[mode.name]
        for k, name in enumerate(system.parameters, layout.parameters_at):
            names[name] = graph.load(Place("work", k), SETUP)
        for k, name in enumerate([*system.inputs, *system.input_rates], layout.inputs_at):
            operands = ("double %t", "ptr %work", Place("work", k))
            names[name] = graph.node("drive", (), (routine("drive"), operands), CALL)
        for name in system.slips.values():
            names[name] = graph.node("fadd", (ZERO, ZERO), name, CALL) if slipping else ZERO
        sums, iterated, rates = Sums(), set[str](), set(system.rates)
        self.scope = NodeScope(graph, names, sums)
        for block in system.blocks_for(wanted):
            if isinstance(block, Assignment):
                # A loop's law gives its flow after the loop as carefully as within it.
                careful = block.target not in rates and not iterated.isdisjoint(symbol_names(block.row.rest))
                scope = self.scope.given((), ()) if careful else self.scope
                names[block.target] = scope.row(block.row)
                sums.remember(block)
            elif block.linear and len(block.unknowns) == 1:
                names[block.unknowns[0]] = self._divide_out(block)
            else:
                names.update(zip(block.unknowns, self._lone_contact(block) or self._solve(block)))
                iterated.update(block.unknowns)

    def _divide_out(self, loop: Loop) -> int:
        graph = self.graph
        place = Place(self.layout.loop_slots[loop], 0)
        _, (residual,), slopes = self.scope.linearise(loop.unknowns, loop.rows, place, TRIAL)
        pivot = slopes.of(residual).get(0, ZERO)
        rest = self.scope.given(loop.unknowns, [ZERO]).row(loop.rows[0])
        solution = graph.divide(graph.negative(rest), pivot)
        if loop.unknowns[0] in self.layout.switched:
            return graph.select(pivot, solution, graph.select(rest, solution, ZERO))
        return solution

    def _lone_contact(self, loop: Loop) -> list[int]:
        """A contact on a constant inertia has one solution, stuck or sliding, so it needs no pivoting.

        Cramer's rule is forward stable for two unknowns (Higham, Accuracy and Stability of Numerical
        Algorithms), and what is stuck has an acceleration of exactly zero.
        """
        graph, names = self.graph, loop.unknowns
        if not (loop.linear and len(names) == 2 and any(self.layout.contacts.get(n) in names for n in names)):
            return []
        place = Place(self.layout.loop_slots[loop], 0)
        _, residuals, slopes = self.scope.linearise(names, loop.rows, place, TRIAL)
        (a, b), (c, d) = rows = [[slopes.of(each).get(k, ZERO) for k in (0, 1)] for each in residuals]
        if not any(all(entry != ZERO and graph.stages[entry] <= SETUP for entry in row) for row in rows):
            return []
        e, f = map(self.scope.given(names, [ZERO, ZERO]).row, loop.rows)
        determinant, *numerators = (
            graph.subtract(graph.multiply(p, s), graph.multiply(q, r))
            for p, q, r, s in ((a, b, c, d), (b, e, d, f), (e, a, f, c))
        )
        return [graph.divide(each, determinant) for each in numerators]

    def _solve(self, loop: Loop) -> list[int]:
        from powervars.codegen import loops, newton

        graph, slot = self.graph, self.layout.loop_slots[loop]
        if loop not in self.layout.loops:
            self.layout.loops[loop] = loops.lay_out(
                loop,
                loop.linear and loop.unknowns[0] in self.layout.switched,
                loop in self._followed,
                self.layout.contacts,
            )
        shape, memory = self.layout.loops[loop], Place(slot, 0)
        call = (self._solve_linear if loop.linear else self._iterate)(loop, shape, memory)
        solution = [graph.load(shape.unknowns(memory).plus(k), CALL, (call,)) for k in range(len(shape.rows))]
        if shape.followed:
            self.orientations[loop.guesses[-1]] = graph.load(Place(slot, newton.ORIENTATION), CALL, (call,))
        self.solved.append(_Solved(loop, call, solution))
        return solution

    def _solve_linear(self, loop: Loop, shape: "LoopLayout", memory: Place) -> int:
        from powervars.codegen import contacts, newton

        graph, scope = self.graph, self.scope
        _, residuals, slopes = scope.linearise(loop.unknowns, shape.rows, shape.unknowns(memory), TRIAL)
        at_zero = scope.given(loop.unknowns, [ZERO] * len(residuals))
        stores = graph.stores(memory.plus(shape.vector(newton.RESIDUALS)), map(at_zero.row, shape.rows))
        stores += graph.stores(memory.plus(shape.matrix_at), shape.matrix(residuals, slopes))
        solver = contacts.solve if shape.contacts else newton.linear
        return graph.call(solver.load(), (memory, memory.plus(shape.plan_at)), CALL, stores)

    def _iterate(self, loop: Loop, shape: "LoopLayout", memory: Place) -> int:
        from powervars.codegen import newton

        stores = []
        if shape.followed:
            *last, sign = (self.scope.names[name] for name in loop.guesses)
            stores += self.graph.stores(memory.plus(shape.vector(newton.LAST_GOOD)), last)
            stores += self.graph.stores(memory.plus(newton.ORIENTATION), [sign])
        call, used = self.layout.subroutines.call(self.scope, loop, shape, memory, self.free, stores)
        self.free = self.free.plus(used)
        return call

    def tangents(self, seeds: dict[str, int], names: Iterable[str]) -> list[int]:
        """The slopes of some variables in one direction, given those of knowns."""
        known = {self.scope.names[name]: {0: seed} for name, seed in seeds.items()}
        slopes = Gradients(self.graph, known, CALL)
        for solved in self.solved:
            self._through_loop(solved, slopes)
        return [slopes.of(self.scope.names[name]).get(0, ZERO) for name in names]

    def _through_loop(self, solved: _Solved, slopes: Gradients) -> None:
        """The implicit function theorem."""
        from powervars.codegen import newton

        graph, (loop, call, solution) = self.graph, solved
        slot, shape = self.layout.loop_slots[loop], self.layout.loops[loop]
        unknowns, tangents = (
            Place(slot, shape.vector(which)) for which in (newton.UNKNOWNS, newton.TANGENTS)
        )
        held = [graph.load(unknowns.plus(k), CALL, (call,), "held") for k in range(len(solution))]
        scope = self.scope.given(loop.unknowns, held)
        pushes = [slopes.of(scope.row(row)).get(0, ZERO) for row in shape.rows]
        if any(pushes):
            stores = graph.stores(tangents, pushes, TANGENT)
            operands = (Place(slot, 0), Place(slot, shape.plan_at))
            turned = graph.call(newton.tangent.load(), operands, TANGENT, [call, *stores])
            for k, node in enumerate(solution):
                slopes.known[node] = {0: graph.load(tangents.plus(k), TANGENT, (turned,))}
