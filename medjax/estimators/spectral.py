"""A start for LDA from the leading singular vectors of the counts, rotated to be sparse.

Rohe and Zeng 2023, "Vintage factor analysis with Varimax performs statistical inference".
"""

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import doc_frequencies

MOST_TOPICS = 128  # Its time grows with K².
_CHOICES = 16
_MOST_WORDS = 5000
_EXTRA, _POWER_STEPS, _ROTATION_STEPS = 10, 8, 50


def spectral_shares(
    counts: sparse.csr_array, n_topics: int, seed: int, group: ProcessGroup
) -> tuple[np.ndarray, np.ndarray]:
    """The commonest words, and [those words, topics] weights. Fewer words than topics give none."""
    frequencies = group.sum(doc_frequencies(counts))
    words = np.sort(np.argsort(-frequencies, kind="stable")[:_MOST_WORDS])
    words = words[frequencies[words] > 1]
    if len(words) < n_topics:
        return words[:0], np.zeros((0, n_topics))
    present = (counts[:, words] > 0).astype(np.float32)
    # The means keep short documents and rare words from taking a vector each.
    by_word = frequencies[words] + frequencies[words].mean()
    by_doc = present.sum(axis=1) + frequencies[words].sum() / group.sum(counts.shape[0])
    rows, columns = (sparse.diags_array(x**-0.5, dtype=np.float32) for x in (by_doc, by_word))
    with threadpool_limits(1):  # Threads would round its sums by the number of cores.
        loadings = _varimax(_leading_vectors(rows @ present @ columns, n_topics, seed, group))
    return words, np.maximum(loadings * np.sign((loadings**3).sum(axis=0)), 0) ** 2


def start_table(words: np.ndarray, weights: np.ndarray, n_words: int) -> np.ndarray:
    """[words, choices]: rows that hold each topic in proportion to its weight, or else -1."""
    table = np.full((n_words, _CHOICES), -1, np.int16)
    words, weights = words[weights.any(axis=1)], weights[weights.any(axis=1)]
    bounds = np.cumsum(weights / weights.sum(axis=1, keepdims=True), axis=1)[:, :-1]
    for choice in range(_CHOICES):
        table[words, choice] = (bounds < (choice + 0.5) / _CHOICES).sum(axis=1)
    return table


def _leading_vectors(
    matrix: sparse.csr_array, n: int, seed: int, group: ProcessGroup
) -> np.ndarray:
    """[words, n] right singular vectors, by subspace iteration."""
    shape = (matrix.shape[1], min(n + _EXTRA, matrix.shape[1]))
    image = np.random.default_rng(seed).standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(image)[0]
        image = group.sum(matrix.T @ (matrix @ basis))
    return basis @ np.linalg.eigh(basis.T @ image)[1][:, ::-1][:, :n]


def _varimax(vectors: np.ndarray) -> np.ndarray:
    loadings = vectors
    for _ in range(_ROTATION_STEPS):
        squares = loadings * loadings
        left, _, right = np.linalg.svd(vectors.T @ (loadings * (squares - squares.mean(axis=0))))
        loadings = vectors @ (left @ right)
    return loadings
