"""What shooting needs to know of a system, whatever its values."""

import math

import networkx as nx
import sympy as sp

from elements.core.expressions import symbol_names, t
from elements.core.grouping import Grouped
from elements.core.switching import Above, Floor, Select
from elements.core.triggers import CLOCK, Action
from powervars.derive.system import System

# The functions that repeat, with their periods.
TURNS = {sp.sin: math.tau, sp.cos: math.tau, sp.tan: math.pi, Floor: 1.0}


class PeriodicStructure:
    """The formulas that may repeat, and the part that each discrete variable plays in the search."""

    def __init__(self, system: System) -> None:
        formulas = _formulas(system)
        self.timed = [(origin, formula) for origin, formula in formulas if formula.has(t)]
        self.turning = list({call for _, formula in formulas for call in formula.atoms(*TURNS)})
        self.clocked = sorted({each.origin for each in system.triggers if each.time is not None})
        self.clocks = {f"{origin}.{word}" for origin in self.clocked for word in CLOCK}
        # A counter cannot be varied a little, nor can what only a When or an impact assigns.
        assigned = {name for each in system.triggers if each.time is not None for name in each.targets}
        assigned -= _counters(system) - self.clocks
        read = system.upstream([*system.states, *(each.name for each in system.conditions)])
        self.held = sorted(assigned.intersection(system.discrete) - self.clocks)
        self.flags = sorted((system.discrete & read) - assigned)
        # What no state depends on keeps its first value during the search, and so records none of the trials.
        self.unread = system.discrete - read - assigned
        impacts = {name for each in system.triggers if each.action is Action.IMPACT for name in each.targets}
        self.records = sorted(self.unread - impacts)
        self.stamps = _time_stamps(system) - self.clocks
        waiting = {each.origin for each in system.triggers if each.logged and each.action is None}
        self.thresholds = [k for k, each in enumerate(system.conditions) if each.origin in waiting]


def _formulas(system: System) -> list[tuple[str, sp.Expr]]:
    """Those of the laws and the statements, each with its element. Clocks are left out."""
    formulas = [(row.origin, row.rest) for row in system.rows()]
    formulas += [(each.origin, each.zero_crossing) for each in system.conditions]
    formulas += [(each.origin, each.update) for each in system.modes]
    for each in system.triggers:
        clock = {f"{each.origin}.{word}" for word in CLOCK}
        values = [value for target, value in each.statements if str(target) not in clock]
        formulas += [(each.origin, value) for value in (each.condition, *each.arguments, *values)]
    return [(origin, formula) for origin, formula in formulas if not formula.is_Number]


def _counters(system: System) -> set[str]:
    """The discrete variables that follow from their own last value, by whole multiples and by fixed steps.

    They have no values between their steps for shooting to try.
    """
    lines = [(target.name, value) for each in system.triggers for target, value in each.statements]
    if not (found := set(system.discrete)):
        return found

    def fixed(value: sp.Expr) -> bool:
        if value.is_Symbol:
            return value.name in system.parameters
        parts = value.args[1:] if isinstance(value, Select) else value.args
        return isinstance(value, Floor | Above) or all(map(fixed, parts))

    def counts(value: sp.Expr) -> bool:
        if isinstance(value, Select):
            return all(map(counts, value.args[1:]))
        if value.is_Add or isinstance(value, Grouped):
            return all(map(counts, value.args))
        if value.is_Mul:
            return fixed(value) or all(
                part.is_Integer or (counts(part) and not scales(part)) for part in value.args
            )
        return fixed(value) or (value.is_Symbol and value.name in found)

    def scales(factor: sp.Expr) -> bool:
        return fixed(factor) and not isinstance(factor, Above)

    while others := {name for name, value in lines if name in found and not counts(value)}:
        found -= others
    sources = {name: set[str]() for name in found}
    for name, value in lines:
        if name in found:
            sources[name] |= symbol_names(value) & found
    loops = nx.DiGraph([(name, source) for name, each in sources.items() for source in each])
    cyclic = (group for group in nx.strongly_connected_components(loops) if loops.subgraph(group).size())
    return set[str]().union(*cyclic)


def _time_stamps(system: System) -> set[str]:
    """The discrete variables that are given a time, as by `begun = t`, and so gain a period in each."""
    lines = [(target.name, value) for each in system.triggers for target, value in each.statements]

    def gain(value: sp.Expr, stamps: set[str]) -> float:
        if isinstance(value, Select):
            return max(gain(branch, stamps) for branch in value.args[1:])
        if value.is_Add or isinstance(value, Grouped):
            return sum(gain(term, stamps) for term in value.args)
        factor, rest = value.as_coeff_Mul()
        if factor != 1 and rest != 1:
            return float(factor) * gain(rest, stamps)
        return value == t or (value.is_Symbol and value.name in stamps)

    found: set[str] = set()
    # Each round follows the statements one step further. The difference of two stamps drops out again.
    for _ in lines:
        before, found = found, {name for name, value in lines if gain(value, found - {name}) == 1}
        if found == before:
            break
    return found & system.discrete
