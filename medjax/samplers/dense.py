"""The dense Gibbs sampler: all K terms of each token's conditional.

On a CPU, XLA compiles a loop into one function, which does twice the work on a core, but only if no
step of it has more than a few kernels that could run side by side. So the work on a chunk is nested
in `stored` stages.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from medjax.arrays import draws, grid
from medjax.arrays.indexing import ceil_div, for_true_entries, rows_at, stored, take, take_cells
from medjax.arrays.sharding import by_device
from medjax.samplers.base import Conditional, Sampler, Tally, Tokens, WordTerm

_CPU_CHUNK_TERMS, _ACCELERATOR_CHUNK_TERMS = 2**15, 2**25
# Past so many topics, one fit gains more from chunks large enough for XLA to share among cores.
_ONE_LOOP_UP_TO, _SHARED_CHUNK_TERMS = 128, 2**21
_CPU_FALLBACK_TERMS, _ACCELERATOR_FALLBACK_TERMS = 2**15, 2**21


class _Factors(NamedTuple):
    """What a chunk's terms are made of. The tokens of a tile share their document's."""

    docs: jax.Array  # [tiles, 1, topics]; all of a term but its word's part
    word_counts: jax.Array  # [tiles, lanes, topics]
    word_weights: jax.Array | None
    own_terms: jax.Array  # [tiles, lanes]


def sampler() -> Sampler:
    return Sampler(
        build_index=lambda *_: None,
        draw=lambda key, conditional, tokens, _: draw(key, conditional, tokens),
        update_index=lambda *_: None,
    )


def draw(key: jax.Array, conditional: Conditional, tokens: Tokens) -> tuple[jax.Array, Tally]:
    """Draw a topic for each token of a round, in O(K) a token."""
    seed = draws.make_seeds(key, 1)[0]
    (n_tiles, lanes), n_topics = tokens.words.shape, len(conditional.topic_totals)
    on_cpu = _CPU_CHUNK_TERMS if n_topics <= _ONE_LOOP_UP_TO else _SHARED_CHUNK_TERMS
    chunk_terms = by_device(on_cpu, _ACCELERATOR_CHUNK_TERMS)
    chunk = min(max(chunk_terms // (lanes * n_topics), 1), n_tiles)

    def draw_chunk(number: jax.Array, topics: jax.Array) -> jax.Array:
        start = jnp.minimum(number * chunk, n_tiles - chunk)  # An overlap just draws the same.

        def draw_part() -> jax.Array:
            part = stored(lambda: rows_at(tokens, start, chunk))
            return _draw_tiles(seed, conditional, part)

        drawn = stored(draw_part)
        return lax.dynamic_update_slice_in_dim(
            topics, drawn, start, 0, allow_negative_indices=False
        )

    topics = lax.fori_loop(0, ceil_div(tokens.n_used, chunk), draw_chunk, tokens.topics)
    return jnp.where(tokens.real, topics, tokens.topics), Tally(jnp.int32(0), jnp.int32(0))


def redraw(
    seed: jax.Array, conditional: Conditional, tokens: Tokens, wanted: jax.Array, topics: jax.Array
) -> jax.Array:
    """Replace `topics` with fresh draws where `wanted`. Both are flat, with an entry a slot."""

    def draw_chunk(topics: jax.Array, slots: jax.Array, live: jax.Array) -> jax.Array:
        drawn = _draw_tiles(seed, conditional, tokens.alone(slots))[:, 0]
        return topics.at[jnp.where(live, slots, topics.size)].set(drawn, mode="drop")

    terms = by_device(_CPU_FALLBACK_TERMS, _ACCELERATOR_FALLBACK_TERMS)
    chunk = max(terms // len(conditional.topic_totals), 1)
    return for_true_entries(wanted, chunk, draw_chunk, topics)


def _draw_tiles(seed: jax.Array, conditional: Conditional, tokens: Tokens) -> jax.Array:
    own, n_topics = tokens.topics, len(conditional.topic_totals)
    if word_term := conditional.word_term:
        weights = stored(lambda: _weights_by_token(conditional, word_term, tokens))
        return grid.draw_rows(seed, weights, tokens.numbers.reshape(-1)).reshape(own.shape)
    factors = stored(lambda: _factors(conditional, tokens))

    def terms(select: Callable[[jax.Array], jax.Array], topics: jax.Array) -> jax.Array:
        """Those of `topics`, [tiles, lanes, any], which `select` takes from a table of factors."""
        found = select(factors.docs) * (select(factors.word_counts) + conditional.beta)
        found = jnp.where(topics == own[..., None], factors.own_terms[..., None], found)
        return found if factors.word_weights is None else found * select(factors.word_weights)

    def terms_in(part: slice) -> jax.Array:
        return terms(lambda table: table[..., part], jnp.arange(n_topics)[part])

    def terms_at(topics: jax.Array) -> jax.Array:
        topics = topics.reshape(*own.shape, 1)

        def select(table: jax.Array) -> jax.Array:
            rows = jnp.arange(table.size // n_topics).reshape(*table.shape[:-1], 1)
            return take_cells(table.reshape(-1, n_topics), rows, topics)

        return terms(select, topics).reshape(-1)

    drawn = stored(
        lambda: grid.draw(seed, tokens.numbers.reshape(-1), n_topics, terms_in, terms_at)
    )
    return drawn.reshape(own.shape)


def _factors(conditional: Conditional, tokens: Tokens) -> _Factors:
    docs, words = tokens.docs, jnp.maximum(tokens.words, 0)
    doc_factors = conditional.doc_terms(docs) * take(conditional.doc_weights, docs)
    return _Factors(
        (doc_factors / conditional.norms())[:, None],
        take(conditional.word_topic, words),
        None if conditional.word_weights is None else take(conditional.word_weights, words),
        stored(lambda: _own_terms(conditional, docs[:, None], words, tokens.topics)),
    )


def _weights_by_token(conditional: Conditional, word_term: WordTerm, tokens: Tokens) -> jax.Array:
    """[tokens, topics]. A word term of the model's own cannot be split into shared factors."""
    docs, words = jnp.repeat(tokens.docs, tokens.words.shape[1]), tokens.words.reshape(-1)
    own = (tokens.topics.reshape(-1, 1) == jnp.arange(len(conditional.topic_totals))) & (
        tokens.real.reshape(-1, 1)
    )
    words = jnp.maximum(words, 0)
    counts = take(conditional.word_topic, words).astype(jnp.float32) - own
    weights = word_term(words, counts, conditional.topic_totals.astype(jnp.float32) - own)
    weights *= jnp.where(own, conditional.doc_terms(docs, left_out=1), conditional.doc_terms(docs))
    if conditional.word_weights is not None:
        weights *= take(conditional.word_weights, words)
    return weights * take(conditional.doc_weights, docs)


def _own_terms(
    conditional: Conditional, docs: jax.Array, words: jax.Array, topics: jax.Array
) -> jax.Array:
    """Each token's term for the topic that it is in, with itself left out."""
    if conditional.doc_term:
        tiles = jnp.arange(len(docs), dtype=jnp.int32)[:, None]
        doc_terms = take_cells(conditional.doc_terms(docs[:, 0], left_out=1), tiles, topics)
    else:
        doc_terms = conditional.doc_counts(docs, topics) - 1 + conditional.alpha
    return (
        doc_terms
        * take_cells(conditional.doc_weights, docs, topics)
        * (conditional.word_counts(words, topics) - 1 + conditional.beta)
        / conditional.norms(topics, left_out=1)
    )
