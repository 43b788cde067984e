"""A row of K values seen as a grid, so that work on it is a few whole-vector operations.

Where the width does not divide K, the grid's last row moves back to fit, and what it repeats of the
row before is masked. Padding would keep XLA from vectorising.
"""

import math
from collections.abc import Callable
from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays import draws
from medjax.arrays.indexing import ceil_div, stored, take_cells

_VECTOR = 16


def square_width(size: int) -> int:
    """About √K, in whole vectors."""
    return min(_VECTOR * ceil_div(math.isqrt(size), _VECTOR), size)


def rows(values: jax.Array, width: int, fill: ArrayLike = 0) -> list[jax.Array]:
    """Cut the last axis into rows."""
    size = values.shape[-1]
    whole = [values[..., start : start + width] for start in range(0, size - width + 1, width)]
    if size % width == 0:
        return whole
    return [*whole, jnp.where(jnp.arange(width) >= -size % width, values[..., -width:], fill)]


def index(row: jax.Array, column: jax.Array, width: int, size: int) -> jax.Array:
    """Where a cell of the grid came from."""
    return column + jnp.minimum(row * width, size - width)


def draw(
    seed: jax.Array,
    slots: jax.Array,
    size: int,
    terms_in: Callable[[slice], jax.Array],
    terms_at: Callable[[jax.Array], jax.Array],
) -> jax.Array:
    """Draw one of `size` terms for each slot: a column of a square grid, then a cell in it.

    Args:
        seed: its streams 0 and 1 are used.
        slots: the numbers of the tokens, flat.
        size: K.
        terms_in: maps a slice of the K to each token's terms there, along the last axis.
        terms_at: maps an index for each slot to its term.
    """
    width = square_width(size)
    starts, repeated = [min(x, size - width) for x in range(0, size, width)], -size % width

    def column_sums() -> jax.Array:
        *whole, last = (terms_in(slice(start, start + width)) for start in starts)
        return reduce(jnp.add, [*whole, last * (jnp.arange(width) >= repeated)])

    sums = stored(column_sums).reshape(-1, width)
    column = stored(lambda: _pick_column(seed, sums, slots))

    def pick_cell() -> jax.Array:
        cells = [column + start for start in starts]
        *whole, last = map(terms_at, cells)
        terms = [*whole, jnp.where(column >= repeated, last, 0)]
        return draws.pick(terms, draws.uniform(seed, slots, 1), cells)[0]

    return stored(pick_cell)


def draw_rows(seed: jax.Array, weights: jax.Array, slots: jax.Array | None = None) -> jax.Array:
    """Draw a column of each row of `weights`. `slots` numbers the draws, by default from 0."""
    row_numbers = jnp.arange(len(weights), dtype=jnp.int32)
    slots = row_numbers if slots is None else slots
    if weights.shape[1] <= 2 * _VECTOR:  # Too few for two levels to pay.
        return stored(lambda: _pick_column(seed, weights, slots))
    return draw(
        seed,
        slots,
        weights.shape[1],
        lambda part: weights[:, part],
        lambda columns: take_cells(weights, row_numbers, columns),
    )


def _pick_column(seed: jax.Array, weights: jax.Array, slots: jax.Array) -> jax.Array:
    columns = [lax.index_in_dim(weights, j, 1, keepdims=False) for j in range(weights.shape[1])]
    return draws.pick(columns, draws.uniform(seed, slots, 0))[0]


def count_true(mask: jax.Array) -> jax.Array:
    """Along the last axis."""
    columns = reduce(jnp.add, rows(mask.astype(jnp.int32), square_width(mask.shape[-1])))
    return columns.sum(axis=-1)
