"""Collapsed Gibbs sweeps that give one topic to a whole *item*: a document, or a pair of words.

    p(k) ∝ (m_k + α) Π_i (n_kw + β + j_i) / (n_k + Vβ + i)

Token i of the item has word w, which j_i earlier tokens of the item have too. The items of a round
are resampled at once, each leaving itself out; with one in each round this is exact. A model may
replace the document term, m_k + α, or the word term, which is each fraction: see `Terms`.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike
from scipy import sparse

from medjax.arrays import draws, grid
from medjax.arrays.indexing import add_to_cells, stored, take
from medjax.arrays.naming import saved_as
from medjax.arrays.sharding import widened
from medjax.corpus import PADDING
from medjax.engines.tiling import tile

_LANES = 4  # A product of so many terms fits float32.
_LEAST_ROUNDS = 32
_DOCUMENT_TILES, _PAIR_TILES = 2**8, 2**12
_TINY = 1e-37


class Items(NamedTuple):
    words: jax.Array  # [rounds, tiles, lanes]; PADDING in unused slots
    earlier: jax.Array  # j
    repeats: jax.Array  # the tokens of that word in the whole item
    starts: jax.Array | None  # [rounds, tiles]: i of lane 0. None if each item is one tile
    owners: jax.Array | None  # [rounds, tiles]: rows of `lengths`, likewise
    lengths: jax.Array  # [rounds, rows]; 0 where there is no item
    numbers: jax.Array | None = None  # [rounds, rows]: in the input. None if they run in order


@saved_as("word_topic", "tokens", "items")
class Tallies(NamedTuple):
    word_topic: jax.Array  # n_kw, [words, topics]
    tokens: jax.Array  # n_k
    items: jax.Array  # m_k


@saved_as("topics", "counts")
class Chain(NamedTuple):
    topics: jax.Array  # shaped like `lengths`
    counts: Tallies


class Terms(NamedTuple):
    """Functions that give [rows, topics] in place of the engine's own terms.

    Their counts leave out the item, but for its earlier tokens. To pass one through `jit`, wrap it
    and its arrays in `jax.tree_util.Partial`.

    Attributes:
        doc_term: of the items' numbers in the input, and m_k.
        word_term: of one word for each row, n_kw + j and n_k + i.
    """

    doc_term: Callable[[jax.Array, jax.Array], jax.Array] | None = None
    word_term: Callable[[jax.Array, jax.Array, jax.Array], jax.Array] | None = None


class FlatTokens(NamedTuple):
    """Each token of a count matrix, on the host."""

    words: np.ndarray
    earlier: np.ndarray
    repeats: np.ndarray
    indptr: np.ndarray

    @classmethod
    def of(cls, counts: sparse.csr_array) -> FlatTokens:
        ends = np.append(0, np.cumsum(counts.data))
        earlier = np.arange(ends[-1]) - np.repeat(ends[:-1], counts.data)
        words, repeats = (np.repeat(x, counts.data) for x in (counts.indices, counts.data))
        return cls(*(x.astype(np.int32) for x in (words, earlier, repeats, ends[counts.indptr])))


def documents(counts: sparse.csr_array, n_tiles: int | None = None) -> Items:
    """An item for each row, with `n_tiles` tiles of 4 tokens in a round."""
    tokens = FlatTokens.of(counts)
    lengths, n_tokens = np.diff(tokens.indptr), len(tokens.words)
    n_tiles = n_tiles or min(n_tokens // (_LANES * _LEAST_ROUNDS), widened(_DOCUMENT_TILES))
    tiling = tile(tokens.indptr, _LANES, n_tiles)
    positions = np.arange(n_tokens, dtype=np.int32) - np.repeat(tokens.indptr[:-1], lengths)
    arrays: Any = (
        tiling.spread(tokens.words, PADDING),
        *map(tiling.spread, (tokens.earlier, tokens.repeats)),
        tiling.spread(positions)[..., 0],
        tiling.owners,
        np.append(lengths, np.int32(0))[tiling.docs],
        np.minimum(tiling.docs, len(lengths) - 1),
    )
    return Items(*arrays)


def pairs(words: np.ndarray, n_tiles: int | None = None) -> Items:
    """An item for each row of [pairs, 2] words. The second of a lone word is PADDING."""
    n_tiles = n_tiles or int(np.clip(len(words) // _LEAST_ROUNDS, 1, widened(_PAIR_TILES)))
    words = np.pad(words, [(0, -len(words) % n_tiles), (0, 0)], constant_values=PADDING)
    words = words.reshape(-1, n_tiles, 2)
    twice = (words[..., :1] == words[..., 1:]).astype(np.int8)
    lengths = (words[..., 0] != PADDING).astype(np.int8) + (words[..., 1] != PADDING)
    arrays: Any = (
        words,
        twice * np.arange(2, dtype=np.int8),
        twice + np.ones(2, np.int8),
        None,
        None,
        lengths,
    )
    return Items(*arrays)


def random_chain(key: jax.Array, items: Items, n_words: int, n_topics: int) -> Chain:
    slots = jnp.arange(items.lengths.size).reshape(items.lengths.shape)
    places = draws.uniform(draws.make_seeds(key, 1)[0], slots, 0)
    topics = jnp.minimum((places * n_topics).astype(jnp.int32), n_topics - 1)
    empty = Tallies(*(jnp.zeros(shape, int) for shape in ((n_words, n_topics), n_topics, n_topics)))
    counts, _ = lax.scan(lambda total, x: (_add(total, *x, 1), None), empty, (items, topics))
    return Chain(topics, counts)


def sweep(
    key: jax.Array,
    chain: Chain,
    items: Items,
    alpha: ArrayLike,
    beta: ArrayLike,
    carried: Tallies | None = None,
    terms: Terms = Terms(),
) -> tuple[Chain, jax.Array]:
    """Resample every item once; also the share that moved. `carried` adds to the priors."""

    def run_round(counts: Tallies, inputs: tuple[jax.Array, Items, jax.Array]) -> Any:
        seed, items, old = inputs
        weights = stored(lambda: _weights(counts, carried, items, old, alpha, beta, terms))
        new = grid.draw_rows(seed, weights)
        moved = (new != old) & (items.lengths > 0)
        counts = _add(_add(counts, items, old, -1 * moved), items, new, 1 * moved)
        return counts, (jnp.where(moved, new, old), moved.sum())

    if terms.doc_term and items.numbers is None:
        in_order = jnp.arange(items.lengths.size).reshape(items.lengths.shape)
        items = items._replace(numbers=jnp.where(items.lengths > 0, in_order, 0))
    seeds = draws.make_seeds(key, len(chain.topics))
    counts, (topics, moved) = lax.scan(run_round, chain.counts, (seeds, items, chain.topics))
    return Chain(topics, counts), moved.sum() / counts.items.sum()


def _weights(
    counts: Tallies,
    carried: Tallies | None,
    items: Items,
    topics: jax.Array,
    alpha: ArrayLike,
    beta: ArrayLike,
    terms: Terms,
) -> jax.Array:
    tables = [counts] if carried is None else [counts, carried]
    own = jnp.arange(len(counts.items)) == topics[:, None]
    sizes = sum(table.items for table in tables) - own
    sizes = terms.doc_term(jnp.asarray(items.numbers), sizes) if terms.doc_term else sizes + alpha
    tile_own, lengths = (_by_tile(items, x) for x in (own, items.lengths[:, None]))
    totals = sum(table.tokens for table in tables) - tile_own * lengths.astype(jnp.int32)
    starts = 0 if items.starts is None else items.starts[:, None]
    norms = totals + len(counts.word_topic) * beta + starts

    def fraction(lane: int) -> tuple[jax.Array, jax.Array]:
        """The numerator and the denominator, which are multiplied apart to save divisions."""
        words, earlier, repeats = (field[:, lane, None] for field in items[:3])
        real_words = jnp.maximum(words[:, 0], 0)
        found = sum(take(table.word_topic, real_words) for table in tables)
        found = found - tile_own * repeats.astype(jnp.int32) + earlier
        above, below = found + beta, norms + lane
        if terms.word_term:
            above = terms.word_term(real_words, found, totals + starts + lane)
            # Scaled, or the product over the lanes could underflow.
            above, below = above / above.max(axis=1, keepdims=True), jnp.ones_like(above)
        return jnp.where(words == PADDING, 1, above), jnp.where(words == PADDING, 1, below)

    lanes = zip(*map(fraction, range(items.words.shape[1])), strict=True)
    above, below = (jnp.maximum(reduce(jnp.multiply, part), _TINY) for part in lanes)
    if items.owners is None:
        return jnp.maximum(sizes, 0) * (above / below)
    logs = jnp.log(jnp.maximum(sizes, 0)).at[items.owners].add(jnp.log(above) - jnp.log(below))
    return jnp.exp(logs - jnp.maximum(logs.max(axis=1, keepdims=True), -1 / _TINY))


def _by_tile(items: Items, values: jax.Array) -> jax.Array:
    return values if items.owners is None else take(values, items.owners)


def _add(counts: Tallies, items: Items, topics: jax.Array, signs: ArrayLike) -> Tallies:
    signs = (items.lengths > 0) * signs
    tile_topics, tile_signs = (_by_tile(items, x)[:, None] for x in (topics, signs))
    amounts = tile_signs * (items.words != PADDING)
    words, first = jnp.where(amounts != 0, items.words, 0), jnp.int32(0)
    return Tallies(
        add_to_cells(counts.word_topic, words, tile_topics, amounts),
        add_to_cells(counts.tokens[None], first, topics, signs * items.lengths)[0],
        add_to_cells(counts.items[None], first, topics, signs)[0],
    )
