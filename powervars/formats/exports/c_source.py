"""An FMU's C: the model's functions, between the fixed parts in `runtime`."""

import string
from collections.abc import Iterable, Iterator
from importlib.resources import files

import sympy as sp

from powervars.formats.exports.description import settable, variables
from powervars.formats.exports.engine import FAILURES
from powervars.formats.exports.linking import c_numbers, declarations
from powervars.formats.exports.printers import CPrinter
from powervars.formats.exports.program import ExportProgram
from powervars.formats.exports.steps import Let, Solve, Step
from powervars.solve.integrate.checks import CHECKS
from powervars.solve.integrate.driver import RTOL

_PLAIN = set((string.ascii_letters + string.digits + " .,:=-_'").encode())


def _array(declaration: str, entries: Iterable[object]) -> str:
    """C has no empty arrays, so each ends with a spare zero."""
    return f"static const {declaration}[] = {{{', '.join(map(str, [*entries, 0]))}}};"


def _string(text: str) -> str:
    """Octal escapes keep any name from ending the string."""
    letters = (chr(byte) if byte in _PLAIN else f"\\{byte:03o}" for byte in text.encode(errors="replace"))
    return '"' + "".join(letters) + '"'


def _runtime(name: str) -> str:
    return files("powervars.formats.exports.runtime").joinpath(name).read_text(encoding="utf-8")


