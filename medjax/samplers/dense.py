"""The dense Gibbs sampler: all K terms of each token's conditional."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax

from medjax.arrays import draws, grid
from medjax.arrays.indexing import ceil_div, for_true_entries, take, take_cells
from medjax.arrays.sharding import widened
from medjax.samplers.base import Conditional, Sampler, Tally, Tokens, WordTerm

_CHUNK_TERMS = 2**21
_FALLBACK_CHUNK_TERMS = 2**17


def sampler() -> Sampler:
    return Sampler(
        build_index=lambda *_: None,
        draw=lambda key, conditional, tokens, _: draw(key, conditional, tokens),
        update_index=lambda *_: None,
    )


def draw(key: jax.Array, conditional: Conditional, tokens: Tokens) -> tuple[jax.Array, Tally]:
    """Draw a topic for each token of a round, in O(K) a token."""
    seed = draws.make_seeds(key, 1)[0]
    n_tiles, lanes = tokens.words.shape
    chunk = min(max(widened(_CHUNK_TERMS) // (lanes * len(conditional.topic_totals)), 1), n_tiles)

    def draw_chunk(number: jax.Array, topics: jax.Array) -> jax.Array:
        start = jnp.minimum(number * chunk, n_tiles - chunk)  # An overlap just draws the same.
        part = Tokens(*(lax.dynamic_slice_in_dim(field, start, chunk) for field in tokens))
        drawn = _draw_tiles(seed, conditional, part)
        return lax.dynamic_update_slice_in_dim(topics, drawn, start, 0)

    topics = lax.fori_loop(0, ceil_div(n_tiles, chunk), draw_chunk, tokens.topics)
    return jnp.where(tokens.real, topics, tokens.topics), Tally(jnp.int32(0), jnp.int32(0))


def redraw(
    seed: jax.Array, conditional: Conditional, tokens: Tokens, wanted: jax.Array, topics: jax.Array
) -> jax.Array:
    """Replace `topics` with fresh draws where `wanted`. Both are flat, with an entry a slot."""

    def draw_chunk(topics: jax.Array, slots: jax.Array, live: jax.Array) -> jax.Array:
        drawn = _draw_tiles(seed, conditional, tokens.alone(slots))[:, 0]
        return topics.at[jnp.where(live, slots, topics.size)].set(drawn, mode="drop")

    chunk = max(widened(_FALLBACK_CHUNK_TERMS) // len(conditional.topic_totals), 1)
    return for_true_entries(wanted, chunk, draw_chunk, topics)


def _draw_tiles(seed: jax.Array, conditional: Conditional, tokens: Tokens) -> jax.Array:
    if conditional.word_term:
        weights = _weights_by_token(conditional, conditional.word_term, tokens)
        return grid.draw_rows(seed, weights, tokens.numbers.reshape(-1)).reshape(tokens.words.shape)
    n_topics = len(conditional.topic_totals)
    words, own, beta = jnp.maximum(tokens.words, 0), tokens.topics, conditional.beta
    doc_terms = (
        conditional.doc_terms(tokens.docs)
        * take(conditional.doc_weights, tokens.docs)
        / conditional.norms()
    )
    word_rows = take(conditional.word_topic, words)
    own_terms = _own_terms(conditional, tokens.docs[:, None], words, own)

    def column_sums(width: int) -> jax.Array:
        rows = zip(
            grid.rows(doc_terms[:, None], width),
            grid.rows(word_rows, width),
            grid.rows(jnp.arange(n_topics), width, fill=-1),
            strict=True,
        )
        terms = [
            jnp.where(topics == own[..., None], own_terms[..., None], weights * (counts + beta))
            for weights, counts, topics in rows
        ]
        if conditional.word_weights is not None:
            factors = grid.rows(take(conditional.word_weights, words), width)
            terms = list(map(jnp.multiply, terms, factors, strict=True))
        return reduce(jnp.add, terms)

    def terms_at(topics: jax.Array) -> jax.Array:
        tiles = (jnp.arange(own.size, dtype=jnp.uint32) // own.shape[1]).astype(jnp.int32)
        counts = conditional.word_counts(words.reshape(-1), topics)
        terms = take_cells(doc_terms, tiles, topics) * (counts + beta)
        terms = jnp.where(topics == own.reshape(-1), own_terms.reshape(-1), terms)
        return terms * conditional.word_factors(words.reshape(-1), topics)

    numbers = tokens.numbers.reshape(-1)
    return grid.draw(seed, numbers, n_topics, column_sums, terms_at).reshape(own.shape)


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
