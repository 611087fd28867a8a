"""The few looping routines that all models share, in LLVM's language."""

from functools import cache

import numpy as np

from elements.inputs.pieces import Array, Pieces
from powervars.codegen.engine import Code
from powervars.codegen.prebuilt import hashed, kept_code
from powervars.codegen.vectors import VectorBody

# An input's table begins with the piece last used, and the numbers of its pieces, terms and exponentials.
LAST_AT, COUNT_AT, TERMS_AT, WAVES_AT, STARTS_AT = range(5)
# A long table is fetched from memory this many numbers before they are needed.
_AHEAD = 256


def _for(index: str, start: str, stop: str, body: str) -> str:
    return f"""
br label %{index}.enter
{index}.enter:
br label %{index}.test
{index}.test:
%{index} = phi i64 [{start}, %{index}.enter], [%{index}.next, %{index}.step]
%{index}.more = icmp slt i64 %{index}, {stop}
br i1 %{index}.more, label %{index}.body, label %{index}.done
{index}.body:
{body}
br label %{index}.step
{index}.step:
%{index}.next = add i64 %{index}, 1
br label %{index}.test
{index}.done:"""


def _read(name: str, array: str, index: str | int, kind: str = "double") -> str:
    return (
        f"%{name}.at = getelementptr {kind}, ptr %{array}, i64 {index}\n%{name} = load {kind}, ptr %{name}.at"
    )


def _count(name: str, array: str, index: str | int) -> str:
    return f"{_read(name + '.real', array, index)}\n%{name} = fptosi double %{name}.real to i64"


def _row(name: str, array: str, index: str, width: str, kind: str = "double") -> str:
    skip = f"%{name}.skip = mul i64 {index}, {width}"
    return f"{skip}\n%{name} = getelementptr {kind}, ptr %{array}, i64 %{name}.skip"


def _unless_zero(name: str, factor: str, function: str, argument: str, otherwise: str) -> str:
    return f"""
br label %{name}.test
{name}.test:
%{name}.needed = fcmp une double {factor}, 0.0
br i1 %{name}.needed, label %{name}.call, label %{name}.done
{name}.call:
%{name}.value = call double @{function}(double {argument})
br label %{name}.done
{name}.done:
%{name} = phi double [{otherwise}, %{name}.test], [%{name}.value, %{name}.call]"""


def input_table(pieces: Pieces, order: int) -> list[Array]:
    """An input's derivative, as the arrays that `drive` reads end to end, led by the piece last used."""
    polynomial, amplitudes = pieces.polynomial, pieces.amplitudes
    for _ in range(order):
        polynomial = polynomial[:, 1:] * np.arange(1, polynomial.shape[1])
        amplitudes = amplitudes * pieces.exponents
    table = [np.array((0.0, *polynomial.shape, len(pieces.exponents))), pieces.starts, polynomial.ravel()]
    if len(pieces.exponents):
        table += [np.asarray(part, complex).ravel().view(float) for part in (pieces.exponents, amplitudes)]
    return table


def _sine() -> str:
    """As the laws compute it, which is quicker than the library. Large angles still go there."""
    body = VectorBody(1)
    near = body.add(f"extractelement {body.kind} {body.sine(body.splat('%x'), None)}, i32 0")
    return "\n".join([
        *body.declarations(), "define private double @sine(double %x) nounwind {", *body.lines,
        f"%lost = fcmp uno double {near}, 0.0", "br i1 %lost, label %far, label %done",
        "done:", f"ret double {near}",
        "far:", "%library = tail call double @sin(double %x)", "ret double %library", "}",
    ])  # fmt: skip


# The cosine is taken as 1 - 2 sin(phase/2)**2, so that a raised cosine keeps its digits as it leaves zero.
_WAVE = f"""
%pair = shl i64 %wave, 1
%odd = or i64 %pair, 1
{_read("growth", "exponents", "%pair")}
{_read("omega", "exponents", "%odd")}
{_read("real", "amplitudes", "%pair")}
{_read("imaginary", "amplitudes", "%odd")}
%phase = fmul double %omega, %tau
%grown = fmul double %growth, %tau
%half = fmul double %phase, 0.5
{_unless_zero("half.sine", "%real", "sine", "%half", "0.0")}
{_unless_zero("sine", "%imaginary", "sine", "%phase", "0.0")}
%haversine = fmul double %half.sine, %half.sine
%versine = fmul double %haversine, 2.0
%even.part = fmul double %real, %versine
%odd.part = fmul double %imaginary, %sine
%swing = fadd double %even.part, %odd.part
%no.real = fcmp oeq double %real, 0.0
%no.swing = fcmp oeq double %swing, 0.0
%silent = and i1 %no.real, %no.swing
%rate = select i1 %silent, double 0.0, double %grown
{_unless_zero("envelope", "%rate", "exp", "%grown", "1.0")}
%level = fmul double %real, %envelope
%term = fmul double %swing, %envelope
%before = load double, ptr %sum
%levelled = fadd double %before, %level
%after = fsub double %levelled, %term
store double %after, ptr %sum"""


