"""Every trick that exists only for speed. Each buys at least 15% on something that users call.

Most of it is algebra on many small matrices at once. The batch axis comes last: vectors are
`(n, B)` and matrices `(n, k, B)`, and a batch of one broadcasts. Looping over the few rows, with
NumPy working along the long batch axis, is several times faster than `numpy.linalg` on a stack.
"""

import math
from contextvars import Context, copy_context
from functools import cache, lru_cache
from itertools import accumulate, combinations_with_replacement
from operator import mul
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from upf._support.arrays import Array, Indices

# A row that shrinks by this factor when earlier rows are projected out is taken to depend on them.
_DEPENDENT = 1e-14
# Cholesky is trusted while each pivot keeps this share of its variance.
_SAFE_PIVOT = 1e-6
# LAPACK wins on few or large matrices, the loops below on many small ones.
_FEW, _LARGE = 24, 12
_BULK, _DRAWN_AT_ONCE = 2**12, 2**14
_PIECE, _WORK_FLOATS, _UNTHREADED = 2**15, 200_000, 10_000


@cache
def _keep_heap_warm() -> None:
    """Stop glibc from handing temporaries back to the system at every step.

    It keeps freed blocks up to the size of the largest it has seen, so show it a large one, once.
    The block is never touched, so it costs no memory.
    """
    np.empty(2**25 - 2**13, dtype=np.uint8)


def stepping_context() -> Context:
    """NumPy's settings for a filter's steps, in a context that leaves the caller's untouched."""
    _keep_heap_warm()
    context = copy_context()
    # The filters look for NaN themselves, and can say where it came from.
    context.run(np.seterr, all="ignore")
    # NumPy copies broadcast rows that are shorter than its buffer, which here only wastes time.
    context.run(np.setbufsize, 512)
    return context


def pieces(count: int, size: int | None = None) -> list[slice]:
    """Slices of a long axis; by default, short enough for temporaries to stay in the cache."""
    size = size or _PIECE
    return [slice(start, start + size) for start in range(0, count, size)]


def too_long(count: int) -> bool:
    return count > 2 * _PIECE


