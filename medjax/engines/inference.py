"""The topic proportions of new documents, with the topics fixed.

It is deterministic: EM on (word, count) pairs. From uniform weights t, each step takes

    e_k = Σ_w n_w t_k φ_kw / Σ_j t_j φ_jw,    t = e + α,

and e estimates the document's topic counts.
"""

from functools import reduce
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.indexing import take
from medjax.corpus import round_vocabulary

_MOST_PADDED_CELLS = 2**23


class Topics(NamedTuple):
    """φ_kw = (weights[w, k] + smoothing) * scales[k], kept apart so that counts can stay narrow."""

    weights: jax.Array  # [words, topics]; it may end in rows of padding
    smoothing: ArrayLike
    scales: jax.Array  # [topics]

    @classmethod
    def from_counts(cls, word_topic: np.ndarray | jax.Array, smoothing: float) -> Topics:
        totals = np.asarray(word_topic).sum(axis=0, dtype=np.float64)
        scales = (1 / (totals + len(word_topic) * smoothing)).astype(np.float32)
        if word_topic.size <= _MOST_PADDED_CELLS:  # Similar models then share a program.
            padded = np.zeros((round_vocabulary(len(word_topic)), len(scales)), np.float32)
            padded[: len(word_topic)] = word_topic
            word_topic = padded
        return cls(*jax.device_put((word_topic, np.float32(smoothing), scales)))

    def rows(self, words: jax.Array) -> jax.Array:
        return (take(self.weights, words).astype(jnp.float32) + self.smoothing) * self.scales


class Batch(NamedTuple):
    """Whole documents as (word, count) pairs, in tiles that each belong to one document."""

    words: Any  # [tiles, pairs]
    counts: Any  # [tiles, pairs]; 0 in unused slots
    docs: Any  # [tiles]; each below the number of tiles


def expected_counts(
    topics: Topics, batch: Batch, alpha: ArrayLike, n_steps: ArrayLike
) -> jax.Array:
    """E[C_dk], [tiles, topics]; row d is document d, and unused rows are 0."""
    phi = topics.rows(batch.words)

    def em_step(_: int, expected: jax.Array) -> jax.Array:
        return assign(phi, batch, expected + alpha)[0]

    return lax.fori_loop(0, n_steps, em_step, jnp.ones((len(phi), phi.shape[-1]), jnp.float32))


def assign(phi: jax.Array, batch: Batch, weights: jax.Array) -> tuple[jax.Array, ...]:
    """Share out each pair's count; return e, and each pair's n_w / fit and fit = Σ_j t_j φ_jw."""
    counts, docs = jnp.asarray(batch.counts), jnp.asarray(batch.docs)
    chex.assert_shape(phi, (*counts.shape, weights.shape[1]))
    chex.assert_shape(docs, counts.shape[:1])
    # As batched matrix products, these two sums are five times slower in JAX 0.12.
    fit = (phi * take(weights, docs)[:, None]).sum(axis=-1)
    ratios = jnp.where(fit > 0, counts / fit, 0)
    credit = reduce(jnp.add, (phi[:, i] * ratios[:, i, None] for i in range(counts.shape[1])))
    credit = jnp.zeros_like(weights).at[docs].add(credit, mode="promise_in_bounds")
    return weights * credit, ratios, fit


def word_shares(
    topics: Topics, words: np.ndarray, counts: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """One document's EM step from t = `weights`, on the host and before the sum over its words.

    The result, [words, topics], sums to 1.
    """
    phi = np.asarray(topics.weights)[words] + np.asarray(topics.smoothing, np.float64)
    phi *= np.asarray(topics.scales) * weights
    return phi * (counts / (phi.sum(axis=1) * counts.sum()))[:, None]
