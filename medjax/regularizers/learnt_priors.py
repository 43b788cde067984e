"""Symmetric α and β that follow the counts, by Minka's fixed point."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import digamma
from jax.typing import ArrayLike

from medjax.arrays.naming import saved_as
from medjax.arrays.sharding import Shards
from medjax.regularizers.base import Report, View

_BURN_IN, _EVERY, _STEPS = 10, 5, 5
_TALLIED = 2**10  # Larger counts, which are few, are taken at their mean.


@saved_as("alpha", "beta", "sweeps")
class State(NamedTuple):
    alpha: jax.Array
    beta: jax.Array
    sweeps: jax.Array


class LearntPriors(NamedTuple):
    alpha: ArrayLike  # at the start
    beta: ArrayLike
    learn_alpha: ArrayLike = True
    learn_beta: ArrayLike = True

    def init(self, key: jax.Array, view: View) -> State:
        return State(jnp.float32(self.alpha), jnp.float32(self.beta), jnp.int32(0))

    def update(self, key: jax.Array, state: State, view: View) -> tuple[State, Report]:
        def learn() -> tuple[jax.Array, jax.Array]:
            corpus, counts = view
            alpha = fixed_point(
                state.alpha, counts.doc_topic, corpus.doc_lengths, view.n_topics, corpus.shards
            )
            beta = fixed_point(state.beta, *counts[1:], corpus.real_words, Shards())
            return (
                jnp.where(self.learn_alpha, alpha, state.alpha),
                jnp.where(self.learn_beta, beta, state.beta),
            )

        is_due = (state.sweeps >= _BURN_IN) & (state.sweeps % _EVERY == 0)
        alpha, beta = lax.cond(is_due, learn, lambda: self.priors(state))
        return State(alpha, beta, state.sweeps + 1), {"alpha": alpha, "beta": beta}

    def priors(self, state: State) -> tuple[jax.Array, jax.Array]:
        return state.alpha, state.beta


def fixed_point(
    prior: jax.Array,
    counts: jax.Array,
    totals: jax.Array,
    n_outcomes: ArrayLike,
    shards: Shards,
    n_steps: int = _STEPS,
) -> jax.Array:
    """Raise the likelihood of `counts` under a symmetric Dirichlet prior."""
    small = jnp.minimum(counts, _TALLIED).reshape(-1)
    tallies = shards.sum(jnp.zeros(_TALLIED + 1, jnp.int32).at[small].add(1))
    large = shards.sum(jnp.where(counts >= _TALLIED, counts, 0).sum(dtype=jnp.int32))
    values = jnp.append(jnp.arange(_TALLIED), large / jnp.maximum(tallies[-1], 1))

    def step(_: int, prior: jax.Array) -> jax.Array:
        above = (tallies * (digamma(values + prior) - digamma(prior)))[1:].sum()
        whole = n_outcomes * prior
        below = shards.sum(jnp.where(totals > 0, digamma(totals + whole) - digamma(whole), 0).sum())
        return jnp.clip(prior * above / (n_outcomes * below), 1e-6, 1e3)

    return lax.fori_loop(0, n_steps, step, prior)
