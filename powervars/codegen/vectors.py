"""A graph's operations on vectors of doubles, as LLVM text."""

import math
import struct
import sys
from collections.abc import Sequence
from functools import cache

from powervars.codegen.engine import features

# Up to this angle, a whole or half number of turns times either of the first two parts of pi is exact.
LARGEST_ANGLE = 1e6
_PI = 3.1415926534682512, 1.21542009963449e-10, 1.6667485837041758e-19
# (sin(r)/r - 1)/r**2 as a polynomial in r**2, interpolated at Chebyshev points up to r = pi/2.
_SINE = (
    2.731428986122616e-15, -7.643969031052769e-13, 1.6058977272815506e-10, -2.5052107616384595e-08,
    2.755731921915843e-06, -0.00019841269841254955, 0.008333333333333316, -0.16666666666666666,
)  # fmt: skip
# Likewise (atan(r)/r - 1)/r**2, up to r = tan(pi/8).
_ARCTANGENT = (
    -0.01917688711906226, 0.03923165829558719, -0.0508544973794026, 0.0585814891280221, -0.06664511447381948,
    0.07692183190826087, -0.09090904578123903, 0.11111111015256361, -0.14285714284666542, 0.1999999999999552,
    -0.3333333333333333,
)  # fmt: skip
# The numerator of the Pade approximant of exp(r), of degree 6. Its denominator has the odd terms negated.
_PADE = 1 / 665280, 1 / 15840, 1 / 792, 1 / 66, 5 / 44, 1 / 2, 1.0
# Adding this rounds a number to a whole one, and leaves its parity in the lowest bit.
_ROUNDER = 1.5 * 2.0**52
# A whole number up to 2**20 times the first part of log 2 is exact.
_LOG_2 = 0.6931471803691238, 1.9082149292705877e-10
# Beyond this, an exponential is close to leaving the range of normal doubles.
_WIDEST_EXPONENT = 708.0
_INTRINSICS = {"fabs": 1, "sqrt": 1, "floor": 1, "copysign": 2, "fmuladd": 3}
# The functions that a single run computes several at a time. Those of one family can share a vector.
FAMILIES = {"sin": "waves", "cos": "waves", "tanh": "saturations"}


@cache
def vector_width() -> int:
    """The doubles in one of this processor's vectors. Narrower ones than four work in pairs."""
    return 8 if "+avx512f" in features().split(",") else 4


def literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


