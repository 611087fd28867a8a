"""Synthetic stacks of masses, friction and stops, in shuffled order, against a time-stepping reference.

To tally many: python -m tests.generators.test_friction FIRST LAST
"""

import sys
from collections import Counter
from functools import lru_cache

import numpy as np
import pytest

import powervars as pv
from tests.generators.moreau import BELT, FRAME, time_step

SPAN, SAMPLES = 4.0, 200
# So many seeds in a row share their wiring and differ in every value, to spare compiling.
ALIKE = 6
# Of each signal's range: velocities, positions and forces.
TOLERANCES = 1e-4, 2e-5, 2e-4
MOST_STEPS = 20_000
# Each wiring draws values for parts that it then leaves out.
pytestmark = pytest.mark.filterwarnings("ignore:Nothing in the model reads")


class Stack:
    """One random system, both as elements whose values are parameters and as tables for the reference."""

    def __init__(self, seed, pace=1):
        self.wiring, self.random = np.random.default_rng([0, seed // ALIKE]), np.random.default_rng([1, seed])
        self.values, self.elements, self.frictions = {}, [], []
        self.forces, self.springs, self.sliders, self.contacts = [], [], [], []
        self.mass, self.speed = 10 ** self.random.uniform(-3, 4), pace * 10 ** self.random.uniform(-3, 2)
        self.force = self.mass * self.speed
        self.bodies = range(2, 3 + self.wiring.integers(5))
        self.nodes = ["0", "belt", *(f"n{i}" for i in self.bodies)]
        self.mobility, self.start, self.belt = (
            np.zeros(len(self.nodes)),
            np.zeros(len(self.nodes)),
            np.zeros(4),
        )
        self.bases = [FRAME]
        if self.chance(0.35):
            self.add_belt()
        # Breakaway has more than one outcome where several contacts have it, or where they close a loop.
        redundant, sticky = self.chance(0.5), self.wiring.choice(self.bodies)
        for i in self.bodies:
            self.add_body(i)
            below = i - 1 if i > 2 else self.bases[-1]
            self.add_friction(i, below, breakaway=not redundant and i == sticky)
            if self.chance(0.5):
                self.add_spring(i, below)
        for _ in range(redundant * self.wiring.integers(1, 4)):
            self.add_friction(*self.pair(), breakaway=False)
        for add in (self.add_stop, self.add_stop, self.add_slider):
            if self.chance(0.25):
                add(*self.pair())
        self.wiring.shuffle(self.elements)

    def chance(self, probability):
        return self.wiring.random() < probability

    def pair(self):
        a = self.wiring.choice(self.bodies)
        return a, self.wiring.choice([b for b in (*self.bases, *self.bodies) if b != a])

    def size(self, low, high):
        return np.exp(self.random.uniform(np.log(low), np.log(high)))

    def named(self, *values):
        names = [f"p{len(self.values) + k}" for k in range(len(values))]
        self.values.update(zip(names, map(float, values)))
        return names

    def add(self, kind, *arguments, **keywords):
        self.elements.append(kind(f"e{len(self.elements)}", *arguments, **keywords))
        return self.elements[-1].name

    def add_belt(self):
        amplitude, omega = self.speed * self.size(0.3, 3), self.size(1, 8)
        # It starts in motion, or from rest with or without an acceleration.
        phase, offset = [(self.random.uniform(0, 6.3), 0.4), (0, 0), (-np.pi / 2, 1)][self.wiring.integers(3)]
        self.belt[:] = amplitude, omega, phase, offset * amplitude
        self.add(pv.VelocitySource, "belt", "0", "{}*sin({}*t + {}) + {}".format(*self.named(*self.belt)))
        self.add(pv.Damper, "belt", "0", 3)
        self.bases.append(BELT)

    def add_body(self, i):
        mass = self.mass * self.size(0.2, 5)
        self.mobility[i], self.start[i] = 1 / mass, self.chance(0.25) * self.speed * self.random.normal()
        mass, initial = self.named(mass, self.start[i])
        self.add(pv.Mass, self.nodes[i], mass, initial=initial)
        if self.chance(0.5) or i == self.bodies[-1]:
            wave = (
                self.force * self.size(0.5, 12),
                self.size(1, 10),
                self.chance(0.7) * self.random.uniform(0, 6.3),
            )
            step = self.chance(0.4) * self.force * 3 * self.random.normal(), self.random.uniform(0, SPAN)
            self.forces.append((i, *wave, *step))
            self.add(
                pv.ForceSource,
                self.nodes[i],
                "0",
                "{}*sin({}*t + {}) + {}*(t > {})".format(*self.named(*wave, *step)),
            )

    def add_friction(self, a, b, breakaway):
        a, b = self.wiring.permutation([a, b])
        coulomb = self.chance(0.92) * self.force * self.size(0.3, 5)
        viscous = self.chance(0.3) * self.mass * self.size(0.1, 2)
        limit = coulomb * (self.size(1.05, 1.8) if breakaway else 1)
        # A clutch that closes from nothing, or opens to nothing.
        slope, at = self.wiring.choice([-1, 1]) * self.size(0.5, 10), self.random.uniform(0.5, 3)
        ramp = (-slope * at, slope) if self.chance(0.2) else (1, 0)
        share = "*clip({} + {}*t, 0, 1)".format(*self.named(*ramp)) if ramp[1] else ""
        self.contacts.append((a, b, coulomb, viscous, limit, *ramp))
        twin = self.named(coulomb * self.size(1.1, 2))[0] + share
        coulomb, viscous, limit = self.named(coulomb, viscous, limit)
        first, second = self.nodes[a], self.nodes[b]
        if self.chance(0.04) and self.contacts[-1][2] and not (breakaway or share or self.contacts[-1][3]):
            # A stronger contact in series, with no mass between them, changes nothing.
            second = f"s{len(self.elements)}"
            self.add(pv.Friction, second, self.nodes[b], twin)
        name = self.add(
            pv.Friction, first, second, coulomb + share, viscous, limit + share if breakaway else 0
        )
        self.frictions.append(name)

    def add_spring(self, a, b):
        k, damping = self.mass * self.size(2, 100), self.chance(0.4) * self.mass * self.size(0.1, 2)
        self.springs.append((a, b, k, damping, np.nan))
        self.add(pv.Spring, self.nodes[a], self.nodes[b], *self.named(k))
        if damping:
            self.add(pv.Damper, self.nodes[a], self.nodes[b], *self.named(damping))

    def add_stop(self, a, b):
        k, gap = self.mass * self.size(200, 5000), self.speed * self.size(0.01, 0.4)
        damping = self.chance(0.7) * self.mass * self.size(3, 30)
        self.springs.append((a, b, k, damping, gap))
        if self.chance(0.5):
            self.add(pv.HardStop, self.nodes[a], self.nodes[b], *self.named(k, gap, damping))
        else:
            self.springs.append((b, a, k, damping, gap))
            self.add(pv.Backlash, self.nodes[a], self.nodes[b], *self.named(k, 2 * gap, damping))

    def add_slider(self, a, b):
        k, coulomb, middle = (
            self.mass * self.size(5, 200),
            self.chance(0.9) * self.force * self.size(0.3, 3),
            f"s{len(self.elements)}",
        )
        self.sliders.append((a, b, k, coulomb))
        self.add(pv.Spring, self.nodes[a], middle, *self.named(k))
        self.add(pv.Friction, middle, self.nodes[b], *self.named(coulomb))

    def reference(self, substeps, still=1e-11):
        rows = zip((self.forces, self.springs, self.sliders, self.contacts), (6, 5, 4, 7))
        tables = [np.array(table, float).reshape(-1, width) for table, width in rows]
        return time_step(self.mobility, self.start, self.belt, *tables, SPAN, SAMPLES, substeps, still)[
            :, :, 2:
        ]

    def waveforms(self, result):
        """As the reference gives them. Where contacts share a load, only their net force is determined."""
        net = np.zeros((SAMPLES + 1, len(self.nodes)))
        for (a, b, *_), force in zip(
            self.contacts, result.values([f"{name}.force" for name in self.frictions])
        ):
            net[:, a] += force
            net[:, b] -= force
        masses = {
            element.nodes[0][0]: element.name for element in self.elements if isinstance(element, pv.Mass)
        }
        names = [f"{masses[node]}.{word}" for word in ("velocity", "position") for node in self.nodes[2:]]
        return *np.split(np.array(result.values(names)).T, 2, axis=1), net[:, 2:]

    def error(self, waveforms, reference):
        """The worst miss, in tolerances. A force may lie anywhere between its values on either side."""
        velocity, position, before, after = reference
        force = waveforms[2].clip(np.minimum(before, after), np.maximum(before, after))
        force[0] = waveforms[2][0]
        floors = 0.01 * self.speed, 0.01 * self.speed, self.force
        return max(
            np.abs(got - want).max() / (tolerance * max(np.abs(want).max(), floor))
            for got, want, tolerance, floor in zip(waveforms, (velocity, position, force), TOLERANCES, floors)
        )

    def overloaded(self, result):
        """Whether any one contact bears more than it can."""
        for name, (*_, viscous, limit, c0, c1) in zip(self.frictions, self.contacts):
            force, slip = result.values([f"{name}.force", f"{name}.velocity"])
            if (
                np.abs(force - viscous * slip) > limit * (c0 + c1 * result.t).clip(0, 1) + 2e-4 * self.force
            ).any():
                return True
        return False


@lru_cache(maxsize=1)
def wired(family):
    stack, model = Stack(family * ALIKE), pv.Model()
    for name, value in stack.values.items():
        model.parameter(name, value)
    return model.add(*stack.elements)


def check(seed, pace=1):
    """One of right, wrong, refused and crawled, or sensitive where the reference itself does not converge."""
    stack = Stack(seed, pace)
    try:
        result = wired(seed // ALIKE).simulate(t_eval=np.linspace(0, SPAN, SAMPLES + 1), params=stack.values)
        waveforms = stack.waveforms(result)
    except pv.PowervarsError:
        return "refused"
    if stack.overloaded(result):
        return "wrong"
    fine = None
    # The reference's threshold delays each breakaway. A smaller one is slow, and meets round-off.
    for settings in (100,), (800,), (6400,), (51_200,), (409_600, 1e-13):
        coarse, fine = fine, stack.reference(*settings)
        if (error := stack.error(waveforms, fine)) <= 1:
            return "right" if result.stats.steps <= MOST_STEPS else "crawled"
    return "sensitive" if stack.error(coarse[[0, 1, 3]], fine) > error else "wrong"


@pytest.mark.parametrize(
    "seed", [*range(2 * ALIKE), 28, 522, 524, 525, 564, 566, 600, 1027, 1308, 1368, 1417, 102908]
)
def test_a_random_stack_moves_as_the_reference_does(seed):
    assert check(seed) == "right"


@pytest.mark.parametrize(("seed", "pace"), [(2, 1e-6), (3, 1e-12), (8, 1e-9)])
def test_a_slow_stack_moves_as_the_reference_does(seed, pace):
    assert check(seed, pace) == "right"


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        tally[verdict := check(seed)] += 1
        if verdict != "right":
            print(seed, verdict, flush=True)
    print(dict(tally))
