"""Regularisers that need no fitting: what is known of the topics beforehand."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.arrays.indexing import take
from medjax.regularizers.base import Linear, View


class SeedWords(NamedTuple):
    """Rewards each token of a seed word that is in its topic: ω = exp(weight) there, else 1."""

    words: jax.Array  # [seeds]
    topics: jax.Array  # [seeds]
    weight: ArrayLike

    def word_weights(self, state: None, view: View) -> jax.Array:
        ones = jnp.ones(view.counts.word_topic.shape, jnp.float32)
        return ones.at[self.words, self.topics].set(jnp.exp(self.weight))


class Sparsity(NamedTuple):
    """Penalises the entropy of each document's proportions: λ_dk ∝ (C_dk + 1) ^ weight.

    That is the tangent of -weight N_d H(z̄_d), with a count added to every topic.
    """

    weight: ArrayLike

    def doc_weights(self, state: None, view: View, docs: jax.Array) -> jax.Array:
        counts = take(view.counts.doc_topic, docs).astype(jnp.float32)
        return jax.nn.softmax(self.weight * jnp.log1p(counts))


class ClassTopics(NamedTuple):
    """DiscLDA's fixed map: a document has its classes' topics, and those that belong to none.

    Its classifier scores a class by the share of a document that is in the class's own topics.
    """

    labels: jax.Array
    owners: jax.Array  # [tasks, topics]: 1 for a task's own, -1 for its negative class's, else 0

    def init(self, key: jax.Array, view: View) -> Linear:
        owners = jnp.asarray(self.owners, jnp.float32)
        # Against the other classes, so that a score is positive where its class leads.
        return Linear(owners - owners.mean(axis=0) if len(owners) > 1 else owners)

    def doc_weights(self, state: Linear, view: View, docs: jax.Array) -> jax.Array:
        labels = take(self.labels, docs).astype(jnp.float32)
        barred = (labels < 0) @ (self.owners > 0) | (labels > 0) @ (self.owners < 0)
        return jax.nn.softmax(jnp.where(barred, -jnp.inf, 0.0))
