"""Mechanisms: bodies described by generalised coordinates, with ports for ordinary elements."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice
from numbers import Integral, Real
from typing import Any

import sympy as sp

from elements.base import Element, Formula, Parameter, checked_name, checked_node
from elements.domains import ANY
from elements.errors import PowervarsError, listing
from elements.expressions import der, parse, renamed, t
from elements.switching import lowered
from elements.units import si_equivalent

MAX_COORDINATES = 40
MAX_RODS = 1000
# Numbers, names and operations in one formula, once the signals in it are written out.
MAX_TERMS = 20_000

Forces = dict[sp.Symbol, sp.Expr]


class Lagrangian(Element):
    """A mechanism, from its kinetic and potential energy: d/dt (dL/dq') - dL/dq = Q, where L = T - V.

        Lagrangian("arm", coordinates={"theta": "rad"}, kinetic="m*der(l*theta)**2/2",
                   potential="-m*g*l*cos(theta)", ports={"shaft": "theta"}, initial={"theta": "30 deg"})

    `coordinates` lists names, or maps them to units. The rate of `theta` is the signal `theta_dot`.
    `ports` maps a node to its position, and whatever acts on that node adds to the generalised forces Q.
    `signals` names further formulas, each of which may use those before it. Formulas may hold the model's
    constant parameters and `t`, and der(...) of anything.
    """

    open_ports = True
    constants_only = True

    def __init__(
        self,
        name: str,
        *,
        coordinates: str | Sequence[str] | Mapping[str, str],
        kinetic: Formula | float = 0,
        potential: Formula | float = 0,
        ports: Mapping[str, Formula] | None = None,
        signals: Mapping[str, Formula] | None = None,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        units = _coordinates(checked_name(name), coordinates)
        self._begin(name, units, initial)
        self._stated: dict[str, Any] = {
            "coordinates": units if isinstance(coordinates, Mapping) else list(units),
            "kinetic": _text(kinetic, f"{name}'s kinetic energy"),
            "potential": _text(potential, f"{name}'s potential energy"),
            "signals": _texts(signals, name, "signals", "{'height': 'l*sin(theta)'}"),
        }
        _require_distinct(name, [*self.variables, *self._stated["signals"]])
        self.signals: dict[str, Formula] = {}
        for word, text in self._stated["signals"].items():
            self.signals[word] = self._read(text, f"signal {word}")
        self._require_in_order()
        self._attach(ports)
        self._lagrangian = self._read(self._stated["kinetic"], "kinetic energy") - self._read(
            self._stated["potential"], "potential energy"
        )
        self._require_used()
        self._momenta = {q: self._lagrangian.diff(rate) for q, rate in self._rates.items()}
        # Jacobi's integral, which is T + V unless a part is kept moving from outside.
        self.energy = sum(self._momenta[q] * rate for q, rate in self._rates.items()) - self._lagrangian
        self.lossless = self.lossless and not self._lagrangian.has(t)

    def _begin(self, name: str, units: Mapping[str, str | None], initial: Any, **values: Any) -> None:
        if not isinstance(initial, Mapping | None):
            raise PowervarsError(
                f"{name}: give initial values by coordinate, as in initial={{{next(iter(units))!r}: 0.1}}."
            )
        self.ports = ()
        super().__init__(name, initial=initial, **values)
        self._rates = {sp.Symbol(q): sp.Symbol(f"{q}_dot") for q in units}
        self.kicked = tuple(rate.name for rate in self._rates.values())
        self.variables = (*units, *self.kicked)
        in_si = {q: _si_unit(unit, f"{name}.{q}") for q, unit in units.items() if unit}
        self.units = in_si | {f"{q}_dot": f"{unit or 1}/s" for q, unit in in_si.items()}

    def _attach(self, ports: Any) -> None:
        self._stated["ports"] = texts = _texts(ports, self.name, "ports", "{'shaft': 'theta'}")
        if "0" in texts:
            raise PowervarsError(f"{self.name}: a port cannot be on the reference '0'. Give it its own node.")
        self.nodes = tuple((checked_node(node, self.name), "0") for node in texts)
        self.ports = (ANY,) * len(texts)
        self.positions = tuple(self._position(node, text) for node, text in texts.items())
        self.lossless = not any(t in position.free_symbols for position in self.positions)

    def _position(self, node: str, text: str) -> sp.Expr:
        position = self._read(text, f"port {node!r}")
        if any(symbol.name in self.kicked for symbol in position.free_symbols):
            raise PowervarsError(
                f"{self.name}: the port {node!r} reads a rate. Give its position, and its velocity follows."
            )
        if position.free_symbols.isdisjoint(self._rates):
            raise PowervarsError(
                f"{self.name}: the port {node!r} is at {text[:60]!r}, which no coordinate moves. "
                f"Write its position in terms of {listing(self._rates)}."
            )
        return position

    def _meaning(self, word: str) -> Formula | None:
        """What a word stands for, in terms of the coordinates."""
        return self.signals.get(word)

    def _read(self, text: str, what: str) -> sp.Expr:
        """A formula in the coordinates and their rates alone."""
        try:
            formula = lowered(parse(text))
        except PowervarsError as error:
            raise PowervarsError(f"{self.name}'s {what}: {error}") from None
        meanings = {symbol.name: self._meaning(symbol.name) for symbol in formula.free_symbols}
        formula = renamed(formula, {word: known for word, known in meanings.items() if known is not None})

        def rate(inside: sp.Expr) -> sp.Expr:
            if not inside.free_symbols.isdisjoint(self._rates.values()):
                raise PowervarsError(
                    f"{self.name}'s {what} holds an acceleration. Use only the coordinates and their rates."
                )
            return self._rate_of(inside)

        if next(islice(sp.preorder_traversal(formula), MAX_TERMS, None), None) is not None:
            raise PowervarsError(
                f"{self.name}'s {what} has over {MAX_TERMS:,} terms once written out. Split the mechanism."
            )
        return formula.replace(der, rate) if formula.has(der) else formula

    def _require_in_order(self) -> None:
        for word, formula in self.signals.items():
            if early := [s.name for s in sp.S(formula).free_symbols if s.name in self.signals]:
                raise PowervarsError(
                    f"{self.name}: the signal {word} reads {min(early)}, which is not defined before it. "
                    "List each signal after those that it reads."
                )

    def _require_used(self) -> None:
        used = sp.Tuple(self._lagrangian, *self.positions).free_symbols
        if idle := [q for q, rate in self._rates.items() if q not in used and rate not in used]:
            raise PowervarsError(
                f"{self.name}: no energy and no port depends on {listing(idle)}, so nothing decides its "
                f"motion. Add a term such as m*der({idle[0]})**2/2 to the kinetic energy, or remove it."
            )

    def _slopes(self, formula: sp.Expr) -> Forces:
        """The derivative by each coordinate. Formulas that differ only in their coordinates share the work."""
        read = formula.free_symbols
        places = {q.name: f"#{k}" for k, q in enumerate(q for q in self._rates if q in read)}
        shape, names = renamed(formula, places), {place: q for q, place in places.items()}
        return {sp.Symbol(q): renamed(_slope(shape, place), names) for q, place in places.items()}

    def _rate_of(self, formula: sp.Expr) -> sp.Expr:
        """The change in time that the coordinates and t bring about."""
        terms = [slope * self._rates[q] for q, slope in self._slopes(formula).items()]
        return sp.Add(*terms, formula.diff(t) if t in formula.free_symbols else 0)

    def _motion(self, forces: Forces) -> Iterator[sp.Expr]:
        """An equation for each rate and each further variable, given the generalised forces."""
        for q, momentum in self._momenta.items():
            inertial = [momentum.diff(rate) * der(rate) for rate in self._rates.values()]
            yield sp.Add(*inertial, self._rate_of(momentum), -self._lagrangian.diff(q), -forces[q])

    @cached_property
    def _equations(self) -> tuple[sp.Expr, ...]:
        rows = [der(q) - rate for q, rate in self._rates.items()]
        shares: dict[sp.Symbol, list[sp.Expr]] = {q: [] for q in self._rates}
        for number, position in enumerate(self.positions, 1):
            rows.append(sp.Symbol(f"across{number}") - self._rate_of(position))
            for q, slope in self._slopes(position).items():
                shares[q].append(slope * sp.Symbol(f"through{number}"))
        return (*rows, *self._motion({q: sp.Add(*terms) for q, terms in shares.items()}))

    def equations(self) -> tuple[sp.Expr, ...]:
        return self._equations

    def arguments(self) -> dict[str, Any]:
        stated = {key: value for key, value in self._stated.items() if value not in ({}, "0")}
        return stated | super().arguments()

    def node_arguments(self) -> list[Any]:
        return []


class RodChain(Lagrangian):
    """A planar chain of light rods of length `l`, with a mass `m` at each end and each joint.

    The coordinates are the rods' angles from the x axis, theta1 to thetaN. Pivot k is at (xk, yk), from the
    head (x0, y0) to the tail, and joint k is bent by phik = theta(k+1) - thetak. Gravity `g` acts along -y.
    A `pinned` chain has its head fixed at the origin. A free one also has the coordinates x and y: how far
    its centre of mass is from that of a straight chain with its head at the origin.

    `ports` maps a node to its position, as a formula in any of these: {"knee": "phi1", "foot": "x2"}.
    The motion is that of Lagrange's equations, but is found from the forces in the rods, at a cost in
    proportion to their number.
    """

    parameters = {"m": Parameter("kg"), "l": Parameter("m"), "g": Parameter("m/s**2", default=0)}

    def __init__(
        self,
        name: str,
        rods: int,
        m: Any = None,
        l: Any = None,
        *,
        g: Any = None,
        pinned: bool = False,
        ports: Mapping[str, Formula] | None = None,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(rods, bool) or not isinstance(rods, Integral) or not 1 <= int(rods) <= MAX_RODS:
            raise PowervarsError(f"{name}: rods is {rods!r}. Give a whole number from 1 to {MAX_RODS}.")
        if not isinstance(pinned, bool):
            raise PowervarsError(f"{name}: pinned is {pinned!r}. Give True or False.")
        self.rods, self.pinned = int(rods), pinned
        self._stated = {"rods": self.rods, "pinned": pinned}
        angles = {f"theta{i}": "rad" for i in range(1, self.rods + 1)}
        values = {key: value for key, value in {"m": m, "l": l, "g": g}.items() if value is not None}
        self._begin(name, angles | ({} if pinned else {"x": "m", "y": "m"}), initial, **values)
        rods_words = {"tension": "N", "shear": "N"}
        pivots_words = {"x": "m", "y": "m", "vx": "m/s", "vy": "m/s"}
        inner = {f"{word}{i}": unit for word, unit in rods_words.items() for i in range(1, self.rods + 1)}
        inner |= {f"{word}{k}": unit for word, unit in pivots_words.items() for k in range(self.rods + 1)}
        self.variables = (*self.variables, *inner)
        self.signals = {f"phi{k}": _at("theta", k + 1) - _at("theta", k) for k in range(1, self.rods)}
        self.units = {**self.units, **inner, **dict.fromkeys(self.signals, "rad")}
        self._attach(ports)
        pivots = range(self.rods + 1)
        self.energy = _M * sp.Add(*(_at(v, k) ** 2 for k in pivots for v in ("vx", "vy"))) / 2
        self.energy += _M * _G * sp.Add(*(_at("y", k) for k in pivots))

    def check(self, values: Mapping[str, float]) -> None:
        for key in "ml":
            if values[key] <= 0:
                raise PowervarsError(f"{self.name}.{key} is {values[key]:g}. Give a value above zero.")

    def _meaning(self, word: str) -> Formula | None:
        if word in self.signals or word not in self.units or sp.Symbol(word) in self._rates:
            return self.signals.get(word)
        if word[0] in "xy" and word[1:].isdigit():
            along = _cos if word[0] == "x" else _sin
            rods = range(1, int(word[1:]) + 1)
            return self._head(word[0]) + sp.Add(*(_L * along(_at("theta", i)) for i in rods))
        raise PowervarsError(f"{self.name}: a port cannot read {word}. Give its position by the geometry.")

    def _head(self, axis: str) -> sp.Expr:
        if self.pinned:
            return sp.S.Zero
        terms = [
            share * (2 * _sin(angle / 2) ** 2 if axis == "x" else -_sin(angle))
            for angle, share in self._shares_behind()
        ]
        return sp.Symbol(axis) + _L * sp.Add(*terms)

    def _shares_behind(self) -> Iterator[tuple[sp.Symbol, sp.Expr]]:
        """Each rod's angle, with the share of a free chain's mass that lies behind the rod."""
        for i in range(1, self.rods + 1):
            yield _at("theta", i), sp.Rational(self.rods + 1 - i, self.rods + 1)

    def _motion(self, forces: Forces) -> Iterator[sp.Expr]:
        for i in range(1, self.rods + 1):
            yield _L * _at("shear", i) - forces[_at("theta", i)]
            yield from self._rod(i)
        if not self.pinned:
            mass = (self.rods + 1) * _M
            yield mass * der(sp.Symbol("x_dot")) - forces[sp.Symbol("x")]
            yield mass * (der(sp.Symbol("y_dot")) + _G) - forces[sp.Symbol("y")]
        yield from self._pivots()

    def _rod(self, i: int) -> tuple[sp.Expr, sp.Expr]:
        """Newton's law for the rod's far end relative to its near end, along the rod and across it.

        A rod pulls its ends together with its tension, and turns them about each other with its shear.
        """
        angle, held = _at("theta", i), self.pinned and i == 1
        moving_ends = 1 if held else 2
        along = [_M * _L * self._rates[angle] ** 2, -moving_ends * _at("tension", i)]
        across = [-_M * _L * der(self._rates[angle]), moving_ends * _at("shear", i)]
        for j in {i - 1, i + 1} - {0, self.rods + 1}:
            bend, tension, shear = self.signals[f"phi{min(i, j)}"], _at("tension", j), _at("shear", j)
            cos, sin = _cos(bend), (j - i) * _sin(bend)
            along += [tension * cos, shear * sin]
            across += [tension * sin, -shear * cos]
        if held:  # Between two masses that both fall, gravity cancels.
            along.append(-_M * _G * _sin(angle))
            across.append(-_M * _G * _cos(angle))
        return sp.Add(*along), sp.Add(*across)

    def _pivots(self) -> Iterator[sp.Expr]:
        """Each pivot's position and velocity, from those of the one before."""
        swings = {q: (-_sin(q) * rate, _cos(q) * rate) for q, rate in islice(self._rates.items(), self.rods)}
        for index, (axis, along) in enumerate((("x", _cos), ("y", _sin))):
            recoil = sp.Add(*(share * swings[angle][index] for angle, share in self._shares_behind()))
            yield _at(axis, 0) - self._head(axis)
            yield _at(f"v{axis}", 0) - (0 if self.pinned else sp.Symbol(f"{axis}_dot") - _L * recoil)
            for i, (angle, swing) in enumerate(swings.items(), 1):
                yield sp.Add(_at(axis, i), -_at(axis, i - 1), -_L * along(angle))
                yield sp.Add(_at(f"v{axis}", i), -_at(f"v{axis}", i - 1), -_L * swing[index])


_M, _L, _G = sp.symbols("m l g")
# There is nothing in these to simplify, and sympy is slow to find that out.
_cos, _sin = partial(sp.cos, evaluate=False), partial(sp.sin, evaluate=False)


@lru_cache(maxsize=1024)
def _slope(formula: sp.Expr, name: str) -> sp.Expr:
    return formula.diff(sp.Symbol(name))


def _at(word: str, number: int) -> sp.Symbol:
    return sp.Symbol(f"{word}{number}")


def _text(formula: Any, owner: str) -> str:
    if isinstance(formula, sp.Expr):
        return str(formula.xreplace({sp.E: sp.Symbol("exp(1)")}))
    if not isinstance(formula, str | Real):
        raise PowervarsError(
            f"{owner} is {str(formula)[:60]}. Give a formula as text, such as 'l*cos(theta)'."
        )
    return str(formula)


def _texts(formulas: Any, owner: str, argument: str, example: str) -> dict[str, str]:
    if not isinstance(formulas, Mapping | None):
        raise PowervarsError(f"{owner}: give {argument} as a dict of formulas, such as {example}.")
    return {
        checked_node(key, owner): _text(formula, f"{owner}'s formula for {key}")
        for key, formula in (formulas or {}).items()
    }


def _coordinates(owner: str, given: Any) -> dict[str, str | None]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence | Mapping) or not 1 <= len(names) <= MAX_COORDINATES:
        raise PowervarsError(
            f"{owner}: give from 1 to {MAX_COORDINATES} coordinates, as a list such as ['x', 'theta'], "
            "or with units: {'x': 'm', 'theta': 'rad'}. For a long chain use RodChain."
        )
    _require_distinct(owner, [str(name) for name in names])
    return {str(name): names[name] if isinstance(names, Mapping) else None for name in names}


def _require_distinct(owner: str, words: list[str]) -> None:
    taken = {"t", "pi", "power", "energy", "work", "across", "through", "content", "when", "count"}
    seen = set()
    for word in words:
        if not word.isidentifier() or word.rstrip("0123456789") in taken - {"t"} or word == "t":
            raise PowervarsError(
                f"{owner}: {word[:60]!r} cannot name a coordinate or a signal. Choose another word."
            )
        if word in seen:
            raise PowervarsError(
                f"{owner}: two of its coordinates, rates and signals are named {word}. Rename one."
            )
        seen.add(word)


def _si_unit(unit: Any, owner: str) -> str:
    try:
        return unit if unit in ("m", "rad") else si_equivalent(str(unit))
    except PowervarsError as error:
        raise PowervarsError(f"{owner}: {error}") from None
