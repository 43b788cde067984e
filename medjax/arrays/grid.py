"""A row of K values seen as a grid, so that work on it is a few whole-vector operations.

Where the width does not divide K, the grid's last row moves back to fit, and what it repeats of the
row before is masked. Padding would keep XLA from vectorising.
"""

import math
from collections.abc import Callable
from functools import reduce

import jax
import jax.numpy as jnp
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
    column_sums: Callable[[int], jax.Array],
    terms_at: Callable[[jax.Array], jax.Array],
) -> jax.Array:
    """Draw one of `size` terms for each slot: a column of a square grid, then a cell in it.

    Args:
        seed: its streams 0 and 1 are used.
        slots: the numbers of the tokens, flat.
        size: K.
        column_sums: maps the grid's width to each token's [width] sums.
        terms_at: maps [rows, slots] indices to their terms.
    """
    width = square_width(size)
    sums = stored(lambda: column_sums(width)).reshape(-1, width)
    fractions = [draws.uniform(seed, slots, stream) for stream in (0, 1)]
    column = stored(lambda: draws.pick([sums[:, j] for j in range(width)], fractions[0])[0])
    every_row = jnp.arange(ceil_div(size, width), dtype=jnp.int32)[:, None]
    cells = index(every_row, column, width, size)
    terms = jnp.where(cells >= every_row * width, terms_at(cells), 0)
    row = stored(lambda: draws.pick(list(terms), fractions[1])[0])
    return index(row, column, width, size)


def draw_rows(seed: jax.Array, weights: jax.Array, slots: jax.Array | None = None) -> jax.Array:
    """Draw a column of each row of `weights`. `slots` numbers the draws, by default from 0."""
    row_numbers = jnp.arange(len(weights), dtype=jnp.int32)
    slots = row_numbers if slots is None else slots
    if weights.shape[1] <= 2 * _VECTOR:  # Too few for two levels to pay.
        columns, fraction = range(weights.shape[1]), draws.uniform(seed, slots, 0)
        return stored(lambda: draws.pick([weights[:, j] for j in columns], fraction)[0])
    return draw(
        seed,
        slots,
        weights.shape[1],
        lambda width: reduce(jnp.add, rows(weights, width)),
        lambda columns: take_cells(weights, row_numbers, columns),
    )


def count_true(mask: jax.Array) -> jax.Array:
    """Along the last axis."""
    columns = reduce(jnp.add, rows(mask.astype(jnp.int32), square_width(mask.shape[-1])))
    return columns.sum(axis=-1)
