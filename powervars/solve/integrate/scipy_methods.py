"""scipy's solvers take the steps, and the compiled code handles what lies between them."""

import threading
import warnings
from typing import Any

import numpy as np
import scipy.integrate
from scipy.sparse import csc_matrix

from elements.inputs.pieces import Array
from powervars.solve.integrate.dense_output import ready, terms_from_values
from powervars.solve.integrate.job import Job
from powervars.solve.integrate.step_control import accept_step, needs_polynomial, nudge, restart
from powervars.solve.integrate.workspace import ATOL, EPS, NEW, POLYNOMIAL, STAGES, STALLED, Boxed, Run, X

# The relative tolerances at which each method gives about six digits over a long run.
RTOL = {"RK45": 3e-10, "DOP853": 3e-10, "Radau": 1e-7, "BDF": 1e-11, "LSODA": 1e-11}
_NODES = (1 - np.cos(np.pi * np.arange(1, 8) / 7)) / 2
_TERMS = terms_from_values(_NODES)
_DENSE_UP_TO = 60
# The filters of warnings belong to the whole process, so threads take turns to change them.
_filtering = threading.Lock()


class ScipyStepper:
    def __init__(self, job: Job, method: str) -> None:
        self.job, self.method = job, method
        self.solver: Any = None

    def __call__(self, boxed: Boxed) -> None:
        run = boxed[0]
        # A trial step may overflow or leave a law's domain. The solver then retries, or the run stalls.
        with np.errstate(all="ignore"), _filtering, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="scipy")
            while ready(run):
                run["budget"] -= 20
                if run["fresh"]:
                    if not restart(run):
                        return
                    self.solver = self._start(run)
                if not self._step(run) and not (restart(run) and nudge(run)):
                    run["status"] = STALLED

    def _set_clock(self, t: float) -> None:
        self.job.instance.work[self.job.instance.clock_at] = max(self.earliest, min(t, self.latest))

    def _rates(self, t: float, x: Array) -> Array:
        self._set_clock(t)
        self.job.run["evaluations"] += 1
        return self.job.instance.rates(t, x)

    def _jacobian(self, t: float, x: Array) -> Any:
        self._set_clock(t)
        indptr, indices = self.job.instance.pattern
        values = np.nan_to_num(self.job.instance.jacobian(t, x), posinf=0.0, neginf=0.0)
        matrix = csc_matrix((values, indices, indptr), shape=(len(x), len(x)))
        return matrix.toarray() if self.method == "LSODA" or len(x) <= _DENSE_UP_TO else matrix

    def _start(self, run: Run) -> Any:
        t, end, vectors = float(run["t"]), float(run["segment_end"]), self.job.vectors
        self.earliest, self.latest = float(run["segment_start"]), float(run["latest"])
        options = {"rtol": max(float(run["rtol"]), 100 * EPS), "atol": vectors[ATOL].copy()}
        if self.method in ("Radau", "BDF", "LSODA"):
            options["jac"], options["max_step"] = self._jacobian, float(run["longest"]) or np.inf
        if run["retaken"] == run["steps"] > 0:
            options["first_step"] = min(float(run["h"]) / 4, end - t)
        # LSODA refuses an interval of a few roundings, which an explicit method crosses in one step.
        if end - t < 100 * EPS * abs(t):
            return scipy.integrate.RK45(self._rates, t, vectors[X].copy(), end)
        return getattr(scipy.integrate, self.method)(self._rates, t, vectors[X].copy(), end, **options)

    def _step(self, run: Run) -> bool:
        solver, vectors, t = self.solver, self.job.vectors, float(run["t"])
        try:
            solver.step()
        except ValueError:  # scipy's dense LU refuses NaN
            return False
        if solver.status == "failed" or solver.t == t or not np.isfinite(solver.y).all():
            return False
        end = float(solver.t)
        vectors[NEW] = solver.y
        if needs_polynomial(run, end):
            values = solver.dense_output()(t + _NODES * (end - t)).T
            vectors[POLYNOMIAL] = vectors[X]
            vectors[POLYNOMIAL + 1 : STAGES] = _TERMS @ (values - vectors[X])
            run["origin"], run["width"], run["terms"] = t, end - t, len(_NODES)
            if not np.isfinite(values).all():
                return False
        accept_step(run, end)
        return True
