"""Time the word tree against a Fenwick tree, on the work that one sweep gives the third part.

    python -m experiments.third_part

Both hold Σ C_kw u_k for every word, take the same moves, and make the same number of draws.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from medjax.arrays import draws
from medjax.arrays.indexing import add_to_cells, stored, take, take_cells
from medjax.samplers import word_tree
from medjax.samplers.base import Conditional, Moves

_WORDS, _TOKENS, _DRAWS, _BETA = 40_000, 100_000, 13_000, 0.01


def fenwick_round(table: jax.Array, scales: jax.Array, moves: Moves, seed: jax.Array) -> Any:
    """Cell i of a row holds the sum of the `i & -i` topics that end at topic i, counted from 1."""
    size = table.shape[1]
    for topics, sign in ((moves.old_topics, -1), (moves.new_topics, 1)):
        amounts, cells = sign * take(scales, topics) * moves.live, topics + 1
        for _ in range(size.bit_length() - 1):
            inside = cells < size
            table = add_to_cells(table, moves.words * inside, cells * inside, amounts * inside)
            cells = stored(lambda cells=cells: jnp.minimum(cells + (cells & -cells), size))  # type: ignore[misc]
    words = moves.words[:_DRAWS]
    target = draws.uniform(seed, jnp.arange(_DRAWS), 0) * take(table[:, 0], words)
    node = jnp.zeros_like(words)
    for bit in reversed(range(size.bit_length() - 1)):
        below = take_cells(table, words, node + 2**bit)
        node, target = node + 2**bit * (below < target), target - below * (below < target)
    return table, node


def tree_round(
    tree: word_tree.WordTree, conditional: Conditional, moves: Moves, seed: jax.Array
) -> Any:
    tree = word_tree.update(tree, moves)
    return tree, word_tree.draw(seed, jnp.arange(_DRAWS), tree, conditional, moves.words[:_DRAWS])


def nanoseconds_a_token(run: Callable[..., Any], state: Any, *arguments: Any) -> float:
    run, times = jax.jit(run, donate_argnums=0), []
    for _ in range(21):
        start = time.perf_counter()
        state, _ = jax.block_until_ready(run(state, *arguments))
        times.append(time.perf_counter() - start)
    return statistics.median(times) / _TOKENS * 1e9


def main() -> None:
    rng, seed = np.random.default_rng(0), draws.make_seeds(jax.random.key(0), 1)[0]
    print("| K | word tree, ns a token | Fenwick tree, ns a token |\n| --- | --- | --- |")
    for n_topics in (200, 1000, 4000):
        words = jnp.asarray(_WORDS ** rng.random(_TOKENS) - 1, jnp.int32)
        old, new = jnp.asarray(rng.integers(n_topics, size=(2, _TOKENS)))
        moves, scales = Moves(words, old, new, old != new), jnp.ones(n_topics)
        counts = jnp.zeros((_WORDS, n_topics), jnp.uint16).at[words, old].add(1)
        conditional = Conditional(
            counts, counts, counts.sum(axis=0), scales, scales, 0.1, _BETA, _WORDS
        )
        tree = word_tree.build(counts, scales + 0)
        ours = nanoseconds_a_token(tree_round, tree, conditional, moves, seed)
        table = jnp.ones((_WORDS, 2 ** n_topics.bit_length()), jnp.float32)
        theirs = nanoseconds_a_token(fenwick_round, table, scales, moves, seed)
        print(f"| {n_topics} | {ours:.0f} | {theirs:.0f} |")


if __name__ == "__main__":
    main()