def _pair(name: str, left: str) -> str:
    """c[k] + c[k + 1] tau, for the highest two of the coefficients that are left."""
    return f"""
%{name}.odd = sub i64 {left}, 1
%{name}.left = sub i64 {left}, 2
{_read(f"{name}.slope", "coefficients", f"%{name}.odd")}
{_read(f"{name}.level", "coefficients", f"%{name}.left")}
%{name}.rise = fmul double %{name}.slope, %tau
%{name}.sum = fadd double %{name}.rise, %{name}.level"""


# Horner's rule in tau**2, which halves the chain of operations that wait on each other.
_HORNER = f"""
%square = fmul double %tau, %tau
%unpaired = trunc i64 %terms to i1
br i1 %unpaired, label %lone, label %paired
lone:
%lone.left = sub i64 %terms, 1
{_read("lone.sum", "coefficients", "%lone.left")}
br label %horner
paired:
%no.terms = icmp eq i64 %terms, 0
br i1 %no.terms, label %horner, label %highest
highest:
{_pair("highest", "%terms")}
br label %horner
horner:
%left = phi i64 [%lone.left, %lone], [0, %paired], [%highest.left, %highest], [%lower.left, %lower]
%sum = phi double [%lone.sum, %lone], [0.0, %paired], [%highest.sum, %highest], [%total, %lower]
%unfinished = icmp sgt i64 %left, 0
br i1 %unfinished, label %lower, label %summed
lower:
{_pair("lower", "%left")}
%raised = fmul double %sum, %square
%total = fadd double %raised, %lower.sum
br label %horner
summed:"""


def _guess(name: str, piece: str, start: str, further: str, otherwise: str) -> str:
    """Try the piece that is some way further than one which has this start."""
    return f"""
%{name}.past = fsub double %clock, {start}
%{name}.further = {further}
%{name}.place = fadd double %{name}.further, {piece}
%{name}.not.before = fcmp oge double %{name}.place, 0.0
%{name}.not.after = fcmp olt double %{name}.place, %end
%{name}.inside = and i1 %{name}.not.before, %{name}.not.after
%{name}.bounded = select i1 %{name}.inside, double %{name}.place, double 0.0
%{name}.guess = fptosi double %{name}.bounded to i64
%{name}.next = add i64 %{name}.guess, 1
{_read(f"{name}.from", "starts", f"%{name}.guess")}
{_read(f"{name}.until", "starts", f"%{name}.next")}
%{name}.begun = fcmp oge double %clock, %{name}.from
%{name}.running = fcmp olt double %clock, %{name}.until
%{name}.right = and i1 %{name}.begun, %{name}.running
%{name}.real = sitofp i64 %{name}.guess to double
store double %{name}.real, ptr %table
br i1 %{name}.right, label %found, label %{otherwise}"""


