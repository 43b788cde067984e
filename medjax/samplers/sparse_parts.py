"""The first two parts of the rejection sampler's bound: (C_dk λ_dk + α λ̂_dk) φ_kw.

Only the topics on a document's *list*, those with C_dk > 0 or λ_dk > ε, have any weight. Lists
differ in length, so they are cut into *slabs* of 16 topics, and the unit of work, an *item*, is
one slab against one tile. Items are processed a fixed number at a time, so a token costs
O(K_d + K_λ) whatever the other documents hold.

A token's slabs never meet. Each draws a topic and an exponential time at the rate of its mass, and
the earliest wins, which picks a slab in proportion to its mass.
"""

import math
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from medjax.arrays import draws, grid
from medjax.arrays.indexing import (
    ceil_div,
    count_bits,
    locate,
    nth_set_bit,
    stored,
    take,
    take_cells,
)
from medjax.arrays.sharding import widened
from medjax.samplers.base import Conditional, Tokens

_SLAB = 16
_CHUNK_TOKENS = 2**15
_SLABS_A_DOC = 1.75  # So that one batch of slabs usually serves a round.
_NEVER = 0x7F800000  # The bits of an infinite float32.


class _Lists(NamedTuple):
    """Each document's list, as a bit set: word j holds column j of the topics' grid."""

    bits: jax.Array  # [documents, words of 32 bits]
    ends: jax.Array  # the running count of set bits along each row


class _Slabs(NamedTuple):
    """[slabs, 16] pieces of lists, with all of each term but the word's count."""

    topics: jax.Array
    weights: jax.Array
    own_weights: jax.Array  # for a token that is now in that topic


class _Tickets(NamedTuple):
    """A time and a topic in one int32 that sorts by time, so that one `min` runs the race.

    The topic takes the time's lowest bits. It is scrambled, so ties favour no topic, and the
    lost bits bias a draw by their weight squared: under 1e-9 at K = 256, 1e-5 at the largest K.
    """

    topic_mask: int
    scramble: jax.Array

    def write(self, times: jax.Array, topics: jax.Array) -> jax.Array:
        time_bits = lax.bitcast_convert_type(times, jnp.int32) & ~self.topic_mask
        return time_bits | ((topics ^ self.scramble) & self.topic_mask)

    def read(self, tickets: jax.Array) -> tuple[jax.Array, jax.Array]:
        midpoint = (tickets & ~self.topic_mask) | (self.topic_mask + 1) // 2
        times = jnp.where(
            tickets < _NEVER, lax.bitcast_convert_type(midpoint, jnp.float32), jnp.inf
        )
        return times, (tickets ^ self.scramble) & self.topic_mask


