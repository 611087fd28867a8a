"""The sections that set a model against data."""

from collections.abc import Mapping
from typing import Any

from elements.errors import listing
from powervars.analysis.compare import Comparison
from powervars.analysis.fit import STRONG_CORRELATION, Fit
from powervars.view.report.markup import Blocks, Html, amount, note, optional, table, tag
from powervars.view.report.pictures import plot
from powervars.view.report.subject import MOST_CHANNELS, Subject


def compared(subject: Subject, comparison: Comparison) -> Blocks:
    yield plot(comparison.plot(), "The model over the data. A residual is the data minus the model.")
    yield from _errors(subject, comparison)
    yield tag("h3", "Diagnosis")
    yield from _diagnosis(comparison)


def _errors(subject: Subject, comparison: Comparison) -> Blocks:
    rows = [
        [
            name,
            amount(comparison.rms[name], unit),
            amount(comparison.worst[name], unit),
            amount(comparison.r2[name], digits=5),
            f"{comparison.points[name]:,}",
            f"{comparison.gaps[name] or ''}",
        ]
        for name, unit in comparison.units.items()
    ]
    subject.highlights |= {f"RMS error of {name}": rms for name, rms, *_ in rows[:MOST_CHANNELS]}
    yield table(["Signal", "RMS error", "Worst error", "R²", "Points", "Gaps"], rows, "signals")
    if driven := [name for experiment in comparison.experiments for name in experiment.driven]:
        yield note(f"Driven by the data: {listing(driven)}.")
    if comparison.ignored:
        yield note(f"Ignored columns: {listing(comparison.ignored)}.")
    yield from map(note, comparison.notes)


@optional
def _diagnosis(comparison: Comparison) -> Blocks:
    rows = [
        [c.name, f"{100 * c.share:.1f} %", amount(c.was), amount(c.value, c.unit)]
        for c in comparison.diagnose()
        if c.refitted
    ]
    yield tag(
        "p", "The share of the squared mismatch that goes when one value alone is refitted.", css="lead"
    )
    yield table(["Value", "Explains", "Now", "Best value"], rows, "values")


def fitted(subject: Subject, fit: Fit[Any], before: Mapping[str, float | None]) -> Blocks:
    """`before` holds the values that the model gave."""
    if not fit.converged:
        yield _caution("The search did not converge, so these values may not be the best.")
        subject.highlights["Fit"] = "not converged"
    rows = []
    for name, (low, high) in fit.intervals().items():
        unit, known = fit.units[name], name not in fit.undetermined
        error = amount(fit.stderr[name], digits=2) if known else "undetermined"
        was, value = "" if (old := before.get(name)) is None else amount(old), amount(fit.params[name], unit)
        rows.append([name, was, value, error, f"{amount(low)} to {amount(high)}" * known])
        if known and len(rows) <= MOST_CHANNELS:
            subject.highlights[f"Fitted {name}"] = value
    yield table(["Value", "Before", "Fitted", "Standard error", "95 % interval"], rows, "values")
    yield from _limits(fit)
    yield plot(fit.plot(), "The fitted model over the data. A residual is the data minus the model.")
    yield from _errors(subject, fit.comparison)
    if fit.structured:
        yield _caution(
            f"The residuals of {listing(fit.structured)} show structure: the model misses something, or the "
            "noise is not white. The standard errors are then too small."
        )
    else:
        yield tag("p", "The residuals show no structure.")


def _limits(fit: Fit[Any]) -> Blocks:
    if fit.undetermined:
        yield _caution(
            f"The data does not determine {listing(fit.undetermined)}: other values match as well."
        )
        if rows := [
            [name, amount(v), amount(error, digits=2)] for name, (v, error) in fit.combinations.items()
        ]:
            yield table(["Determined combination", "Value in SI", "Standard error"], rows, "combinations")
    if fit.at_bounds:
        yield _caution(
            f"Held back by a bound, so the standard error is only a guide: {listing(fit.at_bounds)}."
        )
    strong = [
        f"{first} with {second} ({amount(value, digits=3)})"
        for first, row in fit.correlation.items()
        for second, value in row.items()
        if first < second and abs(value) > STRONG_CORRELATION
    ]
    if strong:
        yield note(f"Strongly correlated: {listing(strong, 5)}.")


def _caution(text: str) -> Html:
    return tag("p", text, css="caution")