class VectorBody:
    """Lines of a function. Each method adds some, and returns the name of their result."""

    def __init__(self, width: int, prefix: str = "v") -> None:
        self.width, self.prefix, self.lines = width, prefix, list[str]()
        self.kind, self.integers = f"<{width} x double>", f"<{width} x i64>"

    def declarations(self) -> list[str]:
        return [
            f"declare {self.kind} @llvm.{name}.v{self.width}f64({', '.join([self.kind] * count)})"
            for name, count in _INTRINSICS.items()
        ]

    def add(self, instruction: str) -> str:
        name = f"%{self.prefix}{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def _repeated(self, entry: str) -> str:
        return f"<{', '.join([entry] * self.width)}>"

    def constant(self, value: float) -> str:
        return self._repeated(f"double {literal(value)}")

    def splat(self, scalar: str) -> str:
        first = self.add(f"insertelement {self.kind} poison, double {scalar}, i32 0")
        return self.add(
            f"shufflevector {self.kind} {first}, {self.kind} poison, <{self.width} x i32> zeroinitializer"
        )

    def gathered(self, entries: Sequence[tuple[str, int]]) -> str:
        """For each lane, one entry of some vector. Each shuffle joins two of those."""
        first, *others = dict.fromkeys(source for source, _ in entries)
        places = [place for _, place in entries]
        for other in others or ["poison"]:
            order = (
                k + self.width if source == other else place for (source, k), place in zip(entries, places)
            )
            listed, kind = ", ".join(f"i32 {k}" for k in order), self.kind
            first = self.add(f"shufflevector {kind} {first}, {kind} {other}, <{self.width} x i32> <{listed}>")
            places = list(range(self.width))
        return first

    def _intrinsic(self, name: str, *arguments: str) -> str:
        listed = ", ".join(f"{self.kind} {each}" for each in arguments)
        return self.add(f"call {self.kind} @llvm.{name}.v{self.width}f64({listed})")

    def _select(self, test: str, value: str, bound: float, chosen: str, otherwise: str) -> str:
        flag = self.add(f"fcmp {test} {self.kind} {value}, {self.constant(bound)}")
        return self.add(f"select <{self.width} x i1> {flag}, {self.kind} {chosen}, {self.kind} {otherwise}")

    def apply(self, operation: str, *arguments: str) -> str:
        if operation in ("fadd", "fsub", "fmul", "fdiv", "fneg"):
            return self.add(f"{operation} {self.kind} {', '.join(arguments)}")
        if operation in _INTRINSICS:
            return self._intrinsic(operation, *arguments)
        if operation in ("above", "at_least"):
            test = "ogt" if operation == "above" else "oge"
            return self._select(test, arguments[0], 0.0, self.constant(1.0), self.constant(0.0))
        if operation == "select":
            return self._select("une", arguments[0], 0.0, *arguments[1:])
        if operation in ("sin", "cos"):
            return self.sine(arguments[0], self.constant(0.5) if operation == "cos" else None)
        if operation in ("exp", "tanh", "atan", "log", "pow"):
            return str(getattr(self, f"_{operation}")(*arguments))
        return self.one_by_one(operation, *arguments)

    def one_by_one(self, function: str, *arguments: str) -> str:
        result = "poison"
        for k in range(self.width):
            entries = [self.add(f"extractelement {self.kind} {each}, i32 {k}") for each in arguments]
            value = self.add(f"call double @{function}({', '.join(f'double {each}' for each in entries)})")
            result = self.add(f"insertelement {self.kind} {result}, double {value}, i32 {k}")
        return result

    def _bits(self, value: str) -> str:
        return self.add(f"bitcast {self.kind} {value} to {self.integers}")

    def _from_bits(self, bits: str) -> str:
        return self.add(f"bitcast {self.integers} {bits} to {self.kind}")

    def _on_bits(self, operation: str, bits: str, number: int) -> str:
        return self.add(f"{operation} {self.integers} {bits}, {self._repeated(f'i64 {number}')}")

    def _polynomial(self, x: str, coefficients: Sequence[float]) -> str:
        """With the highest power first. Estrin's scheme has a shorter chain of products than Horner's."""
        terms = [self.constant(each) for each in reversed(coefficients)]
        while len(terms) > 1:
            pairs = [self.apply("fmuladd", high, x, low) for low, high in zip(terms[::2], terms[1::2])]
            terms, x = pairs + terms[2 * len(pairs) :], self.apply("fmul", x, x)
        return terms[0]

    def _reduced(self, x: str) -> tuple[str, str]:
        """2**k and r, where x = k log 2 + r and r is as small as can be."""
        apply, constant = self.apply, self.constant
        rounded = apply("fmuladd", x, constant(1 / math.log(2)), constant(_ROUNDER + 1023))
        halvings = apply("fsub", rounded, constant(_ROUNDER + 1023))
        for part in _LOG_2:
            x = apply("fmuladd", halvings, constant(-part), x)
        return self._from_bits(self._on_bits("shl", self._bits(rounded), 52)), x

    def _exp(self, x: str) -> str:
        scale, r = self._reduced(x)
        series = self._polynomial(r, [1 / math.factorial(k) for k in range(13, 1, -1)])
        rise = self.apply("fmuladd", self.apply("fmul", r, r), series, r)
        value = self.apply("fmuladd", scale, rise, scale)
        value = self._select("olt", x, -_WIDEST_EXPONENT, self.constant(0.0), value)
        # A run that reaches so far goes alone.
        return self._select("ogt", x, _WIDEST_EXPONENT, self.constant(math.nan), value)

    def _tanh(self, x: str) -> str:
        """From exp(2|x|) = 2**k (even + odd)/(even - odd). It has rounded to 1 before |x| is 20."""
        apply, constant, size = self.apply, self.constant, self.apply("fabs", x)
        size = self._select("ogt", size, 20.0, constant(20.0), size)
        scale, r = self._reduced(apply("fadd", size, size))
        square = apply("fmul", r, r)
        even, odd = (self._polynomial(square, _PADE[k::2]) for k in (0, 1))
        ratio = apply("fmul", r, odd), even
        less, more = (apply(sign, scale, constant(1.0)) for sign in ("fsub", "fadd"))
        above, below = (apply("fmuladd", more, a, apply("fmul", less, b)) for a, b in (ratio, ratio[::-1]))
        return apply("copysign", apply("fdiv", above, below), x)

    def _atan(self, x: str) -> str:
        """The nearest multiple of pi/4, and the small angle r that is left over."""
        apply, constant, size = self.apply, self.constant, self.apply("fabs", x)
        one = constant(1.0)

        def by_sector(low: str, middle: str, high: str) -> str:
            lower = self._select("ogt", size, math.tan(math.pi / 8), middle, low)
            return self._select("ogt", size, math.tan(3 * math.pi / 8), high, lower)

        above = by_sector(size, apply("fsub", size, one), constant(-1.0))
        r = apply("fdiv", above, by_sector(one, apply("fadd", size, one), size))
        square, nearest = apply("fmul", r, r), by_sector(*(constant(k * math.pi / 4) for k in range(3)))
        rest = apply("fmuladd", apply("fmul", r, square), self._polynomial(square, _ARCTANGENT), r)
        return apply("copysign", apply("fadd", nearest, rest), x)

    def _log(self, x: str) -> str:
        """k log 2 + 2 atanh((m - 1)/(m + 1)), where x = 2**k m. It is NaN unless x is normal or zero."""
        apply, constant, least = self.apply, self.constant, int(literal(math.sqrt(0.5)), 16)
        # The shift carries into the exponent at the square root of 2.
        shifted = self._on_bits("add", self._bits(x), int(literal(1.0), 16) - least)
        m = self._from_bits(self._on_bits("add", self._on_bits("and", shifted, 2**52 - 1), least))
        biased = self._on_bits("or", self._on_bits("lshr", shifted, 52), int(literal(_ROUNDER), 16))
        k = apply("fsub", self._from_bits(biased), constant(_ROUNDER + 1023))
        ratio = apply("fdiv", apply("fsub", m, constant(1.0)), apply("fadd", m, constant(1.0)))
        series = self._polynomial(apply("fmul", ratio, ratio), [2 / n for n in range(21, 0, -2)])
        value = apply("fmuladd", k, constant(math.log(2)), apply("fmul", ratio, series))
        value = self._select("oge", x, sys.float_info.min, value, constant(math.nan))
        value = self._select("oeq", x, math.inf, x, value)
        return self._select("oeq", x, 0.0, constant(-math.inf), value)

    def _pow(self, x: str, y: str) -> str:
        """exp(y log|x|), which loses as many ulps as that argument is large. For x < 0, y must be whole."""
        apply, constant = self.apply, self.constant
        size = self._exp(apply("fmul", y, self._log(apply("fabs", x))))
        parity = apply("fmuladd", apply("floor", apply("fmul", y, constant(0.5))), constant(-2.0), y)
        odd = self._select("oeq", parity, 1.0, apply("fneg", size), constant(math.nan))
        return self._select("olt", x, 0.0, self._select("oeq", parity, 0.0, size, odd), size)

    def sine(self, angle: str, shift: str | None) -> str:
        """sin(angle + shift pi), within three ulps, or NaN beyond LARGEST_ANGLE.

        The angle is reduced by k half turns (Cody and Waite), which change the sign if k is odd.
        """
        apply, constant = self.apply, self.constant
        if shift:
            turns = apply("fmuladd", angle, constant(1 / math.pi), shift)
            rounded = apply("fadd", turns, constant(_ROUNDER))
            turns = apply("fsub", apply("fsub", rounded, constant(_ROUNDER)), shift)
        else:
            rounded = apply("fmuladd", angle, constant(1 / math.pi), constant(_ROUNDER))
            turns = apply("fsub", rounded, constant(_ROUNDER))
        rest = angle
        for part in _PI:
            rest = apply("fmuladd", turns, constant(-part), rest)
        square = apply("fmul", rest, rest)
        sine = apply("fmuladd", apply("fmul", rest, square), self._polynomial(square, _SINE), rest)
        sign = self._on_bits("shl", self._bits(rounded), 63)
        signed = self._from_bits(self.add(f"xor {self.integers} {self._bits(sine)}, {sign}"))
        return self._select("ogt", apply("fabs", angle), LARGEST_ANGLE, constant(math.nan), signed)

    def waves(self, angle: str, shift: str | None) -> str:
        """As `sine`, but large angles go to the library, by `far_waves`."""
        near, kind, bits = self.sine(angle, shift), self.kind, f"i{self.width}"
        lost = self.add(
            f"bitcast <{self.width} x i1> {self.add(f'fcmp uno {kind} {near}, {near}')} to {bits}"
        )
        fine = self.add(f"icmp eq {bits} {lost}, 0")
        test, far, done = (f"{fine}.{block}" for block in ("test", "far", "done"))
        self.lines += [f"br label {test}", f"{test[1:]}:", f"br i1 {fine}, label {done}, label {far}"]
        self.lines.append(f"{far[1:]}:")
        slow = self.add(f"call {kind} @far_waves({kind} {angle}, {kind} {shift or self.constant(0.0)}) cold")
        self.lines += [f"br label {done}", f"{done[1:]}:"]
        return self.add(f"phi {kind} [{near}, {test}], [{slow}, {far}]")


def far_waves() -> list[str]:
    """sin(x + shift pi), for shifts of 0 or a half."""
    body = VectorBody(vector_width())
    value = body.apply("select", "%shift", body.one_by_one("cos", "%x"), body.one_by_one("sin", "%x"))
    kind = body.kind
    head = f"define private {kind} @far_waves({kind} %x, {kind} %shift) nounwind noinline optnone {{"
    return [head, *body.lines, f"ret {kind} {value}", "}"]