# The input whose table begins at work[*slot]. The clock, work[0], chooses the piece; if it is NaN, t does.
# It tries the last piece, the one that even spacing would give, the one that the last piece's width would
# give, and then bisection. The second does not wait on the call before, so the processor overlaps them.
_DRIVE = f"""
{_sine()}
declare double @sin(double) nounwind
declare double @exp(double) nounwind
declare void @llvm.prefetch(ptr, i32, i32, i32)
define private double @add_waves(double %first, double %tau, ptr %exponents, ptr %amplitudes, i64 %waves)
        nounwind noinline {{
%sum = alloca double
store double %first, ptr %sum
{_for("wave", "0", "%waves", _WAVE)}
%value = load double, ptr %sum
ret double %value
}}
define double @drive(double %t, ptr %work, ptr %slot) nounwind {{
entry:
{_count("offset", "slot", 0)}
%table = getelementptr double, ptr %work, i64 %offset
{_count("last", "table", LAST_AT)}
{_count("pieces", "table", COUNT_AT)}
{_count("terms", "table", TERMS_AT)}
{_count("waves", "table", WAVES_AT)}
%starts = getelementptr double, ptr %table, i64 {STARTS_AT}
%single = icmp eq i64 %pieces, 1
br i1 %single, label %found, label %recall
recall:
%set = load double, ptr %work
%unset = fcmp uno double %set, 0.0
%clock = select i1 %unset, double %t, double %set
%following = add i64 %last, 1
{_read("from", "starts", "%last")}
{_read("until", "starts", "%following")}
%begun = fcmp oge double %clock, %from
%running = fcmp olt double %clock, %until
%final = icmp eq i64 %following, %pieces
%open = or i1 %running, %final
%same = and i1 %begun, %open
br i1 %same, label %found, label %even
even:
%end = fsub double %pieces.real, 1.0
%top = sub i64 %pieces, 1
{_read("second", "starts", 1)}
{_read("latest", "starts", "%top")}
%inner = fsub double %end, 1.0
%span = fsub double %latest, %second
%density = fdiv double %inner, %span
{_guess("even", "1.0", "%second", "fmul double %even.past, %density", "near")}
near:
%width = fsub double %until, %from
{_guess("near", "%last.real", "%from", "fdiv double %near.past, %width", "bisect")}
bisect:
%low = phi i64 [0, %near], [%new.low, %bisect]
%high = phi i64 [%pieces, %near], [%new.high, %bisect]
%both = add i64 %low, %high
%middle = lshr i64 %both, 1
{_read("probe", "starts", "%middle")}
%later = fcmp oge double %clock, %probe
%new.low = select i1 %later, i64 %middle, i64 %low
%new.high = select i1 %later, i64 %high, i64 %middle
%gap = sub i64 %new.high, %new.low
%wide = icmp sgt i64 %gap, 1
%remembered = sitofp i64 %new.low to double
store double %remembered, ptr %table
br i1 %wide, label %bisect, label %found
found:
%piece = phi i64 [0, %entry], [%last, %recall],
                 [%even.guess, %even], [%near.guess, %near], [%new.low, %bisect]
{_read("start", "starts", "%piece")}
%tau = fsub double %t, %start
%polynomial = getelementptr double, ptr %starts, i64 %pieces
{_row("coefficients", "polynomial", "%piece", "%terms")}
%ahead = getelementptr double, ptr %coefficients, i64 {_AHEAD}
call void @llvm.prefetch(ptr %ahead, i32 0, i32 3, i32 1)
{_HORNER}
%waving = icmp sgt i64 %waves, 0
br i1 %waving, label %oscillate, label %plain
plain:
ret double %sum
oscillate:
{_row("exponents", "polynomial", "%pieces", "%terms")}
%rows.before = add i64 %piece, 1
{_row("amplitudes", "exponents", "%rows.before", "%waves", "[2 x double]")}
%value = tail call double @add_waves(double %sum, double %tau, ptr %exponents, ptr %amplitudes, i64 %waves)
ret double %value
}}"""

_COPY_SETTING = f"""
{_read("setting", "settings.row", "%j")}
%target = getelementptr double, ptr %work, i64 %j
store double %setting, ptr %target"""

_SAMPLE = f"""
{_read("t", "times", "%i")}
{_row("settings.row", "settings", "%i", "%settings.width")}
{_row("x.row", "x", "%i", "%x.width")}
{_row("out.row", "out", "%i", "%out.width")}
{_for("j", "0", "%settings.width", _COPY_SETTING)}
call void %function(double %t, ptr %x.row, ptr %out.row, ptr %work)"""

# Calls a model function on each row of its arrays. A row of settings is the clock and the relations.
_REPEAT = f"""
define void @repeat(ptr %function, ptr %work, i64 %rows, ptr %times, ptr %settings, i64 %settings.width,
                    ptr %x, i64 %x.width, ptr %out, i64 %out.width) nounwind noinline optnone {{
{_for("i", "0", "%rows", _SAMPLE)}
ret void
}}"""

_SCATTER = f"""
{_count("entry", "moves", "%move")}
{_count("row", "rows", "%move")}
{_read("slope", "slopes", "%row")}
%target = getelementptr double, ptr %out, i64 %entry
store double %slope, ptr %target"""

_COLOUR = f"""
%current = sitofp i64 %colour to double
store double %current, ptr %chosen
call void %tangent(double %t, ptr %x, ptr %slopes, ptr %work)
%following = add i64 %colour, 1
{_count("first", "bounds", "%colour")}
{_count("last", "bounds", "%following")}
{_for("move", "%first", "%last", _SCATTER)}"""

# For each colour: out[moves[k]] = slopes[rows[k]], for k from bounds[colour] to bounds[colour + 1].
_SWEEP = f"""
define void @sweep(ptr %tangent, double %t, ptr %x, ptr %out, ptr %work, i64 %colours,
                   ptr %chosen, ptr %slopes, ptr %bounds, ptr %moves, ptr %rows) nounwind {{
{_for("colour", "0", "%colours", _COLOUR)}
ret void
}}"""

_compiled: dict[str, Code] = {}


@cache
def routine(name: str) -> int:
    """The address of "drive", "repeat" or "sweep"."""
    text = {"drive": _DRIVE, "repeat": _REPEAT, "sweep": _SWEEP}[name]
    code = kept_code(f"{name}-{hashed(text)}", lambda: text, effort=1)
    # If two threads race, both must use the copy that is kept.
    return _compiled.setdefault(name, code).address(name)
