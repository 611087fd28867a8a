"""Poles, zeros and modes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from elements.core.errors import PowervarsError
from elements.inputs.pieces import EPSILON, Array
from powervars.analysis.linear.exact import characteristic, exact_transfer
from powervars.analysis.linear.view import Matrices, channel, linear_view
from powervars.analysis.tables import table
from powervars.solve.linear.fractions import is_small
from powervars.solve.model import CompiledModel
from powervars.solve.problem import Overrides

Complex = NDArray[np.complex128]
MAX_STATES = 5000
# Eigenvalues closer than this to zero or to each other, as a share of the largest, have lost digits.
RESOLVED = 1e-5


def poles(compiled: CompiledModel, params: Overrides = None) -> Complex:
    """The eigenvalues of A in rad/s, slowest first."""
    view = linear_view(compiled, [], numeric=True, params=params)
    found = eigenvalues(view.matrices().A)
    if len(found) > 1 and is_small(view.system):
        gaps = np.abs(found[:, None] - found + np.diag(found))
        if gaps.min() <= RESOLVED * np.abs(found).max():
            return roots(characteristic(view))
    return found


def eigenvalues(A: Any) -> Complex:
    matrix = _dense(A)
    found = _without_noise(np.linalg.eigvals(matrix))
    # Round-off splits a double pole at zero into a pair ±d, which moves if the matrix is rounded afresh.
    tiny = np.flatnonzero((found != 0) & (np.abs(found) < 1e-6 * np.abs(found).max(initial=0)))
    pairs = [k for k in tiny if np.abs(found[tiny] + found[k]).min() < 1e-3 * abs(found[k])]
    if pairs:
        again = np.linalg.eigvals(matrix * np.random.default_rng(0).normal(1, 64 * EPSILON, matrix.shape))
        found[[k for k in pairs if np.abs(again - found[k]).min() > 0.05 * abs(found[k])]] = 0
    return _in_order(found)


def _dense(A: Any) -> Array:
    if A.shape[0] > MAX_STATES:
        raise PowervarsError(
            f"The model has {A.shape[0]:,} states, and poles and zeros are found for at most "
            f"{MAX_STATES:,}. Use frequency_response() with your own omega, or simulate()."
        )
    return np.asarray(A if isinstance(A, np.ndarray) else A.toarray())


def _without_noise(values: NDArray[Any]) -> Complex:
    sizes = np.abs(values)
    values = np.where(sizes <= 16 * EPSILON * sizes.max(initial=0), 0j, values)
    return np.where(np.abs(values.real) <= 64 * EPSILON * sizes, 1j * values.imag, values) + np.complex128(0)


def _in_order(values: Complex) -> Complex:
    return values[np.lexsort((-values.imag, values.real, np.abs(values)))]


def roots(polynomial: sp.Poly) -> Complex:
    """The roots of an exact polynomial, each to full precision, with repeated ones exactly repeated."""
    (at_zero,), rest = polynomial.terms_gcd()
    found = [0j] * at_zero
    for factor, count in rest.sqf_list()[1]:
        found += _simple_roots(factor) * count
    return _in_order(np.array(found, complex))


def _simple_roots(polynomial: sp.Poly) -> list[complex]:
    """Aberth's iteration from rough roots. Only the polynomial's value needs more than double precision."""
    import mpmath  # type: ignore[import-untyped]

    degree, exact = polynomial.degree(), polynomial.monic().all_coeffs()
    with mpmath.workdps(40 + 2 * degree):
        coefficients = [mpmath.mpf(c.p) / c.q for c in exact]
        scale = abs(coefficients[-1]) ** (mpmath.mpf(1) / degree)
        rough = np.roots([float(c / scale**k) for k, c in enumerate(coefficients)]) * float(scale)
        # Off the real axis and apart, so that a pair can become two real roots or the reverse.
        z = (rough + EPSILON * float(scale)) * (1 + 1e-7 * np.exp(1j * np.arange(1, degree + 1)))
        pending = list(range(degree))
        for _ in range(200):
            for k in list(pending):
                point, value, slope = mpmath.mpc(z[k]), 0, 0
                for coefficient in coefficients:
                    value, slope = value * point + coefficient, slope * point + value
                newton, gaps = complex(value / slope), z[k] - z
                z[k] -= newton / (1 - newton * (1 / gaps[gaps != 0]).sum())
                if abs(newton) <= 4 * EPSILON * abs(z[k]):
                    pending.remove(k)
    real, imaginary = (
        np.where(np.abs(part) <= 16 * EPSILON * np.abs(z), 0, part) for part in (z.real, z.imag)
    )
    upper = (real + 1j * imaginary)[imaginary > 0]
    return [*real[imaginary == 0], *upper, *upper.conj()]


def zeros(compiled: CompiledModel, source: str | None = None, output: str | None = None) -> Complex:
    """The roots of the transfer function's numerator, once common factors are cancelled."""
    view, source = channel(compiled, source, output, numeric=True)
    if is_small(view.system):
        above = exact_transfer(view, source)[0]
        return roots(above) if above else np.zeros(0, complex)
    return factored(view.matrices(), source)[0]


