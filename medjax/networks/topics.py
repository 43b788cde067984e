"""How a decoder holds its [words, topics] table of weights, and penalties on it."""

import equinox as eqx
import jax
import jax.numpy as jnp

from medjax.arrays.naming import saved_as
from medjax.networks.latents import Sequence
from medjax.networks.layers import unit_rows
from medjax.networks.simplex import sparsemax

_FIRST_SPREAD = 0.02
_VECTOR_SIZE = 64


@saved_as("weights")
class Free(eqx.Module):
    weights: jax.Array

    def __init__(self, key: jax.Array, n_words: int, n_topics: int, spread: float = _FIRST_SPREAD):
        self.weights = spread * jax.random.normal(key, (n_words, n_topics))

    def __call__(self) -> jax.Array:
        return self.weights


@saved_as("words", "topics")
class Factored(eqx.Module):
    """The products v_w · t_k of learnt word and topic vectors.

    Both have fixed lengths, and the topics' are centred. Left free, the first topics to be used
    take every word, and on short texts half of the rest never recover.
    """

    words: Free
    topics: Free | Sequence

    def __init__(self, key: jax.Array, n_words: int, n_topics: int) -> None:
        word_key, topic_key = jax.random.split(key)
        self.words = Free(word_key, n_words, _VECTOR_SIZE)
        self.topics = self._vectors(topic_key, n_topics)

    def __call__(self) -> jax.Array:
        return unit_rows(self.words()) @ (self.directions().T * _VECTOR_SIZE**0.5)

    def directions(self) -> jax.Array:
        vectors = self.topics()
        return unit_rows(vectors - vectors.mean(axis=0))

    def _vectors(self, key: jax.Array, n_topics: int) -> Free | Sequence:
        return Free(key, n_topics, _VECTOR_SIZE, _VECTOR_SIZE**-0.5)


@saved_as("words", "topics", "scale")
class Scaled(Factored):
    """With a learnt scale, for sparsemax. A word that is one topic's alone needs K times its share.

    A larger start would drop words from topics by chance, and they have no slope to come back by.
    """

    scale: jax.Array

    def __init__(self, key: jax.Array, n_words: int, n_topics: int) -> None:
        super().__init__(key, n_words, n_topics)
        self.scale = jnp.float32(min(n_topics / 12, 4))

    def __call__(self) -> jax.Array:
        return super().__call__() * self.scale


@saved_as("words", "topics")
class Recurrent(Factored):
    """An LSTM emits the topic vectors."""

    def _vectors(self, key: jax.Array, n_topics: int) -> Free | Sequence:
        return Sequence(key, n_topics, _VECTOR_SIZE)


def softmax_topics(table: jax.Array, background: jax.Array) -> jax.Array:
    """φ, [words, topics], given each word's log weight in every topic."""
    return jax.nn.softmax(table.T + background).T


def standardised_topics(table: jax.Array, background: jax.Array) -> jax.Array:
    """Each word's weights have mean 0 and variance 1, so topics cannot all be alike."""
    return softmax_topics(jax.nn.standardize(table, epsilon=1e-3), background)


def sparse_topics(table: jax.Array, background: jax.Array) -> jax.Array:
    """Weights are relative to a word's frequency, or one step would put it out of reach."""
    return sparsemax((1 + table.T) * jax.nn.softmax(background)).T


def incoherence(topics: Free, vectors: jax.Array) -> jax.Array:
    """-Σ_k ‖Xᵀ Ŵ_k‖, for word vectors X and topics Ŵ_k of length 1 (Ding et al. 2018).

    Only weights above a word's mean count, or the reward is earned by words that no topic shows.
    """
    favoured = jax.nn.relu(topics() - topics().mean(axis=1, keepdims=True))
    return -jnp.sqrt(((unit_rows(favoured.T) @ vectors) ** 2).sum(axis=1) + 1e-12).sum()


def sameness(topics: Factored, vectors: None) -> jax.Array:
    """The variance, less the mean, of the angles between the topic vectors (Xie et al. 2015)."""
    units = topics.directions()
    others = 1 - jnp.eye(len(units))
    angles, n_pairs = jnp.arccos(jnp.minimum(jnp.abs(units @ units.T), 0.999)), others.sum() + 1e-9
    mean = (angles * others).sum() / n_pairs
    return ((angles - mean) ** 2 * others).sum() / n_pairs - mean
