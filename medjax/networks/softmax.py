"""The likelihood of sparse counts under a softmax over the whole vocabulary."""

from typing import Any

import jax
import jax.numpy as jnp

from medjax.arrays.indexing import add_to_cells, stored, sum_tiles, take, take_cells


@jax.custom_vjp
def log_likelihood(
    inputs: jax.Array, table: jax.Array, words: jax.Array, counts: jax.Array, rows: jax.Array
) -> jax.Array:
    """Σ_w x_w log softmax(inputs tableᵀ)_w for each row, whose pairs are in the tiles that name it.

    Its slope is written out, so that the rows x words array is made once and read by two plain
    products. Automatic differentiation passes over it several times more.
    """
    return _forward(inputs, table, words, counts, rows)[0]


def _forward(inputs: Any, table: Any, words: Any, counts: Any, rows: Any) -> tuple[jax.Array, Any]:
    logits = stored(lambda: inputs @ table.T)
    peaks, own = stored(lambda: (logits.max(axis=1), take_cells(logits, rows[:, None], words)))
    odds = stored(lambda: jnp.exp(logits - peaks[:, None]))
    totals = odds.sum(axis=1)
    own, lengths = (
        sum_tiles(x, rows, len(inputs))
        for x in (counts * (own - take(peaks, rows)[:, None]), counts)
    )
    scales = jnp.maximum(lengths, 1e-9) / totals
    return own - lengths * jnp.log(totals), (inputs, table, words, counts, rows, odds, scales)


def _backward(saved: Any, gradients: jax.Array) -> tuple[Any, ...]:
    """The slope for the logits is x - N p, which is -scale (odds - x / scale)."""
    inputs, table, words, counts, rows, odds, scales = saved
    errors = add_to_cells(odds, rows[:, None], words, -counts / take(scales, rows)[:, None])
    scales = (-gradients * scales)[:, None]
    scaled = stored(lambda: (inputs * scales).T)
    for_inputs, for_table = stored(lambda: (errors @ table, scaled @ errors))
    return for_inputs * scales, for_table.T, None, None, None


log_likelihood.defvjp(_forward, _backward)
