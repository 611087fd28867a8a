"""Linear models, warm.

The target error is 1e-7. The peers are given the matrices.
The small models have a different even grid of times on every call. Euler takes each of its steps in turn.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.integrate import solve_ivp
from scipy.sparse.linalg import expm_multiply

from benchmarks import peers
from benchmarks.table import Cases, Figure, Row
from benchmarks.timing import best, error, fastest
from benchmarks.workloads import Workload, galvanometer, ladder, ringing_circuit

TARGET = 1e-7


def matrices(work: Workload, form: Callable[[Any], Any]) -> Callable[[], Any]:
    """Gives [[A, b], [0, 0]] for new values of the one parameter, on which it depends linearly."""

    def at(p: float) -> Any:
        states = len(work.start)
        points = np.eye(states, states + 1)
        rates = np.array(work.rates(0, points, [p], math))
        rates[:, :-1] -= rates[:, -1:]
        return np.vstack([rates, np.zeros(states + 1)])

    constant, slope = form(at(0)), form(at(1) - at(0))
    return lambda: constant + work.nudged()[0] * slope


def control(work: Workload) -> peers.Settings:
    if not find_spec("control"):
        return {}
    import control as ct

    matrix, output = matrices(work, np.array), np.eye(len(work.start))[work.watched]

    def run() -> Any:
        M = matrix()
        return ct.forced_response(ct.ss(M[:-1, :-1], M[:-1, -1:], output, 0), work.grid(), 1.0).outputs

    return {"": lambda _: run}


def scipy_by_hand(work: Workload) -> peers.Settings:
    dense, thin = matrices(work, np.array), matrices(work, sparse.csr_array)
    start, end, count = np.array([*work.start, 1.0]), work.times[-1], len(work.times)

    def integrated(rtol: float) -> Any:
        M = thin()
        found = solve_ivp(
            lambda _, x: M @ x, (0, end), start, "DOP853", work.times, rtol=rtol, atol=rtol / 100
        )
        return found.y[work.watched]

    def multiplied() -> Any:
        return expm_multiply(thin(), start, 0, end, count)[:, work.watched]

    def stepped() -> Any:
        step, states = linalg.expm(dense() * work.times[1]), [start]
        for _ in range(count - 1):
            states.append(step @ states[-1])
        return np.array(states)[:, work.watched]

    return {
        "sparse DOP853": partial(partial, integrated),
        "expm_multiply": lambda _: multiplied,
        "dense expm": lambda _: stepped,
    }


def euler_loop(steps: int) -> list[float]:
    h, angle, speed, angles = 0.75 / steps, 0.0, 0.0, [0.0]
    forcing, drag, spring = 0.175 * 5 / 4 / 7.4e-4, (0.175**2 / 4 + 2e-4) / 7.4e-4, 0.2 / 7.4e-4
    for _ in range(steps):
        angle, speed = angle + h * speed, speed + h * (forcing - drag * speed - spring * angle)
        angles.append(angle)
    return angles


def euler(work: Workload, steps: int) -> Any:
    return work.model.simulate(0.75, method="euler", dt=0.75 / steps)[work.signal]


def _time(work: Workload, settings: peers.Settings) -> Figure:
    return fastest(settings, work.reference, TARGET)


def _small_rows(build: Callable[[], Workload], title: str) -> Iterator[Row]:
    work = replace(build(), new_times=True)
    ours = _time(work, {"": work.by_powervars})
    yield Row(title, ours, "python-control", _time(work, control(work)), faster=20)
    yield Row(title, ours, "CasADi", _time(work, peers.casadi(work)), faster=3)


def _euler_rows(title: str) -> Iterator[Row]:
    work = galvanometer()
    gap = error(euler(work, 10**6), np.array(euler_loop(10**6)))
    ours = Figure(best(partial(euler, work, 10**6)), f"differs by {gap:.0e}")
    yield Row(title, ours, "a Python loop", Figure(best(partial(euler_loop, 10**6))), faster=2)


def _ladder_rows(sections: int, title: str) -> Iterator[Row]:
    work = ladder(sections)
    ours = _time(work, {"": work.by_powervars})
    tools = {"python-control": control, "CasADi": peers.casadi, "scipy by hand": scipy_by_hand}
    against = [Row(title, ours, name, _time(work, tool(work))) for name, tool in tools.items()]
    quickest = min(against, key=lambda row: row.speedup or math.inf)
    yield from (replace(row, faster=2) if row is quickest else row for row in against)


CASES: Cases = {
    "Galvanometer, on new times": partial(_small_rows, galvanometer),
    "Ringing circuit, on new times": partial(_small_rows, ringing_circuit),
    "Euler, a million steps, all kept": _euler_rows,
    **{f"Ladder of {sections}": partial(_ladder_rows, sections) for sections in (100, 500)},
}
