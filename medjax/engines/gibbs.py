"""Collapsed Gibbs sweeps over a corpus, with any sampler and any weights on the topics."""

from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import gammaln
from jax.typing import ArrayLike

from medjax.arrays import draws, grid
from medjax.arrays.indexing import add_to_cells, ceil_div, rows_at, stored, take, take_cells
from medjax.arrays.sharding import Shards, by_device
from medjax.corpus import Corpus, check_table_sizes
from medjax.samplers.base import (
    Conditional,
    DocTerm,
    Moves,
    Sampler,
    Tokens,
    WordTerm,
    topic_norms,
)

_MOVED_TILES = 2**8


class Counts(NamedTuple):
    doc_topic: jax.Array  # C_dk, [documents, topics]
    word_topic: jax.Array  # C_kw, [words, topics]
    topic_totals: jax.Array  # C_k, [topics]


class Chain(NamedTuple):
    """One assignment of topics to tokens, and its counts."""

    topics: jax.Array  # z, shaped like `corpus.words`
    counts: Counts


class StartTopics(NamedTuple):
    """The topics that each document starts in: a range of [0, 1], which stands for 0 to K."""

    starts: jax.Array  # [documents]
    widths: jax.Array  # [documents]
    share: ArrayLike  # of its tokens


class SweepInfo(NamedTuple):
    peaks: jax.Array  # K_λ: topics with λ > ε, the mean over documents
    rejection_rate: jax.Array  # rejected draws over all draws
    fallback_rate: jax.Array  # the share of tokens that ran out of tries


def random_chain(
    key: jax.Array,
    corpus: Corpus,
    n_topics: int,
    start_topics: StartTopics | None = None,
    word_starts: jax.Array | None = None,
) -> Chain:
    """Give each token a random topic: any, or often one of its document's `start_topics`.

    `word_starts`, [words, choices], comes first: a token takes a random entry of its word's row,
    unless that is -1.
    """
    seed = draws.make_seeds(key, 1)[0]
    n_blocks, n_rounds, _, lanes = corpus.words.shape
    starts = jnp.arange(n_blocks * n_rounds).reshape(n_blocks, n_rounds, 1)
    tiles = starts * corpus.round_tiles + corpus.tile_places
    slots = tiles[..., None] * lanes + jnp.arange(lanes)
    places = draws.uniform(seed, slots, 0)
    if start_topics is not None:
        start, width = (take(edge, corpus.tile_docs)[..., None] for edge in start_topics[:2])
        is_guided = draws.uniform(seed, slots, 1) < start_topics.share
        places = jnp.where(is_guided, start + places * width, places)
    topics = jnp.minimum((places * n_topics).astype(jnp.int32), n_topics - 1)
    if word_starts is not None:
        choices = (draws.uniform(seed, slots, 3) * word_starts.shape[1]).astype(jnp.int32)
        chosen = take_cells(word_starts, jnp.maximum(corpus.words, 0), choices)
        topics = jnp.where(chosen >= 0, chosen, topics)
    return make_chain(topics, corpus, n_topics)


def make_chain(topics: jax.Array, corpus: Corpus, n_topics: int) -> Chain:
    """Count an assignment. Padding slots may hold any topic in range."""
    chex.assert_equal_shape([topics, corpus.words])
    check_table_sizes(corpus.n_docs, corpus.n_words, n_topics)

    def add_block(number: jax.Array, counts: Counts) -> Counts:
        block = jax.tree.map(lambda array: array[number], tokens)
        words, docs = jnp.maximum(block.words, 0), block.docs[..., None]
        doc_topic = add_to_cells(counts.doc_topic, docs, block.topics, block.real)
        return Counts(doc_topic, *_add_to_words(counts[1:], words, block.topics, block.real))

    tokens = Tokens(corpus.tile_docs, corpus.words, topics, corpus.tile_places)
    tokens, empty = jax.tree.map(jnp.asarray, tokens), no_counts(corpus, n_topics)
    doc_topic, *shared = lax.fori_loop(0, corpus.real_blocks, add_block, empty)
    return Chain(topics, Counts(doc_topic, *corpus.shards.sum(shared)))


def no_counts(corpus: Corpus, n_topics: int) -> Counts:
    return Counts(
        jnp.zeros((corpus.n_docs, n_topics), corpus.doc_lengths.dtype),
        jnp.zeros((corpus.n_words, n_topics), corpus.word_totals.dtype),
        jnp.zeros(n_topics, jnp.int32),
    )


