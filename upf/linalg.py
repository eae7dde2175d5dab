"""Fast algebra on many small matrices at once.

The batch axis comes last: vectors are `(n, B)` and matrices `(n, k, B)`. A batch of one broadcasts.
Looping over the few rows, with NumPy working along the long batch axis, is several times faster
than `numpy.linalg` on a stack. Every trick that exists only for speed lives in this file.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

LOG_2PI = math.log(2 * math.pi)

# A row that shrinks by this factor when earlier rows are projected out is taken to depend on them.
_DEPENDENT = 1e-14
# LAPACK wins on few or large matrices, the loops below on many small ones.
_FEW, _LARGE = 24, 12


def keep_heap_warm() -> None:
    """Stop glibc from handing temporaries back to the system at every step.

    It keeps freed blocks up to the size of the largest it has seen, so show it a large one.
    The block is never touched, so it costs no memory.
    """
    np.empty(30 * 2**20, dtype=np.uint8)


@cache
def identity(size: int) -> Array:
    eye = np.eye(size)[:, :, None]
    eye.flags.writeable = False
    return eye


def times(matrix: Array, x: Array) -> Array:
    """One plain matrix `(n, k)` times every column of `x`, which is `(k, ...)`."""
    rows, inner = matrix.shape
    flat = x.reshape(inner, math.prod(x.shape[1:]))
    return (matrix * flat if inner == 1 else matrix @ flat).reshape(rows, *x.shape[1:])


def matmul(a: Array, b: Array) -> Array:
    """`(n, k, B)` times `(k, j, B)`."""
    if a.shape[1] == 1:
        return a * b
    if a.shape[2] == 1:
        return times(a[:, :, 0], b)
    if a.shape[1] > _LARGE:
        stacks = (np.ascontiguousarray(each.transpose(2, 0, 1)) for each in (a, b))
        return np.matmul(*stacks).transpose(1, 2, 0)
    return np.einsum("nkb,kjb->njb", a, b)


def matvec(a: Array, x: Array) -> Array:
    """`(n, k, B)` times `(k, B)`."""
    return matmul(a, x[:, None])[:, 0]


def gram(root: Array) -> Array:
    """The covariance `root @ root.T`."""
    return matmul(root, root.transpose(1, 0, 2))


def sum_squares(x: Array) -> Array:
    """The sum of squares down the first axis."""
    return x[0] * x[0] if len(x) == 1 else np.einsum("i...,i...->...", x, x)


def diagonal(matrix: Array) -> Array:
    return matrix.reshape(len(matrix) ** 2, *matrix.shape[2:])[:: len(matrix) + 1]


def columns(array: Array, chosen: slice | Indices) -> Array:
    """Part of a batch. A batch of one stands for every column, so it is left alone."""
    if array.shape[-1] == 1:
        return array
    return array[..., chosen] if isinstance(chosen, slice) else array.take(chosen, axis=-1)


def blocks(*rows: tuple[Array, ...]) -> Array:
    """A block matrix from rows of blocks. Short rows are filled with zeros."""
    height = width = batch = 0
    places = []
    for row in rows:
        left = 0
        for block in row:
            tall, wide, count = block.shape
            if wide:
                places.append((block, slice(height, height + tall), slice(left, left + wide)))
            left += wide
            batch = max(batch, count)
        height, width = height + len(row[0]), max(width, left)
    joined = np.zeros((height, max(width, height), batch))
    for block, down, across in places:
        joined[down, across] = block
    return joined


def triangular_root(*rows: tuple[Array, ...]) -> Array:
    """The Cholesky factor of `W @ W.T`, for the block matrix W, without forming that product.

    Forming it would square the condition number, which a vague prior cannot afford. Where the
    product is singular, the columns that add nothing are zero.
    """
    wide = blocks(*rows)
    if wide.shape[2] <= _FEW or len(wide) > _LARGE:
        root = _householder(wide)
        if root is not None:
            return root
    return _gram_schmidt(wide)


@cache
def _lower_ones(size: int) -> Array:
    return np.tri(size)


def _householder(wide: Array) -> Array | None:
    """LAPACK's answer, or None for a singular matrix, whose idle columns it would not zero."""
    size = len(wide)
    packed = np.linalg.qr(wide.T, mode="raw")[0][:, :, :size]
    pivots = packed.diagonal(0, 1, 2)
    root = packed * np.copysign(_lower_ones(size), pivots[:, None])
    if (np.abs(root) * _DEPENDENT >= np.abs(pivots)[:, :, None]).any():
        return None
    return np.ascontiguousarray(root.transpose(1, 2, 0))


def _gram_schmidt(wide: Array) -> Array:
    size = len(wide)
    root = np.zeros((size, size, wide.shape[2]))
    for i, row in enumerate(wide):
        overlaps = np.einsum("ncb,cb->nb", wide[i:], row)
        floor = _DEPENDENT**2 * sum_squares(root[i, :i]) if i else 0.0
        length = np.sqrt(overlaps[0])
        length[overlaps[0] <= floor] = np.inf
        np.divide(overlaps, length, out=root[i:, i])
        if i + 1 < size:
            wide[i + 1 :] -= (root[i + 1 :, i] / length)[:, None] * row
    return root


def solve_lower(lower: Array, b: Array) -> Array:
    """Solve `lower @ x = b`, for `b` of shape `(n, B)` or `(n, j, B)`. A zero pivot gives zero."""
    pivots = diagonal(lower)
    if not pivots.all():
        pivots = np.where(pivots == 0, np.inf, pivots)
    x = b / (pivots if b.ndim < lower.ndim else pivots[:, None])
    for i in range(1, len(x)):
        known = lower[i, 0] * x[0] if i == 1 else np.einsum("k...,k...->...", lower[i, :i], x[:i])
        x[i] -= known / pivots[i]
    return x