def factored(model: Matrices, source: str) -> tuple[Complex, Complex, sp.Float]:
    """The zeros, poles and gain of a model too large for exact fractions, without the pairs that cancel."""
    above, gain = _invariant_zeros(model, model.inputs.index(source))
    below = []
    for pole in eigenvalues(model.A):
        gaps = np.abs(above - pole)
        if gaps.min(initial=np.inf) <= 1e-9 * abs(pole):
            above = np.delete(above, gaps.argmin())
        else:
            below.append(pole)
    return _in_order(above), np.array(below, complex), gain


def _invariant_zeros(model: Matrices, column: int) -> tuple[Complex, sp.Float]:
    """The poles of the motion that holds the output at zero, and the gain."""
    from scipy.linalg import matrix_balance

    count, orders = len(model.states), len(model.B)
    # The input and its lower derivatives become states, which adds poles at 0 but no zeros.
    whole = np.eye(count + orders, k=1)
    whole[:count] = np.column_stack([_dense(model.A), *(B[:, column] for B in model.B)])
    whole[-1] = [*model.C[0], *(D[0, column] for D in model.D)]
    whole = matrix_balance(whole, permute=False)[0]
    A, b, c, d = whole[:-1, :-1], whole[:-1, -1], whole[-1, :-1], whole[-1, -1]
    gain = sp.Float(1)
    while d == 0:
        if not c.any():
            return np.zeros(0, complex), sp.Float(0)
        # The output is made a state, in place of the one that it reads most. Its rate is the next output.
        pivot = int(np.abs(c).argmax())
        gain, c, kept = gain * c[pivot], c / c[pivot], np.arange(len(c)) != pivot
        d = c @ b if abs(c @ b) > 1e-11 * (np.abs(c) @ np.abs(b)) else 0.0
        rate, size = c @ A, np.abs(c) @ np.abs(A)
        rate, size = rate - rate[pivot] * c, size + size[pivot] * np.abs(c)
        A, b = (A - np.outer(A[:, pivot], c))[np.ix_(kept, kept)], b[kept]
        c = np.where(np.abs(rate) > 1e-12 * size, rate, 0.0)[kept]
    return _without_noise(np.linalg.eigvals(A - np.outer(b, c) / d)), gain * d


@dataclass(frozen=True, repr=False, eq=False)
class Modes:
    """A row for each real pole and each complex pair, slowest first. Frequencies are in rad/s.

    `second_order` is the omega and zeta of s^2 + 2 zeta omega s + omega^2, if the model has just two poles
    besides any at zero, and otherwise None. This zeta goes above 1 when they are real.
    """

    poles: Complex
    natural_frequency: Array
    damping_ratio: Array
    second_order: tuple[float, float] | None

    def __len__(self) -> int:
        return len(self.poles)

    def __repr__(self) -> str:
        rows = [
            [
                f"{pole.real:.6g}" + (f" ± {pole.imag:.6g}j" if pole.imag else ""),
                f"{omega:.6g}",
                f"{omega / (2 * np.pi):.6g}",
                f"{ratio:.6g}" if omega else "",
                f"{-1 / pole.real:.6g}" if pole.real < 0 else "",
            ]
            for pole, omega, ratio in zip(self.poles, self.natural_frequency, self.damping_ratio)
        ]
        heads = ["pole", "frequency [rad/s]", "[Hz]", "damping ratio", "time constant [s]"]
        text = table([heads, *rows]) if rows else "(no poles)"
        if self.second_order and not self.poles.imag.any():
            text += "\nAs a pair: {:.6g} rad/s, damping ratio {:.6g}".format(*self.second_order)
        return text

    def plot(self, ax: Any = None) -> Any:
        """The poles in the complex plane. Returns the Axes."""
        from powervars.plot.linear import plot_poles

        return plot_poles(np.append(self.poles, self.poles[self.poles.imag > 0].conj()), ax)


def modes(compiled: CompiledModel, params: Overrides = None) -> Modes:
    return modes_of(poles(compiled, params))


def modes_of(every: Complex) -> Modes:
    moving, upper, pair = every[every != 0], every[every.imag >= 0], None
    if len(moving) == 2 and (square := moving.prod().real) > 0:
        pair = float(square**0.5), float(-moving.sum().real / (2 * square**0.5)) + 0.0
    omega = np.abs(upper)
    return Modes(
        upper, omega, np.divide(0.0 - upper.real, omega, np.full(len(upper), np.nan), where=omega > 0), pair
    )