def sweep(
    key: jax.Array,
    chain: Chain,
    corpus: Corpus,
    sampler: Sampler,
    doc_weights: Callable[[jax.Array], jax.Array],
    alpha: ArrayLike,
    beta: ArrayLike,
    epsilon: ArrayLike | Callable[[jax.Array], jax.Array],
    word_weights: jax.Array | None = None,
    doc_term: DocTerm | None = None,
    word_term: WordTerm | None = None,
) -> tuple[Chain, SweepInfo]:
    """Resample every token once, a round at a time.

    Args:
        key: a PRNG key.
        chain: the present assignment.
        corpus: the tokens, in their schedule.
        sampler: how a round's topics are drawn.
        doc_weights: maps document numbers to their λ, [documents, topics]. It is called a block
            at a time, so λ never exists for the whole corpus.
        alpha: the prior on a document's topics.
        beta: the prior on a topic's words.
        epsilon: the height above which λ counts as a peak, or a map from λ to each document's.
        word_weights: ω, [words, topics], if there are any.
        doc_term: `(docs, C_dk)`, in place of C_dk + α. It needs a dense sampler.
        word_term: `(words, C_kw, C_k)`, in place of (C_kw + β) / (C_k + Vβ). Likewise.
    """
    chex.assert_equal_shape([chain.topics, corpus.words])
    chex.assert_shape(chain.counts.doc_topic, (corpus.n_docs, None))
    chex.assert_shape(chain.counts.word_topic, (corpus.n_words, None))
    if word_weights is not None:
        chex.assert_equal_shape([word_weights, chain.counts.word_topic])
        word_weights = word_weights / word_weights.max(axis=1, keepdims=True)
    n_blocks, n_rounds = corpus.words.shape[:2]
    keys = jax.random.split(key, (n_blocks, n_rounds))
    # Windows overlap, so each block reports on the documents before the next window's first.
    has_next = jnp.arange(1, n_blocks + 1) < corpus.real_blocks
    next_docs = jnp.where(has_next, jnp.roll(corpus.block_docs[:, 0], -1), corpus.own_docs)

    def run_block(block: jax.Array, carry: tuple[Chain, Any, jax.Array]) -> Any:
        (topics, counts), index, sums = carry
        docs = corpus.block_docs[block]
        weights = doc_weights(docs)
        cuts = epsilon(weights) if callable(epsilon) else jnp.full(len(docs), epsilon, jnp.float32)

        terms = (doc_term and (lambda rows, counts: doc_term(rows + docs[0], counts)), word_term)

        def run_round(carry: tuple[Counts, Any], inputs: Any) -> tuple[tuple[Counts, Any], Any]:
            (counts, index), (key, tokens) = carry, inputs
            conditional = Conditional(
                *counts,
                weights,
                cuts,
                alpha,
                beta,
                corpus.real_words,
                word_weights,
                docs[0],
                *terms,
            )
            new_topics, tally = sampler.draw(key, conditional, tokens, index)
            moved = _move(counts, index, sampler, tokens, new_topics, corpus.shards)
            return moved, (new_topics, tally)

        window = lax.dynamic_slice_in_dim(counts.doc_topic, docs[0], len(docs))
        rows, places = corpus.tile_docs[block] - docs[0], corpus.tile_places[block]
        tokens = Tokens(rows, corpus.words[block], topics[block], places)
        (local, index), (new_topics, tally) = lax.scan(
            run_round, (counts._replace(doc_topic=window), index), (keys[block], tokens)
        )
        doc_topic = lax.dynamic_update_slice_in_dim(counts.doc_topic, local.doc_topic, docs[0], 0)
        chain = Chain(topics.at[block].set(new_topics), local._replace(doc_topic=doc_topic))
        peaks = grid.count_true(weights > cuts[:, None])
        peaks = jnp.where(docs < next_docs[block], peaks, 0).sum()
        return chain, index, sums + jnp.stack([x.sum(dtype=jnp.float32) for x in (peaks, *tally)])

    scales = 1 / topic_norms(chain.counts.topic_totals, corpus.real_words, beta)
    start = chain, sampler.build_index(chain.counts.word_topic, scales), jnp.zeros(3, jnp.float32)
    chain, _, sums = lax.fori_loop(0, corpus.real_blocks, run_block, start)
    return chain, _summarise(sums, corpus)


def topic_word(counts: Counts, corpus: Corpus, beta: ArrayLike) -> jax.Array:
    """The posterior mean of φ, [topics, words]. Padding words get 0."""
    priors = jnp.where(jnp.arange(corpus.n_words) < corpus.real_words, beta, 0)
    norms = topic_norms(counts.topic_totals, corpus.real_words, beta)
    return (counts.word_topic.T + priors) / norms[:, None]


