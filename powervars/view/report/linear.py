"""The sections of linear analysis. A nonlinear model is taken at its steady state."""

import math
from dataclasses import replace

import sympy as sp

from elements.core.errors import PowervarsError, listing
from powervars.analysis.linear.poles import Modes, modes_of, zeros
from powervars.analysis.linear.studies import small_signal_response
from powervars.analysis.linear.transfer import transfer_function
from powervars.derive.symbolic.printing import latex_name
from powervars.plot.labels import amount
from powervars.solve.model import CompiledModel
from powervars.view.report.markup import Blocks, Html, cause, note, optional, table, tag
from powervars.view.report.mathematics import LINE, aligned, formula, typeset, width
from powervars.view.report.pictures import plot
from powervars.view.report.subject import Subject

MOST_STATES, MOST_STATES_IN_SYMBOLS = 16, 5


def _linearised(subject: Subject) -> Blocks:
    subject.linear()
    held = f", with {listing(subject.unsettled, 4)} held at a constant level" if subject.unsettled else ""
    if subject.nonlinear:
        yield tag(
            "p",
            tag("strong", "Linearised. "),
            f"The model is nonlinear (in {listing(subject.nonlinear, 4)}), "
            f"so this holds for small deviations from its steady state{held}.",
            css="caution",
        )


@optional
def transfer_functions(subject: Subject) -> Blocks:
    channels = subject.channels()
    if (count := len(subject.states)) > MOST_STATES:
        raise PowervarsError(f"With {count:,} states, the transfer function is too long to print.")
    yield from _linearised(subject)
    for source, output in channels:
        yield tag("h3", f"From {source} to {output}")
        yield from _transfer_function(subject.linear(), source, output, count <= MOST_STATES_IN_SYMBOLS)
    if len(channels) < len(subject.sources) * len(subject.signals):
        yield note("Other pairs of a source and a signal are not shown.")


@optional
def _transfer_function(compiled: CompiledModel, source: str, output: str, in_symbols: bool) -> Blocks:
    name = formula(rf"\frac{{{latex_name(output)}(s)}}{{{latex_name(source)}(s)}}")
    ratios, reasons = [], []
    for numeric in (False, True) if in_symbols else (True,):
        try:
            ratios.append(transfer_function(compiled, source, output, numeric=numeric))
        except PowervarsError as error:
            reasons.append(cause(error))
    if ratios:
        yield aligned(row for ratio in dict.fromkeys(ratios) for row in _fraction(name, ratio))
    if reasons:
        yield tag("p", reasons[-1], css="absent")
    elif len(found := zeros(compiled, source, output)):
        yield tag("p", f"Zeros, in rad/s: {listing(map(_root, found[found.imag >= 0]), MOST_STATES)}.")


def _fraction(name: Html, ratio: sp.Expr) -> list[tuple[str, Html, Html]]:
    """One that is wider than a line is set out as its numerator and its denominator."""
    if width(ratio) <= LINE:
        return [("", name, typeset(ratio))]
    above, below = sp.fraction(ratio)
    return [
        ("", name, formula(r"\frac{N(s)}{D(s)}")),
        ("", formula("N(s)"), typeset(above)),
        ("", formula("D(s)"), typeset(below)),
    ]


def _root(root: complex) -> str:
    return amount(root.real) + (f" ± {amount(root.imag)}j" if root.imag else "")


@optional
def poles(subject: Subject) -> Blocks:
    if not subject.states:
        raise PowervarsError("The model has no states, and so no poles.")
    found = replace(modes_of(subject.poles), _model=subject.linear())
    yield from _linearised(subject)
    yield tag("p", _stability(found, bool(subject.nonlinear)))
    for quantity in found.conserved:
        yield tag("p", f"A pole at zero is a conserved quantity, which keeps its starting value: {quantity}.")
    derivation = subject.linear().derivation
    if drifting := [n for n in derivation.own_outputs if derivation.integrals_in([derivation.exact(n)])]:
        yield tag(
            "p", f"No state determines {listing(drifting, 4)}: an integrator adds a pole at zero to these."
        )
    rows = [
        [
            _root(p),
            amount(omega),
            amount(omega / math.tau),
            amount(zeta),
            amount(-1 / p.real) if p.real < 0 else "",
        ]
        for p, omega, zeta in zip(found.poles, found.natural_frequency, found.damping_ratio)
    ]
    heads = ["Pole [rad/s]", "Frequency [rad/s]", "[Hz]", "Damping ratio", "Time constant [s]"]
    yield table(heads, rows, "modes")
    yield plot(found.plot(), "The poles in the complex plane.")
    if found.second_order:
        omega, zeta = found.second_order
        subject.highlights[f"Natural frequency{subject.qualifier}"] = amount(omega, "rad/s")
        subject.highlights[f"Damping ratio{subject.qualifier}"] = amount(zeta, digits=3)


def _stability(found: Modes, linearised: bool) -> str:
    # Poles come slowest first. What only a tangent conserves may still drift.
    kept = 0 if linearised else len(found.conserved)
    rightmost = found.poles[kept:].real.max(initial=-math.inf)
    if rightmost < 0:
        but = "But for what is conserved, every" if kept else "Every"
        return f"{but} pole lies in the left half-plane, so every mode dies away."
    if rightmost > 0:
        subject = "steady state" if linearised else "model"
        return f"A pole lies in the right half-plane, so the {subject} is unstable."
    if linearised:
        return "A pole lies on the imaginary axis, so the nonlinear terms decide whether its mode dies away."
    return "A pole lies on the imaginary axis, so not every mode dies away."


@optional
def frequency_responses(subject: Subject) -> Blocks:
    channels = subject.channels()
    yield from _linearised(subject)
    for source, output in channels:
        yield from _bode(subject, source, output)


@optional
def _bode(subject: Subject, source: str, output: str) -> Blocks:
    response = small_signal_response(subject.linear(), source, output, None, subject.known_poles())
    if not response.magnitude.any():
        raise PowervarsError(f"A small change in {source} has no effect on {output}.")
    yield plot(response.plot(), f"Bode plot from {source} to {output}, both in SI units.")
