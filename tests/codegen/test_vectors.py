"""The functions on vectors, against numpy's."""

import ctypes

import numpy as np
import pytest

from powervars.codegen.engine import Code
from powervars.codegen.vectors import VectorBody

WIDTH = 4
RANDOM = np.random.default_rng(5)
SIZES = 10 ** RANDOM.uniform(-300, 300, 2000)
MODEST = np.append(
    RANDOM.normal(0, 3, 1000), RANDOM.choice([-1, 1], 1000) * 10 ** RANDOM.uniform(-20, 2.8, 1000)
)


def applied(operation, *arguments):
    body, columns = VectorBody(WIDTH), np.array(np.broadcast_arrays(*arguments), float)
    places = [body.add(f"getelementptr {body.kind}, ptr %x, i64 {k}") for k in range(len(columns))]
    value = body.apply(operation, *(body.add(f"load {body.kind}, ptr {each}, align 8") for each in places))
    lines = [
        "define void @f(ptr %x) {",
        *body.lines,
        f"store {body.kind} {value}, ptr %x, align 8",
        "ret void",
        "}",
    ]
    code = Code("\n".join([*body.declarations(), *lines]))
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code.address("f"))
    blocks = columns.reshape(len(columns), -1, WIDTH).transpose(1, 0, 2).copy()
    for block in blocks:
        function(block.ctypes.data)
    return blocks[:, 0].ravel()


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("exp", [*MODEST, -np.inf, -800, np.nan, 0]),
        ("tanh", [*MODEST, -np.inf, 1e300, np.nan, 0]),
        ("atan", [*MODEST, *SIZES, -np.inf, -0.4, np.nan, 0]),
        ("log", [*SIZES, *np.exp(MODEST / 100), np.inf, -2, np.nan, 0]),
        ("sin", MODEST),
        ("cos", MODEST),
    ],
)
def test_a_function_is_right_to_round_off(name, x):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(applied(name, x), getattr(np, name)(x), rtol=5e-15)


def test_a_power_follows_the_sign_of_its_base():
    x, y = (
        each.ravel() for each in np.meshgrid([-2.5, -1e-3, 0, 0.3, 1, 7, 4e5, np.nan], [-3, -1.4, 0.37, 2, 5])
    )
    with np.errstate(all="ignore"):
        expected = np.where(np.isinf(x**y), np.nan, x**y)
    np.testing.assert_allclose(applied("pow", x, y), expected, rtol=1e-13)


def test_what_is_out_of_range_is_not_a_wrong_number():
    assert np.isnan(applied("exp", [709, 1e5, 1e300, np.inf])).all()
    assert np.isnan(applied("log", [1e-310, 5e-324, -1e-310, -np.inf])).all()
