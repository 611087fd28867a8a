"""What the columns of a fit meant, for a prediction's columns to mean the same."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from elements.core.errors import PowervarsError, listing
from powervars.analysis.fit.column_units import converts, settle_unit, unit_marks


class FittedColumn(NamedTuple):
    """The column `name` stood for a `signal`, source or parameter. That of time stands for "t"."""

    name: str
    signal: str
    unit: str | None


def split_heading(heading: str) -> tuple[str, str | None]:
    """Such as "T (degC)", into its name and what may be its unit. A note such as "(sensor 2)" is none."""
    marks = (mark for mark in unit_marks(heading) if heading.endswith((f"({mark.text})", f"[{mark.text}]")))
    return next(((mark.name, mark.text) for mark in marks if " " not in mark.text), (heading, None))


def kind_of_t(fitted: Iterable[FittedColumn]) -> str | None:
    """Whether T was time or the model's T, if the fit says."""
    kinds = {"time" if each.signal == "t" else "sweep" for each in fitted if "T" in (each.name, each.signal)}
    return kinds.pop() if len(kinds) == 1 else None


def fitted_unit(column: str, alike: Sequence[FittedColumn], si_unit: str | None) -> str | None:
    """The unit that the fit's columns share."""
    if not any(each.unit for each in alike):
        return None
    units = list(dict.fromkeys(each.unit or si_unit or "SI units" for each in alike))
    if len(units) > 1:
        raise PowervarsError(
            f"The fit's tables have {column!r} in {listing(units)}. Choose one table with experiment=, or "
            f"head the column with its unit, as in {f'{column} ({next(c.unit for c in alike if c.unit)})'!r}."
        )
    return units[0]


def headed_unit(column: str, text: str, like: str | None) -> str | None:
    """The unit that a heading spells as `text`, which must have the dimension of `like`."""
    unit = settle_unit(column, text, None, like).unit
    if not converts(unit or text, like):
        raise PowervarsError(
            f"{text!r} in the column {column!r} is not "
            + (f"a unit of the same kind as {like}." if like else "known as a unit.")
            + " Mend the heading."
        )
    return unit
