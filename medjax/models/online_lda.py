"""Online variational LDA (Hoffman, Blei and Bach 2010). A step is one pass over its batches."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.naming import saved_as
from medjax.engines import variational
from medjax.engines.variational import Batches, exp_digamma


class Config(NamedTuple):
    n_topics: int
    group: int  # the batches in a minibatch; it must divide their number


class Hyper(NamedTuple):
    alpha: ArrayLike
    beta: ArrayLike
    offset: ArrayLike  # τ0
    decay: ArrayLike  # κ
    local_steps: ArrayLike
    n_tokens: ArrayLike  # in the whole corpus, of which the batches may be a part


@saved_as("word_topic", "updates")
class State(NamedTuple):
    word_topic: jax.Array  # λ - β
    updates: jax.Array


class Info(NamedTuple):
    bound: jax.Array  # the documents' part of the evidence bound, for each token


def init(key: jax.Array, batches: Batches, hyper: Hyper, config: Config) -> State:
    """Near 1, and a little different in each topic: a constant start would never part them."""
    shape = (len(batches.word_totals), config.n_topics)
    return State(jax.random.uniform(key, shape, minval=0.8, maxval=1.2), jnp.int32(0))


def step(
    key: jax.Array, state: State, batches: Batches, hyper: Hyper, config: Config
) -> tuple[State, Info]:
    solve = variational.dirichlet_step(hyper.alpha, hyper.local_steps)
    groups = jax.tree.map(lambda x: x.reshape(-1, config.group, *x.shape[1:]), batches[:2])

    def update(state: State, group: Batches) -> tuple[State, jax.Array]:
        minibatch = batches._replace(batch=group[0], docs=group[1])
        table = expected_topics(state.word_topic + hyper.beta)
        sums, _, bound = variational.fold(minibatch, table, None, solve)
        size = jnp.sum(minibatch.batch.counts)
        rate = jnp.where(size > 0, 1 / (state.updates + hyper.offset) ** hyper.decay, 0)
        target = sums * (hyper.n_tokens / jnp.maximum(size, 1))
        word_topic = state.word_topic + rate * (target - state.word_topic)
        return State(word_topic, state.updates + (size > 0)), bound

    state, bounds = lax.scan(update, state, groups)
    return state, Info(bounds.sum() / jnp.maximum(batches.doc_lengths.sum(), 1))


def expected_topics(posterior: jax.Array) -> jax.Array:
    """exp(E log φ), [words, topics]."""
    return exp_digamma(posterior) / exp_digamma(posterior.sum(axis=0))
