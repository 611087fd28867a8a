"""A Python script that needs only numpy and scipy."""

import builtins
import keyword
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from string import Template
from textwrap import fill, indent

import numpy as np

from elements.core.files import write_text
from elements.core.functions import PRIMITIVES
from powervars.formats.exports.copying import Copy
from powervars.formats.exports.engine import settings
from powervars.formats.exports.names import identifiers, one_line
from powervars.formats.exports.printers import PythonPrinter
from powervars.formats.exports.program import ExportProgram
from powervars.formats.exports.steps import Let, Solve, Step
from powervars.solve.integrate.workspace import ROWS, Run

WIDTH = 100
_SCRIPT = Template('''\
"""A model exported by powervars. Values are in SI, except for outputs that name another unit.

Run it to print a table of the outputs, with an end time in seconds if you like.
Or import it, and call simulate(times).

To change a parameter or a constant source, edit its line below. Other values follow from it when
the script is loaded, so assigning to it afterwards is not enough.
"""

$imports

NAME = $name
$readers
$values


def model(t, x, relations):
    """The rates of the unknowns x, the outputs, and what else the solver asks for."""
$body


def check_values():
    for holds, complaint in $requirements:
        if not holds:
            raise ValueError(complaint)


def simulate(times, rtol=1e-9):
    """Each output by name, at rising times from START on."""
    check_values()
    times = np.array(times, float)
    if times[0] < START or (np.diff(times) < 0).any():
        raise ValueError(f"The times must rise, and begin no earlier than {START} s.")
    with np.errstate(all="ignore"):
        table = integrate(model, SOLVER, (START, INITIAL, RELATIONS), times, rtol)
    return dict(zip(OUTPUTS, table.T))


def main():
    times = np.linspace(START, float(sys.argv[1]) if sys.argv[1:] else END, 501)
    columns = {"t": times, **simulate(times)}
    writer = csv.writer(sys.stdout, lineterminator="\\n")
    # The quote keeps a spreadsheet from running a name as a formula.
    writer.writerow("'" + name if name[0] in "=+-@" else name for name in columns)
    writer.writerows(np.column_stack(list(columns.values())).tolist())


# What follows is the solver of powervars: its settings for this model, and then its Radau IIA method.

$settings

$solver


if __name__ == "__main__":
    main()
''')
_OWN_NAMES = (
    "csv sys NAME START END INITIAL RELATIONS OUTPUTS GUESSES SOLVER model simulate main loop t x relations "
    "rates crossings outputs tangents seeds bumps due statements check_values holds complaint"
)


def _imports(imported: set[tuple[str, str, str]]) -> Iterator[str]:
    for module, group in groupby(sorted(imported), lambda entry: entry[0]):
        names = [name if name == alias else f"{name} as {alias}" for _, name, alias in group]
        yield from [f"from {module} import {', '.join(names)}"] if module else (f"import {n}" for n in names)


def _literal(value: object) -> str:
    """Of numbers and lists of them."""
    return repr(np.asarray(value).tolist()).replace("inf", "np.inf")


def _filled(text: str) -> str:
    return fill(text, WIDTH, subsequent_indent=" " * 8, break_long_words=False, break_on_hyphens=False)


def _listed(opening: str, entries: Iterable[str], closing: str = "]") -> str:
    """On one line if they fit, and otherwise on a line each."""
    entries = list(entries)
    line = f"{opening}{', '.join(entries)}{closing}"
    return line if len(line) <= WIDTH else "\n".join([opening, *(f"    {e}," for e in entries), closing])


