"""A sum tree over each word's topics, for drawing k ∝ (C_kw + β) u_k in O(log K).

It does the job of a Fenwick tree with up to 32 children a node, so that a moved token updates two
or three cells and not 2 log₂ K. Its leaves are the word-topic counts themselves. The scales u_k
are frozen when it is built, because a change in one C_k would touch every word.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from medjax.arrays import draws, grid
from medjax.arrays.indexing import add_to_cells, ceil_div, stored, take, take_cells
from medjax.arrays.sharding import widened
from medjax.samplers.base import Conditional, Moves

_MAX_CHILDREN = 32
_BUILD_WORDS = 2**10
_FLAT_UP_TO = 256  # Topics. So short a row is quicker to read whole than to keep nodes over.


class WordTree(NamedTuple):
    scales: jax.Array  # u_k, [topics]
    levels: tuple[jax.Array, ...]  # [words, nodes], root first: Σ C_kw u_k under each node


def build(word_topic: jax.Array, scales: jax.Array) -> WordTree:
    """From the counts and not the tokens, so that it rounds alike however they are sharded."""
    children, spans = _shape(len(scales))
    n_words, size = len(word_topic), min(widened(_BUILD_WORDS), len(word_topic))

    def add_words(number: jax.Array, sums: jax.Array) -> jax.Array:
        start = jnp.minimum(number * size, n_words - size)
        rows = lax.dynamic_slice_in_dim(word_topic, start, size) * scales
        return lax.dynamic_update_slice_in_dim(sums, _sum_groups(rows, spans[-1]), start, 0)

    empty = jnp.zeros((n_words, ceil_div(len(scales), spans[-1])), jnp.float32)
    levels = [lax.fori_loop(0, ceil_div(n_words, size), add_words, empty)]
    for _ in spans[:-1]:
        levels.insert(0, _sum_groups(levels[0], children))
    return WordTree(scales, tuple(levels))


def update(tree: WordTree, moves: Moves) -> WordTree:
    old = jnp.where(moves.live, take(tree.scales, moves.old_topics), 0)
    new = jnp.where(moves.live, take(tree.scales, moves.new_topics), 0)
    root, *lower = tree.levels
    levels = [add_to_cells(root, moves.words, jnp.int32(0), new - old)]
    for level, span in zip(lower, _shape(len(tree.scales))[1][1:], strict=True):
        level = add_to_cells(level, moves.words, moves.old_topics // span, -old)
        levels.append(add_to_cells(level, moves.words, moves.new_topics // span, new))
    return WordTree(tree.scales, tuple(levels))


def mass(tree: WordTree, conditional: Conditional, words: jax.Array) -> jax.Array:
    """Σ_k (C_kw + β) u_k for each word."""
    counted = jnp.maximum(take(tree.levels[0][:, 0], words), 0)
    return counted + conditional.beta * tree.scales.sum()


def draw(
    seed: jax.Array, slots: jax.Array, tree: WordTree, conditional: Conditional, words: jax.Array
) -> jax.Array:
    """Walk from each word's root to a topic. Uses the seed's streams from 0 up."""
    children, spans = _shape(len(tree.scales))
    if len(spans) == 1:
        return _draw_from_row(seed, slots, tree.scales, conditional, words)

    def descend(node: jax.Array, depth: int, span: int) -> jax.Array:
        node_scales = _sum_groups(tree.scales, span)
        nodes = node * children + jnp.arange(min(children, len(node_scales)))[:, None]
        exists = nodes < len(node_scales)
        nodes = jnp.minimum(nodes, len(node_scales) - 1)
        scales = take(node_scales, nodes)
        if span == 1:
            counted = take_cells(conditional.word_topic, words, nodes) * scales
        else:  # Rounding can leave an emptied node just below 0.
            counted = jnp.maximum(take_cells(tree.levels[depth + 1], words, nodes), 0)
        weights = jnp.where(exists, counted + conditional.beta * scales, 0)
        fraction = draws.uniform(seed, slots, depth)
        return stored(lambda: node * children + draws.pick(list(weights), fraction)[0])

    node = jnp.zeros_like(words)
    for depth, span in enumerate([*spans[1:], 1]):
        node = descend(node, depth, span)
    return node


def _draw_from_row(
    seed: jax.Array, slots: jax.Array, scales: jax.Array, conditional: Conditional, words: jax.Array
) -> jax.Array:
    word_rows = take(conditional.word_topic, words)

    def terms_in(part: slice) -> jax.Array:
        return (word_rows[:, part] + conditional.beta) * scales[part]

    def terms_at(topics: jax.Array) -> jax.Array:
        counts = take_cells(word_rows, jnp.arange(len(words)), topics)
        return (counts + conditional.beta) * take(scales, topics)

    return grid.draw(seed, slots, len(scales), terms_in, terms_at)


def _shape(n_topics: int) -> tuple[int, list[int]]:
    """The children of a node, and the topics under a node of each stored level."""
    if n_topics <= _FLAT_UP_TO:
        return n_topics, [n_topics]
    depth = math.ceil(math.log2(n_topics) / math.log2(_MAX_CHILDREN))
    children = next(n for n in range(2, _MAX_CHILDREN + 1) if n**depth >= n_topics)
    return children, [children**height for height in range(depth, 0, -1)]


def _sum_groups(values: jax.Array, size: int) -> jax.Array:
    padding = [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % size)]
    return jnp.pad(values, padding).reshape(*values.shape[:-1], -1, size).sum(axis=-1)
