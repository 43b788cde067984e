"""Chen and Zhu's three-part rejection sampler.

With λ̂ = max(0, λ - ε), the conditional is bounded by

    q_k ≤ C_dk λ_dk φ_kw + α λ̂_dk φ_kw + α ε φ_kw.

A draw from the first two parts is always accepted. Here the parts race as Poisson clocks, which
picks one by its mass. The third part may tick, propose and be rejected several times before the
sparse parts' first tick; since clocks have no memory, that equals drawing the part again after each
rejection, and the sparse parts are evaluated only once.
"""

from functools import partial
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays import draws, grid
from medjax.arrays.indexing import for_true_entries, stored, take, take_cells
from medjax.arrays.sharding import widened
from medjax.samplers import dense, sparse_parts, word_tree
from medjax.samplers.base import Conditional, Sampler, Tally, Tokens
from medjax.samplers.word_tree import WordTree

MAX_TRIES = 3
_CHUNK_TOKENS = 2**12


class _Tries(NamedTuple):
    made: jax.Array
    topics: jax.Array  # [slots]
    lead: jax.Array  # [slots]; how far the third part's next tick is ahead of the sparse parts'
    rejections: jax.Array


def sampler(max_tries: int = MAX_TRIES) -> Sampler:
    return Sampler(word_tree.build, partial(draw, max_tries=max_tries), word_tree.update)


def snug_epsilon(doc_weights: jax.Array, epsilon: ArrayLike) -> jax.Array:
    """An ε for each document: its largest λ that is under twice the mean of those under `epsilon`.

    Where λ is flat, or flat but for a few peaks, the third part then never rejects.
    """
    low = doc_weights <= epsilon
    mean = jnp.where(low, doc_weights, 0).sum(axis=1) / jnp.maximum(grid.count_true(low), 1)
    ceiling = jnp.minimum(2 * mean, epsilon)[:, None]
    return jnp.where(doc_weights <= ceiling, doc_weights, 0).max(axis=1)


def draw(
    key: jax.Array,
    conditional: Conditional,
    tokens: Tokens,
    tree: WordTree,
    max_tries: int = MAX_TRIES,
) -> tuple[jax.Array, Tally]:
    """Draw a topic for each token of a round, in O(K_d + K_λ + log K) a token.

    A token that is rejected `max_tries` times is drawn by the dense sampler, which is still exact.
    """
    chex.assert_equal_shape([tokens.words, tokens.topics])
    chex.assert_equal_shape([conditional.doc_topic, conditional.doc_weights])
    chex.assert_scalar_positive(max_tries)
    seeds = draws.make_seeds(key, 3 + max_tries)
    race_seed, clock_seed, fallback_seed, tree_seeds = seeds[0], seeds[1], seeds[2], seeds[3:]
    words = jnp.maximum(tokens.words, 0).reshape(-1)

    # The tree's scales are frozen; this factor keeps it above today's φ.
    headroom = 1 / (conditional.norms() * tree.scales).min()
    tile_rates = conditional.alpha * headroom * take(conditional.epsilon, tokens.docs)
    rate = jnp.repeat(tile_rates, tokens.words.shape[1]) * word_tree.mass(tree, conditional, words)
    topics, times = sparse_parts.race(race_seed, conditional, tokens)

    def first_lead() -> jax.Array:
        first_tick = draws.exponential(clock_seed, tokens.numbers.reshape(-1), 0)
        return jnp.where(tokens.real.reshape(-1), rate * times.reshape(-1) - first_tick, -1)

    def try_chunk(tries: _Tries, slots: jax.Array, live: jax.Array) -> _Tries:
        pending = tokens.alone(slots)
        seed, numbers = tree_seeds[tries.made], pending.places
        proposed = word_tree.draw(seed, numbers, tree, conditional, pending.words[:, 0])
        share = _share_of_bound(conditional, pending, tree, proposed) / headroom
        accepted = live & (draws.uniform(clock_seed, numbers, 2 * tries.made + 1) < share)
        # The fall-back is exact only if it does not depend on the next tick, so none is drawn.
        wait = draws.exponential(clock_seed, numbers, 2 * tries.made + 2)
        wait = jnp.where(tries.made + 1 < max_tries, wait, 0)
        lead = jnp.where(accepted, -1, take(tries.lead, slots) - wait)
        return _Tries(
            made=tries.made,
            topics=tries.topics.at[jnp.where(accepted, slots, words.size)].set(
                proposed, mode="drop"
            ),
            lead=tries.lead.at[jnp.where(live, slots, words.size)].set(lead, mode="drop"),
            rejections=tries.rejections + (live & ~accepted).sum(dtype=jnp.int32),
        )

    def try_pending(tries: _Tries) -> _Tries:
        tries = for_true_entries(tries.lead > 0, widened(_CHUNK_TOKENS), try_chunk, tries)
        return tries._replace(made=tries.made + 1)

    tries = lax.while_loop(
        lambda tries: (tries.made < max_tries) & (tries.lead > 0).any(),
        try_pending,
        _Tries(jnp.int32(0), topics.reshape(-1), stored(first_lead), jnp.int32(0)),
    )
    stuck = tries.lead > 0
    topics = dense.redraw(fallback_seed, conditional, tokens, stuck, tries.topics)
    topics = jnp.where(tokens.real, topics.reshape(tokens.topics.shape), tokens.topics)
    return topics, Tally(tries.rejections, stuck.sum(dtype=jnp.int32))


def _share_of_bound(
    conditional: Conditional, tokens: Tokens, tree: WordTree, proposed: jax.Array
) -> jax.Array:
    """min(1, λ / ε) ω times the token's own φ over the tree's, which still counts the token."""
    own = proposed == tokens.topics[:, 0]
    count = conditional.word_counts(tokens.words[:, 0], proposed)
    phi = (count - own + conditional.beta) / conditional.norms(proposed, left_out=own)
    phi *= conditional.word_factors(tokens.words[:, 0], proposed)
    tree_phi = (count + conditional.beta) * take(tree.scales, proposed)
    doc_weights = take_cells(conditional.doc_weights, tokens.docs, proposed)
    return jnp.minimum(doc_weights / take(conditional.epsilon, tokens.docs), 1) * phi / tree_phi