def pieces_of_work(count: int, floats_each: int) -> list[slice]:
    """Equal slices of `count` jobs, each slice small enough to stay in the cache."""
    most = max(256, _WORK_FLOATS // floats_each)
    return pieces(count, math.ceil(count / math.ceil(count / most)))


def some(mask: NDArray[Any]) -> bool:
    """`mask.any()`, without the microsecond that the method costs on a small array."""
    return bool(np.count_nonzero(mask))


def every(mask: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(mask) == mask.size)


def surely_finite(x: Array) -> bool:
    """A quick screen. It is false for NaN and infinity, but also for numbers past about 1e154."""
    return math.isfinite(np.vdot(x, x) if x.size <= _UNTHREADED else dot(x.ravel(), x.ravel()))


def shifted(x: Array, offset: Array) -> Array:
    """`x + offset`, with no pass over x for an offset of zero."""
    if offset.size == 1:
        return x + number if (number := offset.item()) else x
    return x + offset if some(offset) else x


def add_logs(first: Array | float, second: Array, third: Array | float) -> Array:
    """Their sum, as a new array. The bootstrap filter's third term is zero, and costs no pass."""
    total = second + first
    if not isinstance(third, float) or third:
        total += third
    return total


def standard_normal(rng: Generator, rows: int, count: int) -> Array:
    """By the Box-Muller transform, which on long arrays is twice as quick as NumPy's sampler."""
    if rows * count < _BULK:
        return rng.standard_normal((rows, count))
    draws = np.empty((2, (rows * count + 1) // 2))
    for part in pieces(draws.shape[1], _DRAWN_AT_ONCE):
        size = draws[0, part].size
        # Rounding a double keeps the uniforms near zero that give the tails.
        u = (1 - rng.random(size)).astype(np.float32)
        box_muller(u, rng.random(size, np.float32), out=draws[:, part])
    return draws.ravel()[: rows * count].reshape(rows, count)


def box_muller(u: Array, v: Array, out: Array) -> None:
    """Two normals from uniforms in (0, 1]. Single precision is far quicker, and enough."""
    radius, angle = np.sqrt(-2 * np.log(u)), 2 * math.pi * v
    np.multiply(radius, np.cos(angle), out=out[0])
    np.multiply(radius, np.sin(angle), out=out[1])


def standard_gamma(rng: Generator, shape: float, count: int) -> Array:
    """One row of Gamma draws. A small whole shape is a sum of exponentials, which is quicker."""
    if shape in (2, 3, 4) and count >= _BULK:
        # Each 64 random bits give two uniforms, of which only the product need be fine-grained.
        bits = rng.integers(2**64, size=(int(shape), (count + 1) // 2), dtype=np.uint64)
        product = 2.0 ** (-32 * shape)
        for row in bits.view(np.uint32)[:, None, :count]:
            product = product * (row.astype(float) + 0.5)
        return -np.log(product)
    if shape in (1, 2, 3, 4):
        return rng.standard_exponential((int(shape), count)).sum(axis=0, keepdims=True)
    return rng.standard_gamma(shape, (1, count))


def search_strata(weights: Array, offsets: Array, count: int) -> Indices:
    """`searchsorted(cdf, (j + offsets) / count)` for each row of weights, in linear time.

    With one point in each stratum, the number of points below a step of the CDF is known without
    searching. The parent of point j is then the number of steps that have at most j points below.
    """
    # Integers add up exactly, and several times faster. A stratum is 2**bits of them.
    (runs, size), bits = weights.shape, 62 - count.bit_length()
    # The CDF must reach the end of the last stratum, however its terms are rounded down.
    end = (count << bits) * (1 + 1e-14) + size
    below = (weights * (end / weights.sum(axis=1, keepdims=True))).astype(np.int64)
    rest = (2**bits - 1) - (offsets * 2.0**bits).astype(np.int64)
    if offsets.shape[1] == 1:
        below[:, :1] += rest
        below.cumsum(axis=1, out=below)
    else:
        below.cumsum(axis=1, out=below)
        below += np.take_along_axis(rest, np.minimum(below >> bits, count - 1), axis=1)
    below >>= bits
    below = np.minimum(below, count, out=below).astype(np.intp, copy=False)
    if runs > 1:
        below += (count + 1) * np.arange(runs)[:, None]
    return np.bincount(below.ravel()).reshape(runs, count + 1)[:, :count].cumsum(axis=1)


@cache
def identity(size: int) -> Array:
    eye = np.eye(size)[:, :, None]
    eye.flags.writeable = False
    return eye


def times(matrix: Array, x: Array) -> Array:
    """One plain matrix `(n, k)` times every column of `x`, which is `(k, ...)`."""
    if matrix.size == 1:
        return matrix.item() * x
    rows, inner = matrix.shape
    if x.ndim == 2:
        return matrix * x if inner == 1 else matrix.dot(x)
    return times(matrix, x.reshape(inner, math.prod(x.shape[1:]))).reshape(rows, *x.shape[1:])


def matmul(a: Array, b: Array) -> Array:
    """`(n, k, B)` times `(k, j, B)`."""
    if a.shape[1] == 1:
        return a * b
    if a.shape[2] == 1:
        shared = a[:, :, 0]
        return shared.dot(b[:, :, 0])[:, :, None] if b.shape[2] == 1 else times(shared, b)
    if b.shape[2] == 1:
        return np.matmul(b[:, :, 0].T, a)
    if a.shape[1] > _LARGE:
        stacks = (np.ascontiguousarray(each.transpose(2, 0, 1)) for each in (a, b))
        return np.matmul(*stacks).transpose(1, 2, 0)
    return np.einsum("nkb,kjb->njb", a, b)


def matvec(a: Array, x: Array) -> Array:
    """`(n, k, B)` times `(k, B)`."""
    return times(a[:, :, 0], x) if a.shape[2] == 1 else matmul(a, x[:, None])[:, 0]


def gram(root: Array) -> Array:
    """The covariance `root @ root.T`."""
    return matmul(root, root.swapaxes(0, 1))


def variances(root: Array) -> Array:
    """The diagonal of that covariance."""
    return sum_squares(root.swapaxes(0, 1))


def dot(a: Array, b: Array) -> Array:
    """Along the last axis. BLAS would split a long sum over threads, and round it differently."""
    if a.shape[-1] <= _UNTHREADED:
        return np.vecdot(a, b)
    end = a.shape[-1] - a.shape[-1] % _UNTHREADED
    rows = (each[..., :end].reshape(*each.shape[:-1], -1, _UNTHREADED) for each in (a, b))
    return np.vecdot(*rows).sum(axis=-1) + np.vecdot(a[..., end:], b[..., end:])


def sum_squares(x: Array) -> Array:
    """The sum of squares down the first axis."""
    return x[0] * x[0] if len(x) == 1 else np.einsum("i...,i...->...", x, x)


def diagonal(matrix: Array) -> Array:
    return matrix.diagonal().T


def columns(array: Array, chosen: slice | Indices) -> Array:
    """Part of a batch. A batch of one stands for every column, so it is left alone."""
    if array.shape[-1] == 1:
        return array
    return array[..., chosen] if isinstance(chosen, slice) else array.take(chosen, axis=-1)


def blocks(*rows: tuple[Array, ...]) -> Array:
    """A block matrix from rows of blocks. Short rows are filled with zeros."""
    shape, places = _layout(*(tuple([block.shape for block in row]) for row in rows))
    joined = np.zeros(shape)
    for row, column, place in places:
        joined[place] = rows[row][column]
    return joined


@lru_cache(maxsize=256)
def _layout(*rows: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, int, int], list[Any]]:
    height = width = batch = 0
    places = []
    for i, row in enumerate(rows):
        left = 0
        for j, (tall, wide, count) in enumerate(row):
            if wide:
                places.append((i, j, (slice(height, height + tall), slice(left, left + wide))))
            left, batch = left + wide, max(batch, count)
        height, width = height + row[0][0], max(width, left)
    return (height, width, batch), places


def covariance(*rows: tuple[Array, ...]) -> Array:
    """`W @ W.T` for the block matrix W. Blocks above the diagonal may be left as zero."""
    batch = max([block.shape[2] for row in rows for block in row])
    if batch <= _FEW:
        return gram(blocks(*rows))
    # Block by block, no time goes on zeros, and a block that the whole batch shares stays small.
    edges = [0, *accumulate(len(row[0]) for row in rows)]
    product = np.zeros((edges[-1], edges[-1], batch))
    for i, j in combinations_with_replacement(range(len(rows)), 2):
        pairs = zip(rows[j], rows[i], strict=False)
        terms = [matmul(below, above.swapaxes(0, 1)) for below, above in pairs if below.size]
        if terms:
            product[edges[j] : edges[j + 1], edges[i] : edges[i + 1]] = sum(terms[1:], terms[0])
    return product


def triangular_root(*rows: tuple[Array, ...]) -> Array:
    """The Cholesky factor of `W @ W.T`, for the block matrix W.

    Forming that product squares the condition number, which a vague prior or a sharp sensor cannot
    afford. When it would cost too many digits, W itself is orthogonalised. Where the product is
    singular, the columns that add nothing are zero.
    """
    if (wide := _if_alone(rows)) is not None:
        return _gram_schmidt(wide) if (root := _one_root(wide[:, :, 0])) is None else root
    scalar = len(rows) == 2 and [each.shape[:2] for each in (rows[0][0], *rows[1])] == [(1, 1)] * 2
    if scalar and (root := _scalar_root(*rows[0], below=rows[1][0][0, 0])) is not None:
        return root
    tiny_and_many = sum(len(row[0]) for row in rows) <= 2 and rows[0][0].shape[2] > _FEW
    if not tiny_and_many:
        product = covariance(*rows)
        floor = _SAFE_PIVOT * diagonal(product)
        root = _cholesky(product)
        if root is not None and every(diagonal(root) ** 2 > floor):
            return root
    return _gram_schmidt(blocks(*rows))


def _if_alone(rows: tuple[tuple[Array, ...], ...]) -> Array | None:
    """`blocks(*rows)`, for a batch of one."""
    for row in rows:
        for block in row:
            if block.shape[2] != 1:
                return None
    top = np.concatenate(rows[0], 1)
    if len(rows) == 1:
        return top
    if len(rows) > 2 or len(rows[1]) > 1 or (below := rows[1][0]).shape[1] > top.shape[1]:
        return blocks(*rows)
    wide = np.zeros((len(top) + len(below), top.shape[1], 1))
    wide[: len(top)], wide[len(top) :, : below.shape[1]] = top, below
    return wide


def _one_root(wide: Array) -> Array | None:
    """A lone filter's time goes on calls, so its few numbers are checked in plain Python."""
    product = wide.dot(wide.T)
    try:
        root = np.linalg.cholesky(product)
    except np.linalg.LinAlgError:
        return None
    for pivot, variance in zip(root.diagonal().tolist(), product.diagonal().tolist(), strict=True):
        if not pivot * pivot > _SAFE_PIVOT * variance:
            return None
    return root[:, :, None]


def _scalar_root(first: Array, *others: Array, below: Array) -> Array | None:
    """For one reading of one state,  W = [[a, b], [c, 0]],  the factor has a closed form."""
    a, rest = first[0, 0], sum(variances(block)[0] for block in others if block.size)
    total = a * a + rest
    if not every(rest > _DEPENDENT**2 * total):
        return None
    root = np.zeros((2, 2, max(len(total), len(below))))
    scale = below / np.sqrt(total, out=root[0, 0])
    root[1, 0], root[1, 1] = a * scale, abs(scale) * np.sqrt(rest)
    return root


def _cholesky(product: Array) -> Array | None:
    size, _, batch = product.shape
    if batch <= _FEW or size > _LARGE:
        try:
            stack = np.linalg.cholesky(product.transpose(2, 0, 1))
        except np.linalg.LinAlgError:
            return None
        return np.ascontiguousarray(stack.transpose(1, 2, 0))
    for i in range(size):
        column = product[i:, i]
        if i:
            column -= np.einsum("nkb,kb->nb", product[i:, :i], product[i, :i])
            product[:i, i] = 0.0
        column *= 1 / np.sqrt(column[0])
    return product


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
    if lower.shape[2] == 1 and b.size == len(b) <= _LARGE:
        return np.array(_one_solution(lower[:, :, 0].tolist(), b.ravel().tolist())).reshape(b.shape)
    pivots = diagonal(lower)
    if not every(pivots):
        pivots = np.where(pivots == 0, np.inf, pivots)
    x = b / (pivots if b.ndim < lower.ndim else pivots[:, None])
    for i in range(1, len(x)):
        known = lower[i, 0] * x[0] if i == 1 else np.einsum("k...,k...->...", lower[i, :i], x[:i])
        x[i] -= known / pivots[i]
    return x


def _one_solution(lower: list[list[float]], b: list[float]) -> list[float]:
    x: list[float] = []
    for i, row in enumerate(lower):
        x.append((b[i] - sum(map(mul, row, x))) / (row[i] or math.inf))
    return x
