"""The algebraic equations, and the exponentials of junctions such as diodes.

Each such exponential is an unknown e of its own, and the model's row for it gives only the argument a. The
equation exp(a) - e = 0 is formed here, so that Newton's method can limit how far a rises, as SPICE does
(Nagel, SPICE2, 1975), and so that flows are tested and interpolated as they are, not through their voltages.
"""

import math

from powervars.codegen.jit import Pointer, internal
from powervars.solve.integrate.jacobian import REAL, solve_real
from powervars.solve.integrate.workspace import EPS, Run, evaluate

# An argument may rise this far in one iteration. Beyond that, only its logarithm counts.
_FREE_RISE = 2.0
# Just short of overflow.
_HIGHEST = 690.0
# A junction's flow may lie this many times above or below that in the Jacobian, for `take_logarithms`.
_WIDEST_RATIO = 30.0
# Below this compliance, the network holds a junction's flow.
HOLDS_FLOW = 0.02
# An equation holds to round-off within this share of its terms. An unknown may drift as far as that allows.
_HOLDS = 4 * EPS


@internal
def limit_exponents(run: Run, rates: Pointer) -> bool:
    """Move each junction's point of linearisation towards its argument. Return whether any fell short."""
    exponent, limited = run.exponent, False
    for i in range(run.first_junction, run.n):
        start, wanted = max(exponent[i], 0.0), rates[i]
        if wanted > start + _FREE_RISE:
            wanted, limited = min(start + math.log1p(wanted - start), _HIGHEST), True
        exponent[i] = wanted if math.isfinite(wanted) else 0.0
        run.exponential[i] = math.exp(exponent[i])
    return limited


@internal
def drop_round_off(run: Run, residual: Pointer) -> None:
    """An equation that holds to round-off must move nothing: a leak would turn that noise into volts."""
    for i in range(run.states, run.n):
        if abs(residual[i]) <= _HOLDS * run.term_sizes[i]:
            residual[i] = 0.0


@internal
def junctions_converge(run: Run, y: Pointer, residual: Pointer, correction: Pointer) -> bool:
    """Whether each junction's equation nearly holds, or is about to, since its unknown takes the correction.

    A small correction alone proves nothing, if the Jacobian is that of a junction which has since turned off.
    """
    converge = True
    for i in range(run.first_junction, run.n):
        converge &= abs(residual[i]) <= max(1e-3 * abs(y[i]) + 1e-6, 2 * abs(correction[i]))
        # No answer may rest on an exponential that was cut short of overflow.
        converge &= y[i] < 0.5 * math.exp(_HIGHEST)
    return converge


@internal
def right_side(run: Run, t: float, y: Pointer, out: Pointer, exponents: Pointer) -> None:
    """F(t, y), with the junctions' arguments in `exponents`."""
    evaluate(run, run.rates_function, t, y, out)
    for i in range(run.first_junction, run.n):
        exponents[i] = out[i]
        out[i] = math.exp(min(out[i], _HIGHEST)) - y[i]
    drop_round_off(run, out)


@internal
def measure_compliance(run: Run) -> None:
    """Near 0 where the network holds a junction's flow, as a coil does, and 1 where it holds its voltage."""
    share = run.compliance
    for i in range(run.n):
        share[i] = run.exponential[i] if i >= run.first_junction else 0.0
    solve_real(run, share, REAL)
    for i in range(run.first_junction, run.n):
        share[i] = abs(share[i]) / run.exponential[i] if run.exponential[i] > 1 else 1.0


@internal
def take_logarithms(run: Run, y: Pointer, residual: Pointer, exponents: Pointer) -> None:
    """Where the network holds the flow, use the residual a - log(e), which is linear in what must move."""
    for i in range(run.first_junction, run.n):
        slope = run.exponential[i]
        if (
            run.compliance[i] < HOLDS_FLOW
            and residual[i]
            and slope / _WIDEST_RATIO < y[i] < slope * _WIDEST_RATIO
        ):
            residual[i] = slope * (exponents[i] - math.log(y[i]))