def log_joint(counts: Counts, corpus: Corpus, alpha: ArrayLike, beta: ArrayLike) -> jax.Array:
    """LDA's log p(W, Z), with θ and φ integrated out."""
    documents = _log_polya(counts.doc_topic, alpha, len(counts.topic_totals), axis=1)
    return corpus.shards.sum(documents) + _log_polya(
        counts.word_topic, beta, corpus.real_words, axis=0
    )


def _log_polya(counts: jax.Array, prior: ArrayLike, n_outcomes: ArrayLike, axis: int) -> jax.Array:
    """The log probability of sequences with these counts along `axis`, under a Dirichlet prior."""
    cells = counts.astype(jnp.float32)
    total_prior = n_outcomes * prior
    numerator = jnp.where(counts > 0, gammaln(cells + prior) - gammaln(prior), 0).sum()
    return numerator - (gammaln(cells.sum(axis) + total_prior) - gammaln(total_prior)).sum()


def _add_to_words(
    tables: tuple[jax.Array, jax.Array], words: jax.Array, topics: jax.Array, amounts: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """To C_kw and C_k."""
    word_topic, totals = tables
    totals = add_to_cells(totals[None], jnp.int32(0), topics, amounts)[0]
    return add_to_cells(word_topic, words, topics, amounts), totals


def _move(
    counts: Counts,
    index: Any,
    sampler: Sampler,
    tokens: Tokens,
    new_topics: jax.Array,
    shards: Shards,
) -> tuple[Counts, Any]:
    """Bring the counts and the sampler's index up to date."""
    moved, n_used = new_topics != tokens.topics, tokens.n_used
    # Tokens that stay add 0 to word 0, which spares the cache a visit to their own rows.
    moves = Moves(jnp.where(moved, tokens.words, 0), tokens.topics, new_topics, moved)
    doc_topic = _apply(add_to_cells, counts.doc_topic, tokens.docs[:, None], moves, n_used)
    if shards.count > 1:
        moves, n_used = _exchange(moves, tokens.places, shards), jnp.int32(shards.round_tiles)
    shared = _apply(_add_to_words, counts[1:], moves.words, moves, n_used)
    return Counts(doc_topic, *shared), sampler.update_index(index, moves)


def _apply[Tables](
    add: Callable[..., Tables], tables: Tables, rows: jax.Array, moves: Moves, n_used: jax.Array
) -> Tables:
    """`add(tables, rows, topics, amounts)` for the first `n_used` tiles, a few at a time."""
    n_tiles = len(rows)
    size = min(by_device(_MOVED_TILES, n_tiles), n_tiles)

    def add_chunk(number: jax.Array, tables: Tables) -> Tables:
        start = jnp.minimum(number * size, n_tiles - size)

        def changes() -> tuple[jax.Array, ...]:
            own_rows, old, new = rows_at((rows, moves.old_topics, moves.new_topics), start, size)
            is_done = start + jnp.arange(size)[:, None] < number * size
            amounts = ((old != new) & ~is_done).astype(jnp.int32)
            return own_rows, jnp.stack([old, new]), jnp.stack([-amounts, amounts])

        return add(tables, *stored(changes))

    return lax.fori_loop(0, ceil_div(n_used, size), add_chunk, tables)


def _exchange(own: Moves, places: jax.Array, shards: Shards) -> Moves:
    """Every shard's moves, in the order of a single shard, so that sums of floats round alike."""
    n_tiles, lanes = own.words.shape
    place_rows = jnp.pad(places, (0, -n_tiles % lanes)).reshape(-1, lanes)
    topics = own.old_topics << 16 | own.new_topics
    message = jnp.vstack([jnp.zeros((1, lanes), jnp.int32), own.words, topics, place_rows])
    rows = shards.concatenate(message)
    every_place = rows.reshape(shards.count, -1)[:, (1 + 2 * n_tiles) * lanes :][:, :n_tiles]
    sources = 1 + jnp.arange(shards.count)[:, None] * len(message) + jnp.arange(n_tiles)
    # A tile of padding belongs to no shard, and reads the row of zeros.
    sources = jnp.zeros(shards.round_tiles, jnp.int32).at[every_place].set(sources, mode="drop")
    words, topics = stored(lambda: [take(rows, sources + i * (sources > 0)) for i in (0, n_tiles)])
    old, new = topics >> 16, topics & 0xFFFF
    return Moves(words, old, new, old != new)


def _summarise(sums: jax.Array, corpus: Corpus) -> SweepInfo:
    parts = jnp.append(corpus.doc_lengths.sum(dtype=jnp.float32), sums)
    n_tokens, n_peaks, rejections, fallbacks = corpus.shards.sum(parts)
    return SweepInfo(
        peaks=n_peaks / corpus.real_docs,
        rejection_rate=rejections / (rejections + n_tokens),
        fallback_rate=fallbacks / n_tokens,
    )