def race(seed: jax.Array, conditional: Conditional, tokens: Tokens) -> tuple[jax.Array, jax.Array]:
    """Draw each token's topic from the sparse parts, and a time that is Exp(their mass).

    Where they have no mass, the time is infinite and the topic is the token's present one.
    """
    n_docs, n_topics = conditional.doc_topic.shape
    n_tiles, lanes = tokens.words.shape
    peaks = conditional.doc_weights > conditional.epsilon[:, None]
    lists = _make_lists((conditional.doc_topic > 0) | peaks)
    doc_tiles = (
        jnp.zeros(n_docs, jnp.int32).at[tokens.docs].add(jnp.arange(n_tiles) < tokens.n_used)
    )
    doc_slabs = jnp.where(doc_tiles > 0, ceil_div(lists.ends[:, -1], _SLAB), 0)
    tile_ends, slab_ends = jnp.cumsum(jnp.stack([doc_tiles, doc_slabs]), axis=1, dtype=jnp.int32)
    n_items = min(widened(_CHUNK_TOKENS) // lanes, n_tiles)
    n_slabs = math.ceil(_SLABS_A_DOC * min(n_docs, n_tiles))
    tickets = _Tickets(2 ** (n_topics - 1).bit_length() - 1, seed[0].astype(jnp.int32))

    def run_slabs(number: jax.Array, best: jax.Array) -> jax.Array:
        docs, slab_ranks = locate(slab_ends, number * n_slabs, n_slabs)
        slabs = _make_slabs(conditional, lists, docs, slab_ranks)
        n_real = jnp.minimum(slab_ends[-1] - number * n_slabs, n_slabs)
        slab_items = jnp.where(jnp.arange(n_slabs) < n_real, take(doc_tiles, docs), 0)
        item_ends = jnp.cumsum(slab_items, dtype=jnp.int32)
        offsets = take(tile_ends, docs) - item_ends

        def run_items(number: jax.Array, best: jax.Array) -> jax.Array:
            items = number * n_items + jnp.arange(n_items, dtype=jnp.int32)
            # Filler repeats the last item, which draws the same ticket again.
            item_slabs = jnp.minimum(locate(item_ends, number * n_items, n_items)[0], n_real - 1)
            tiles = jnp.minimum(items, item_ends[-1] - 1) + take(offsets, item_slabs)
            slab = _Slabs(*(take(field, item_slabs) for field in slabs))
            ranks = take(slab_ranks, item_slabs)
            drawn = _draw_tickets(seed, conditional, tokens, tickets, slab, tiles, ranks)
            return best.at[tiles].min(drawn, mode="promise_in_bounds")

        return lax.fori_loop(jnp.int32(0), ceil_div(item_ends[-1], n_items), run_items, best)

    never = jnp.full((n_tiles, lanes), _NEVER, jnp.int32)
    best = lax.fori_loop(jnp.int32(0), ceil_div(slab_ends[-1], n_slabs), run_slabs, never)
    times, topics = tickets.read(best)
    return jnp.where(best < _NEVER, topics, tokens.topics), times


def _make_lists(listed: jax.Array) -> _Lists:
    rows = grid.rows(listed, _list_width(listed.shape[1]), fill=False)
    bits = reduce(jnp.bitwise_or, (row.astype(jnp.uint32) << bit for bit, row in enumerate(rows)))
    return _Lists(bits, jnp.cumsum(count_bits(bits), axis=1, dtype=jnp.int32))


def _list_width(n_topics: int) -> int:
    return min(8 * ceil_div(n_topics, 8 * 32), n_topics)


def _make_slabs(
    conditional: Conditional, lists: _Lists, docs: jax.Array, ranks: jax.Array
) -> _Slabs:
    """Unpack slab number `ranks` of each document's list."""
    places = ranks[:, None] * _SLAB + jnp.arange(_SLAB, dtype=jnp.int32)
    ends = take(lists.ends, docs)
    listed = places < ends[:, -1:]
    word_index = (ends[:, :-1, None] <= places[:, None, :]).sum(axis=1, dtype=jnp.int32)
    rows = docs[:, None]
    bits = take_cells(lists.bits, rows, word_index)
    before = take_cells(lists.ends, rows, word_index) - count_bits(bits)

    def find_topics() -> jax.Array:
        n_topics = len(conditional.topic_totals)
        row = nth_set_bit(bits, places - before)
        return jnp.where(listed, grid.index(row, word_index, ends.shape[1], n_topics), 0)

    topics = stored(find_topics)

    counts = conditional.doc_counts(rows, topics)
    doc_weights = jnp.where(listed, take_cells(conditional.doc_weights, rows, topics), 0)
    peaks = conditional.alpha * jnp.maximum(doc_weights - take(conditional.epsilon, rows), 0)
    return _Slabs(
        topics,
        weights=(counts * doc_weights + peaks) / conditional.norms(topics),
        own_weights=((counts - 1) * doc_weights + peaks) / conditional.norms(topics, left_out=1),
    )


def _draw_tickets(
    seed: jax.Array,
    conditional: Conditional,
    tokens: Tokens,
    tickets: _Tickets,
    slab: _Slabs,
    tiles: jax.Array,
    ranks: jax.Array,
) -> jax.Array:
    """Give each lane of each item a ticket."""
    lanes = tokens.words.shape[1]
    words = jnp.maximum(take(tokens.words, tiles), 0)
    own_topics = take(tokens.topics, tiles)
    counts = take_cells(conditional.word_topic, words[:, None, :], slab.topics[:, :, None])

    def term(place: int) -> jax.Array:
        count = counts[:, place].astype(jnp.float32)
        return conditional.word_factors(words, slab.topics[:, place, None]) * jnp.where(
            slab.topics[:, place, None] == own_topics,
            slab.own_weights[:, place, None] * (count - 1 + conditional.beta),
            slab.weights[:, place, None] * (count + conditional.beta),
        )

    def draw() -> jax.Array:
        slots = take(tokens.places, tiles)[:, None] * lanes + jnp.arange(lanes, dtype=jnp.int32)
        topics, mass = draws.pick(
            [term(place) for place in range(_SLAB)],
            draws.uniform(seed, slots, 2 * ranks[:, None]),
            options=[slab.topics[:, place, None] for place in range(_SLAB)],
        )
        times = draws.exponential(seed, slots, 2 * ranks[:, None] + 1) / mass
        return jnp.where(mass > 0, tickets.write(times, topics), _NEVER)

    return stored(draw)
