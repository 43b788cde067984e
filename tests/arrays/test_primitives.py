"""The corpus layout, ragged indexing, the random draws and the word tree."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import sparse, stats

from medjax.arrays import draws, indexing
from medjax.corpus import PADDING, Schedule, check_table_sizes, make_corpus
from medjax.samplers import word_tree
from medjax.samplers.base import Moves

pytestmark = pytest.mark.optimised


@pytest.mark.parametrize("seed", range(20))
def test_a_corpus_holds_every_token_once(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.exponential(size=(rng.integers(1, 40), 1)) ** 3 * np.ones(9))
    counts[0, 0] += 1
    schedule = Schedule(int(rng.integers(1, 200)), int(rng.integers(1, 5)), [None, 1, 8][seed % 3])
    corpus = jax.tree.map(np.asarray, make_corpus(counts, schedule))
    real = corpus.words != PADDING
    docs = np.broadcast_to(corpus.tile_docs[..., None], real.shape)
    recounted = np.zeros_like(counts)
    np.add.at(recounted, (docs[real], corpus.words[real]), 1)
    np.testing.assert_array_equal(recounted, counts)
    assert (np.diff(corpus.tile_docs) >= 0).all()
    for tile_docs, window in zip(corpus.tile_docs, corpus.block_docs, strict=True):
        assert np.isin(tile_docs, window).all()
    assert corpus.block_docs.max() < len(counts)


def test_one_huge_document_pads_nothing_else_and_widens_the_counts():
    counts = sparse.vstack([sparse.eye_array(5000, 50), np.full((1, 50), 20_000)])
    corpus = make_corpus(counts)
    assert corpus.words.size < 1.1 * 1_000_000
    assert corpus.doc_lengths.dtype == np.int32
    assert corpus.doc_lengths[-1] == 1_000_000


@pytest.mark.parametrize(
    ("sizes", "name"),
    [
        ((3_000_000, 10, 1000, 1), "documents x topics"),
        ((10, 3_000_000, 1000, 1), "words x topics"),
        ((3_000_000, 10, 10, 1000), "documents x labels"),
    ],
)
def test_tables_past_the_limit_are_refused_with_their_size(sizes, name):
    with pytest.raises(ValueError, match=f"{name}.*limit of 2,147,483,647.*12.0 GB"):
        check_table_sizes(*sizes)


@jax.jit
def count_visits(mask):
    def visit(visits, indices, live):
        return visits.at[indices].add(live)

    return indexing.for_true_entries(mask, 64, visit, jnp.zeros(mask.shape, jnp.int32))


@pytest.mark.parametrize("density", [0, 0.01, 0.5, 1])
def test_each_true_entry_is_visited_once(density):
    mask = np.random.default_rng(0).random(1001) < density
    np.testing.assert_array_equal(count_visits(mask), mask)


def test_locate_skips_empty_rows():
    lengths = np.array([0, 3, 0, 0, 1, 4, 0])
    rows, places = indexing.locate(jnp.cumsum(lengths), jnp.int32(2), 5)
    assert rows.tolist() == [1, 4, 5, 5, 5]
    assert places.tolist() == [2, 0, 0, 1, 2]


def test_uniform_draws_are_even_across_tokens_streams_and_keys():
    tokens = jnp.arange(200_000)
    first, second = (draws.make_seeds(jax.random.key(seed), 1)[0] for seed in (0, 1))
    base = np.asarray(draws.uniform(first, tokens, 0))
    assert 0 < base.min() < base.max() < 1
    assert stats.kstest(base, "uniform").pvalue > 1e-4
    neighbours = [(first, tokens + 2**20, 0), (first, tokens, 1), (second, tokens, 0)]
    pairs = [(base, np.asarray(draws.uniform(*args))) for args in neighbours]
    for left, right in [*pairs, (base[::2], base[1::2])]:
        cells = np.histogram2d(left, right, 32, [(0, 1), (0, 1)])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_a_draw_at_either_end_of_its_range_never_picks_a_zero_weight():
    weights = list(jnp.array([0, 0, 1e-20, 0.3, 0.7, 0, 0])[:, None])
    choices, _ = draws.pick(weights, jnp.array([2.0**-24, 1 - 2.0**-24, 1]))
    assert choices.tolist() == [3, 4, 4]


@pytest.mark.parametrize("n_topics", [1, 7, 200, 1100])
def test_an_updated_tree_equals_a_rebuilt_one(n_topics):
    rng = np.random.default_rng(0)
    words = jnp.asarray(rng.integers(0, 5, (100, 4)))
    old, new = jnp.asarray(rng.integers(0, n_topics, (2, 100, 4)))
    scales = jnp.asarray(rng.random(n_topics), jnp.float32)
    tree, rebuilt = (
        word_tree.build(jnp.zeros((5, n_topics), int).at[words, topics].add(1), scales)
        for topics in (old, new)
    )
    updated = word_tree.update(tree, Moves(words, old, new, old != new))
    for level, expected in zip(updated.levels, rebuilt.levels, strict=True):
        np.testing.assert_allclose(level, expected, atol=1e-4)