class _Script:
    def __init__(self, program: ExportProgram) -> None:
        self.program = program
        loops = [step for step in program.steps if isinstance(step, Solve)]
        self.nonlinear = [loop for loop in loops if not loop.linear]
        self.solver = Copy(["loops", "stepping"] if loops else ["stepping"])
        # Values may read tables, so what reads them comes first.
        self.readers = Copy(["tables"] if program.tables else [])
        reserved = {*keyword.kwlist, *dir(builtins), *PRIMITIVES, *_OWN_NAMES.split()}
        reserved |= self.solver.names | self.readers.names
        reserved.update(f"trigger{k}" for k in range(len(program.firings)))
        self.names = identifiers([*program.names, *program.tables, *program.scratch], reserved) | {"t": "t"}
        self.printer = PythonPrinter(self.names, program.modes)

    def spelt(self, names: Iterable[str]) -> list[str]:
        return [self.names[name] for name in names]

    def assignment(self, name: str, value: str) -> str:
        unit = self.program.units.get(name)
        return f"{self.names[name]} = {value}" + (f"  # {one_line(unit)}" if unit else "")

    def let(self, step: Let) -> str:
        return self.assignment(step.name, self.printer.code(step.value, step.origin))

    def values(self) -> Iterator[str]:
        program = self.program
        sections = {
            "Parameters": [self.assignment(name, repr(v)) for name, v in program.parameters.items()],
            "Constant sources": [self.assignment(name, repr(v)) for name, v in program.inputs.items()],
            "Values that follow from those, or are built into the equations": map(
                self.let, program.definitions
            ),
        }
        if program.tables:
            yield "# Tables, as cubic pieces"
        for name, numbers in program.tables.items():
            yield _filled(f"{self.names[name]} = np.array({numbers})") + "\n"
        for heading, section in sections.items():
            if lines := list(section):
                yield from [f"# {heading}", *lines, ""]
        yield f"START, END = {program.span[0]!r}, {program.span[1]!r}  # s"
        yield "INITIAL = ["
        starts = {name: self.printer.code(value, origin) for name, value, origin in program.starts}
        yield from (
            f"    {starts.get(name, x)},  # {self.names[name]}" for name, x in program.unknowns.items()
        )
        yield "]"
        first = (
            starts.get(name, repr(program.first_modes.get(name, 0.0))) for name, _, _ in program.relations
        )
        yield _filled(f"RELATIONS = [{', '.join(first)}]")
        yield _listed("OUTPUTS = [", map(repr, program.outputs))
        if program.guesses:
            guesses = ([program.guesses[name] for name in loop.unknowns] for loop in self.nonlinear)
            yield _listed("GUESSES = [", (f"np.array({guess})" for guess in guesses))

    def loop(self, step: Solve) -> Iterator[str]:
        code, unknowns = self.printer.code, self.spelt(step.unknowns)
        yield f"\n# Solved together: the equations of {one_line(step.origin)}."
        yield _listed("def loop(", unknowns, "):")
        jacobian = (f"({i}, {j}): {code(entry, step.origin)}" for i, j, entry in step.jacobian())
        residuals = _listed("[", (code(residual, step.origin) for residual in step.expressions))
        yield indent(f"return {residuals}, {_listed('{', jacobian, '}')}\n", "    ")
        if step.linear:
            yield _listed("[", unknowns, f"] = solve_linear(loop, {len(unknowns)}, {list(step.contacts)})")
        else:
            yield _listed("[", unknowns, f"] = solve_nonlinear(loop, GUESSES[{self.nonlinear.index(step)}])")

    def steps(self, steps: Iterable[Step]) -> Iterator[str]:
        for step in steps:
            yield from [self.let(step)] if isinstance(step, Let) else self.loop(step)

    def body(self) -> Iterator[str]:
        program, code, statement = self.program, self.printer.code, self.printer.statement
        if program.unknowns:
            yield _listed("[", self.spelt(program.unknowns), "] = x")
        if program.relations:
            yield _listed("[", self.spelt(relation.name for relation in program.relations), "] = relations")
        yield from self.steps(program.steps)
        yield _listed("rates = [", self.spelt(program.rates))
        yield _listed("outputs = [", self.spelt(program.outputs))
        yield "# The zero-crossing function of each condition, and then the next value of each mode."
        yield _listed("crossings = [", (code(*pair) for pair in program.crossings))
        yield _listed("bumps = [", (code(part, "") for part in program.bumps))
        for k, firing in enumerate(program.firings):
            yield f"\ndef trigger{k}():  # {one_line(firing.origin)}"
            yield from (f"    {self.names[name]} = {statement(value)}" for name, value, _ in firing.steps)
            yield indent(_listed("return [", self.spelt(firing.targets.values())), "    ") + "\n"
        yield _listed("due = [", (statement(firing.due) for firing in program.firings))
        yield _listed("statements = [", (f"trigger{k}" for k in range(len(program.firings))))
        yield "\ndef tangents(seeds):  # Of the rates, along a direction in x."
        seeds, results = (
            self.spelt(program.tangents.seeds),
            (code(each, "") for each in program.tangents.results),
        )
        lines = [
            _listed("[", seeds, "] = seeds"),
            *self.steps(program.tangents.steps),
            _listed("return [", results),
        ]
        yield indent("\n".join(lines), "    ") + "\n"
        parts = "rates", "outputs", "crossings", "bumps", "due", "statements", "tangents"
        yield _listed("return SimpleNamespace(", (f"{part}={part}" for part in parts), ")")

    def settings(self) -> str:
        program, fields = self.program, Run.__annotations__
        own = (_filled(f"{name!r}: {_literal(value)}") for name, value in settings(program).items())
        numbers = {
            title: " ".join(name for name, hint in fields.items() if hint in kinds)
            for title, kinds in (("integers", (int, bool)), ("floats", (float,)))
        }
        entries = [
            *(f'{title!r}: """{_filled(names)}"""' for title, names in numbers.items()),
            _filled(f"'vectors': { {name: tuple(rows) for name, rows in ROWS.items()} }"),
            _filled(f"'colours': {_literal(program.tangents.colours)}"),
            f"'limits': {program.limits}",
            f"'horizon': {_literal(program.horizon)}",
            indent(_listed("'origins': [", map(repr, program.origins)), "    ").lstrip(),
            indent(_listed("'settings': {", own, "}"), "    ").lstrip(),
        ]
        return _listed("SOLVER = {", entries, "}")

    def text(self) -> str:
        values, body = "\n".join(self.values()), indent("\n".join(self.body()), "    ")
        own = {("", "csv", "csv"), ("", "sys", "sys")}
        requirements = (
            f"({self.names[name]} {comparison} {bound!r}, {complaint!r})"
            for name, comparison, bound, complaint in self.program.requirements()
        )
        return _SCRIPT.substitute(
            requirements=indent(_listed("[", requirements), "    ").lstrip(),
            name=repr(self.program.name),
            readers=self.readers.text and f"\n\n{self.readers.text}\n\n",
            values=values,
            body=body,
            imports="\n".join(
                _imports(own | self.solver.imports | self.readers.imports | self.printer.imports())
            ),
            settings=self.settings(),
            solver=self.solver.text,
        )


def script_text(program: ExportProgram) -> str:
    return _Script(program).text()


def write_script(program: ExportProgram, path: Path) -> None:
    write_text(path, script_text(program))