class CSource:
    """Every variable is an entry of the array v, at the place that is also its value reference."""

    def __init__(self, program: ExportProgram, names: dict[str, str]) -> None:
        self.program = program
        self.shown = {name: f"V_{names[name]}" for name in variables(program)}
        self.places = self.shown | {name: f"VARIABLES + {k}" for k, name in enumerate(program.scratch)}
        spelt = {name: f"v[{place}]" for name, place in self.places.items()} | {"t": "t"}
        self.printer = CPrinter(
            spelt | {name: f"TABLE{k}" for k, name in enumerate(program.tables)}, program.modes
        )
        self.loops = [step for step in (*program.steps, *program.tangents.steps) if isinstance(step, Solve)]

    def listed(self, title: str, names: Iterable[str]) -> str:
        return _array(f"int {title}", (self.places[name] for name in names))

    def constants(self) -> Iterator[str]:
        program, tangents = self.program, self.program.tangents
        starts = settable(program) | program.unknowns | program.guesses | program.first_modes
        sizes = {
            "PLACES": len(self.places),
            "SETTABLE": len(settable(program)),
            "INPUTS": len(program.inputs),
            "UNKNOWNS": len(program.unknowns),
            "RELATIONS": len(program.relations),
            "TRIGGERS": len(program.firings),
            "LIMITS": len(program.limits),
            "COLOURS": tangents.colours.max(initial=-1) + 1,
            "BREAKPOINTS": len(program.breakpoints),
            "BUMPS": len(program.bumps) // 2,
            "CHECKS": CHECKS if program.hides_features else 0,
            "STEPS_ITSELF": int(program.steps_itself),
            "WIDEST_LOOP": max((len(loop.unknowns) for loop in self.loops), default=0),
        }
        yield f"enum {{ {', '.join([*self.shown.values(), 'VARIABLES'])} }};"
        yield f"enum {{ {', '.join(f'{name} = {size}' for name, size in sizes.items())} }};"
        yield f"#define SPAN {program.span[1] - program.span[0]!r}"
        yield f"#define TOLERANCE {RTOL!r}"
        yield f"#define HORIZON {c_numbers(program.horizon)}"
        yield from (f"#define {name} {_string(text)}" for name, text in FAILURES.items())
        yield _array("char *const ORIGINS", map(_string, program.origins))
        yield _array("double STARTS", (starts.get(name, 0.0) for name in self.places))
        yield _array("double NOMINALS", (program.nominals.get(name, 1.0) for name in program.states))
        yield _array("int COLOUR_OF", tangents.colours)
        yield _array("int LIMIT_AT", program.limits)
        yield self.listed("UNKNOWN_AT", program.unknowns)
        yield self.listed("RATE_AT", program.rates)
        yield self.listed("SEED_AT", tangents.seeds)
        yield self.listed("RELATION_AT", (relation.name for relation in program.relations))
        yield from (_array(f"double TABLE{k}", numbers) for k, numbers in enumerate(program.tables.values()))

    def step(self, step: Step) -> str:
        if isinstance(step, Let):
            return f"    v[{self.places[step.name]}] = {self.printer.code(step.value, step.origin)};"
        number, kind = self.loops.index(step), "linear" if step.linear else "nonlinear"
        fields = f"loop{number}, LOOP{number}, {len(step.unknowns)}, t, v, workspace"
        return f"    solve_{kind}((Loop){{{fields}, CONTACTS{number}, {len(step.contacts)}}});"

    def results(self, values: Iterable[tuple[sp.Expr, str]]) -> Iterator[str]:
        """Each value comes with its origin."""
        return (f"    out[{k}] = {self.printer.code(*pair)};" for k, pair in enumerate(values))

    def loop(self, number: int, loop: Solve) -> Iterator[str]:
        yield self.listed(f"LOOP{number}", loop.unknowns)
        yield _array(f"int CONTACTS{number}", (place for contact in loop.contacts for place in contact))
        yield f"static void loop{number}(double t, const double *v, double *out, double *jacobian) {{"
        yield from self.results((row, loop.origin) for row in loop.expressions)
        for row, column, entry in loop.jacobian():
            place = row * len(loop.unknowns) + column
            yield f"    jacobian[{place}] = {self.printer.code(entry, loop.origin)};"
        yield "}\n"

    def functions(self) -> Iterator[str]:
        program = self.program
        for number, loop in enumerate(self.loops):
            yield from self.loop(number, loop)
        yield "static const char *set_start(double *v) {"
        yield from map(self.step, [*program.definitions, *program.starts])
        for name, comparison, bound, complaint in program.requirements():
            yield f"    if (!(v[{self.places[name]}] {comparison} {bound!r})) return {_string(complaint)};"
        yield "    return NULL;\n}\n\nstatic void compute(double t, double *v, Workspace *workspace) {"
        yield from map(self.step, program.steps)
        yield "}\n\nstatic void tangents(double t, double *v, Workspace *workspace, double *out) {"
        yield from map(self.step, program.tangents.steps)
        yield from self.results((result, "") for result in program.tangents.results)
        yield "}\n\nstatic void crossings(double t, const double *v, double *out) {"
        yield from self.results(program.crossings)
        yield "}\n\nstatic void bumps(double t, const double *v, double *out) {"
        yield from self.results((part, "") for part in program.bumps)
        yield "}\n\nstatic void breakpoints(const double *v, double *out) {"
        yield from self.results((time, "A source") for time in program.breakpoints)
        yield "}\n\nstatic void due(double t, const double *v, double *out) {"
        yield from (f"    out[{k}] = {self.printer.statement(f.due)};" for k, f in enumerate(program.firings))
        yield "}\n\nstatic void statements(int trigger, double t, double *v, double *out) {"
        for k, firing in enumerate(program.firings):
            yield f"    if (trigger == {k}) {{"
            for name, value, _ in firing.steps:
                yield f"        v[{self.places[name]}] = {self.printer.statement(value)};"
            yield from (
                f"        out[{j}] = v[{self.places[new]}];" for j, new in enumerate(firing.targets.values())
            )
            yield "    }"
        yield "}\n"

    def text(self) -> str:
        before = [
            *self.constants(),
            "",
            _runtime("loops.c"),
            _runtime("tables.c"),
            *declarations(self.program),
        ]
        return "\n".join([*before, *self.functions(), _runtime("stepping.c"), _runtime("fmi.c")])
