"""Work of varying size in arrays of fixed size: unchecked indexing, ragged rows and bit sets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import sequential_vmap

_BITS = 32


def ceil_div(dividend: Any, divisor: int) -> Any:
    """Divide a whole number, or an array of them, rounding up."""
    return -(-dividend // divisor)


def take(array: jax.Array, index: jax.Array) -> jax.Array:
    """`array[index]` for indices known to be in range, which lets the gather vectorise."""
    return (
        jnp.asarray(array)
        .at[index.astype(jnp.uint32)]
        .get(mode="promise_in_bounds", wrap_negative_indices=False)
    )


def take_cells(table: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    """`table[rows, columns]` for indices known to be in range."""
    return take(table.reshape(-1), rows * table.shape[1] + columns)


def stored[Result](compute: Callable[[], Result]) -> Result:
    """Call `compute`, keeping its arithmetic out of the kernels before and after it.

    XLA fuses cheap arithmetic into whatever reads its result. Inside a gather it then runs
    unvectorised, once for every element read. A conditional that is always taken stops that,
    which `lax.optimization_barrier` alone does not. An accelerator would have to ask the host about
    the condition, and so goes without.
    """
    if jax.default_backend() != "cpu":
        return compute()
    traced = jax.jit(compute)
    shapes = traced.eval_shape()

    def zeros() -> Result:
        return jax.tree.map(lambda array: lax.full(array.shape, 0, array.dtype), shapes)

    return lax.cond(lax.optimization_barrier(True), traced, zeros)


def rows_at[Tree](tree: Tree, start: jax.Array, size: int) -> Tree:
    """`size` rows of each array, from a `start` that is known to leave room for them."""
    rows = partial(lax.dynamic_slice_in_dim, allow_negative_indices=False)
    return jax.tree.map(lambda array: rows(array, start, size), tree)


def used_length(mask: jax.Array) -> jax.Array:
    """The length of a flat mask, without the false entries at its end."""
    return jnp.where(mask, jnp.arange(1, len(mask) + 1, dtype=jnp.int32), 0).max()


def lane_by_lane[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """`function`, such that under `vmap` on a CPU each lane rounds as a call of its own would.

    A batched product or sum adds its terms in another order. A CPU gains nothing from the batch;
    an accelerator does, and keeps it. Pass all arrays as arguments.
    """
    return sequential_vmap(function) if jax.default_backend() == "cpu" else function


def add_to_cells(
    table: jax.Array, rows: jax.Array, columns: jax.Array, amounts: jax.Array
) -> jax.Array:
    """Add to `table[rows, columns]`. A negative amount wraps round in an unsigned table."""
    cells = (rows * table.shape[1] + columns).astype(jnp.uint32)
    flat = table.reshape(-1).at[cells]
    return flat.add(
        amounts.astype(table.dtype), mode="promise_in_bounds", wrap_negative_indices=False
    ).reshape(table.shape)


def sum_tiles(values: jax.Array, rows: jax.Array, n_rows: int) -> jax.Array:
    """Add up [tiles, pairs, ...] by each tile's row, which is known to be in range."""
    return jax.ops.segment_sum(values.sum(axis=1), rows, n_rows, mode="promise_in_bounds")


def locate(ends: jax.Array, start: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
    """Find the row, and the place in it, of `size` consecutive entries of a ragged array.

    Args:
        ends: the running total of the row lengths.
        start: the first entry wanted. Entries past the end overrun the last row.
        size: how many entries.
    """
    marks = jnp.zeros(size, jnp.int32).at[jnp.maximum(ends[:-1] - start, 0)].add(1, mode="drop")
    rows = jnp.cumsum(marks, dtype=jnp.int32)
    starts = jnp.concatenate([jnp.zeros(1, ends.dtype), ends[:-1]])
    return rows, start + jnp.arange(size, dtype=jnp.int32) - take(starts, rows)


def pack_bits(mask: jax.Array) -> jax.Array:
    """Pack the last axis into uint32 words, lowest bit first."""
    padded = jnp.pad(mask, [(0, 0)] * (mask.ndim - 1) + [(0, -mask.shape[-1] % _BITS)])
    bits = padded.reshape(*mask.shape[:-1], -1, _BITS).astype(jnp.uint32)
    return (bits << jnp.arange(_BITS, dtype=jnp.uint32)).sum(axis=-1, dtype=jnp.uint32)


def count_bits(words: jax.Array) -> jax.Array:
    return lax.population_count(words).astype(jnp.int32)


def nth_set_bit(words: jax.Array, rank: jax.Array) -> jax.Array:
    """The position of each word's set bit number `rank`, from 0."""
    position = jnp.zeros_like(words)
    for width in (16, 8, 4, 2, 1):
        below = count_bits(words << (_BITS - width - position))
        position = jnp.where(below <= rank, position + width, position)
    return position.astype(jnp.int32)


def for_true_entries[Carry](
    mask: jax.Array,
    chunk: int,
    visit: Callable[[Carry, jax.Array, jax.Array], Carry],
    carry: Carry,
) -> Carry:
    """Fold `visit(carry, indices, live)` over the true entries of a flat mask, a chunk at a time.

    The cost follows the number of true entries. `live` is false for the last chunk's filler, whose
    indices are in range but arbitrary.
    """
    chunk = min(chunk, mask.size)
    words = pack_bits(mask)
    ends = jnp.cumsum(count_bits(words), dtype=jnp.int32)

    def visit_chunk(number: jax.Array, carry: Carry) -> Carry:
        def find() -> jax.Array:
            word_index, rank = locate(ends, number * chunk, chunk)
            indices = word_index * _BITS + nth_set_bit(take(words, word_index), rank)
            return jnp.minimum(indices, mask.size - 1)

        return visit(carry, stored(find), number * chunk + jnp.arange(chunk) < ends[-1])

    return lax.fori_loop(jnp.int32(0), ceil_div(ends[-1], chunk), visit_chunk, carry)
