import numpy as np
import pytest
from scipy import sparse

from powervars.codegen import lu


def prepared(matrix):
    matrix = sparse.csc_array(matrix)
    return matrix, lu.allocate(lu.plan(matrix.indptr, matrix.indices), matrix.data)


def solved(factors, b):
    x = b.copy()
    lu.solve(factors, x)
    return x


@pytest.mark.parametrize("size", [1, 2, 3, 7, 40, 150])
def test_new_values_on_one_pattern_with_rows_of_any_scale(size):
    random = np.random.default_rng(size)
    shape = np.eye(size)[random.permutation(size)] + (random.random((size, size)) < 3 / size)
    matrix, factors = prepared(shape)
    for _ in range(20):
        scales = 10 ** random.uniform(-12, 12, size)
        matrix.data = random.normal(size=matrix.nnz)
        matrix.data *= scales[matrix.indices]
        b = matrix @ random.normal(size=size)
        factors, regular = lu.factor(factors, matrix.data)
        x = solved(factors, b)
        assert regular
        assert np.all(abs(matrix @ x - b) < 1e-9 * scales * abs(x).max())


def test_a_star_has_no_fill():
    size = 2000
    star = sparse.lil_array(sparse.eye_array(size) * 3.0)
    star[0, 1:], star[1:, 0] = 0.5, -0.25
    matrix, factors = prepared(star)
    factors, _ = lu.factor(factors, matrix.data)
    expected = np.linspace(2, 3, size)
    assert solved(factors, matrix @ expected) == pytest.approx(expected)
    assert len(factors[1]) < 10 * size


def test_factors_grow_when_they_need_more_room():
    size = 60
    arrow = np.diag(np.full(size, 1e-3))
    arrow[0, :], arrow[:, 0] = np.linspace(2, 3, size), np.linspace(4, 5, size)
    matrix = sparse.csc_array(arrow)
    small = lu.allocate(lu.plan(matrix.indptr, matrix.indices, slack=0), matrix.data)
    factors, regular = lu.factor(small, matrix.data)
    b = np.linspace(2, 3, size)
    assert regular and len(factors[1]) > len(small[1])
    assert solved(factors, b) == pytest.approx(np.linalg.solve(arrow, b), rel=1e-5)


@pytest.mark.parametrize("corner", [8.0, np.nan])
def test_a_singular_matrix_is_reported_and_leaves_no_trace(corner):
    matrix, factors = prepared([[2.0, 4.0], [4.0, 3.0]])
    factors, regular = lu.factor(factors, np.array([2.0, 4.0, 4.0, corner]))
    assert not regular
    factors, regular = lu.factor(factors, matrix.data)
    assert regular
    assert solved(factors, np.array([16.0, 17.0])) == pytest.approx([2, 3])
