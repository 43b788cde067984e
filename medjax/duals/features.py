"""The features z̄_d = C_d / N_d of a linear model, formed only a block of documents at a time."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from medjax.arrays.indexing import ceil_div, stored, take
from medjax.arrays.sharding import Shards, widened

_BLOCK_DOCS = 2**10


class Features(NamedTuple):
    counts: jax.Array  # [documents, topics]
    lengths: jax.Array  # [documents]; a document of length 0 has features of 0
    shards: Shards = Shards()

    def of(self, docs: jax.Array) -> jax.Array:
        return take(self.counts, docs) * self.inverse_lengths(docs)

    def inverse_lengths(self, docs: jax.Array) -> jax.Array:
        """1 / N_d, as a column."""
        return 1 / jnp.maximum(take(self.lengths, docs).astype(jnp.float32), 1)[:, None]

    def usable(self, docs: jax.Array) -> tuple[jax.Array, jax.Array]:
        """`docs` brought into range, and which of them exist and have words."""
        rows = jnp.minimum(docs, len(self.lengths) - 1)
        return rows, (docs == rows) & (take(self.lengths, rows) > 0)

    def scores(self, coef: jax.Array) -> jax.Array:
        """z̄_d · coef_l, [documents, tasks]."""
        scores = lax.map(lambda docs: matmul(self.of(self.usable(docs)[0]), coef.T), self._blocks())
        return scores.reshape(-1, len(coef))[: len(self.lengths)]

    def weighted_sum(self, weigh: Callable[[jax.Array, jax.Array], jax.Array]) -> jax.Array:
        """Σ_d w_dl z̄_d over all shards, where `weigh(docs, features)` gives a block's w."""

        def block_sum(docs: jax.Array) -> jax.Array:
            rows, usable = self.usable(docs)
            features = self.of(rows)
            return sum_over_docs(jnp.where(usable[:, None], weigh(rows, features), 0), features)

        blocks = self._blocks()
        empty = jnp.zeros(jax.eval_shape(block_sum, blocks[0]).shape, jnp.float32)
        total, _ = lax.scan(lambda total, docs: (total + block_sum(docs), None), empty, blocks)
        return self.shards.sum(total)

    def _blocks(self) -> jax.Array:
        size = min(widened(_BLOCK_DOCS), len(self.lengths))
        return jnp.arange(ceil_div(len(self.lengths), size) * size).reshape(-1, size)


def sum_over_docs(weights: jax.Array, features: jax.Array) -> jax.Array:
    # Left to fold the transpose into the product, XLA splits the sum by the number of cores.
    return matmul(stored(lambda: weights.T), features)


def matmul(left: jax.Array, right: jax.Array) -> jax.Array:
    # Accelerators round float32 products by default, which would let κ drift from μ.
    return jnp.dot(left, right, precision=lax.Precision.HIGHEST)
