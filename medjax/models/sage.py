"""SAGE (Eisenstein, Ahmed and Xing 2011): topics as sparse changes to the words' frequencies.

φ_k = softmax(m + η_k), with m the log frequencies, and a Jeffreys prior on each η's variance.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.naming import saved_as
from medjax.engines import variational
from medjax.engines.variational import Batches

_E_STEPS = 4  # Documents go on from the last iteration.
_REWEIGHTINGS = 12
_STIFFEST = 1e5


class Hyper(NamedTuple):
    alpha: ArrayLike
    warm_up: ArrayLike  # iterations without the prior, which would erase topics before they form


@saved_as("deviations", "sizes", "doc_topic", "iterations")
class State(NamedTuple):
    deviations: jax.Array  # η, [words, topics]
    sizes: jax.Array  # each topic's expected tokens
    doc_topic: jax.Array
    iterations: jax.Array


class Info(NamedTuple):
    bound: jax.Array  # for each token
    sparsity: jax.Array  # the share of η that is 0


def init(key: jax.Array, batches: Batches, hyper: Hyper, n_topics: int) -> State:
    deviations = jax.random.uniform(key, (len(batches.word_totals), n_topics))
    doc_topic = jnp.zeros((len(batches.doc_lengths), n_topics))
    return State(deviations, jnp.ones(n_topics), doc_topic, jnp.int32(0))


def step(
    key: jax.Array, state: State, batches: Batches, hyper: Hyper, n_topics: int
) -> tuple[State, Info]:
    table = topics(batches.word_totals, state.deviations)
    solve = variational.dirichlet_step(hyper.alpha, _E_STEPS)
    counts, doc_topic, bound = variational.fold(batches, table, state.doc_topic, solve)
    deviations = fit_deviations(batches.word_totals, counts, state.iterations >= hyper.warm_up)
    info = Info(bound / batches.word_totals.sum(), (deviations == 0).mean())
    return State(deviations, counts.sum(axis=0), doc_topic, state.iterations + 1), info


def topics(frequencies: jax.Array, deviations: jax.Array) -> jax.Array:
    """φ, [words, topics]."""
    weights = frequencies[:, None] * jnp.exp(deviations)
    return weights / weights.sum(axis=0)


def fit_deviations(frequencies: jax.Array, counts: jax.Array, prior: ArrayLike = 1.0) -> jax.Array:
    """Maximise Σ counts log φ - ½ `prior` Σ ω η², with ω = 1 / η² from the step before.

    It starts afresh from the counts, since an η that has shrunk to 0 would stay there.
    """
    sizes = counts.sum(axis=0)
    by_chance = frequencies[:, None] / frequencies.sum() * sizes

    def newton_step(_: int, deviations: jax.Array) -> jax.Array:
        expected = sizes * topics(frequencies, deviations)
        stiffness = prior * jnp.minimum(deviations**-2, _STIFFEST)
        slope = counts - expected - stiffness * deviations
        return deviations + jnp.clip(slope / (expected + stiffness + 1e-20), -1, 1)

    start = jnp.log((counts + 0.5) / (by_chance + 0.5))
    deviations = lax.fori_loop(0, _REWEIGHTINGS, newton_step, start)
    return jnp.where(deviations**2 * _STIFFEST > 1, deviations, 0)
