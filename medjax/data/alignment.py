"""Give every word of a vocabulary a vector."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits
lazy from sklearn.feature_extraction.text import TfidfTransformer
lazy from sklearn.utils.extmath import randomized_svd

from medjax.data.documents import Vocabulary
from medjax.data.files.vectors import by_row, read_vectors, select

_LEARNT_SIZE = 50
_NAME = "word_vectors"


class Aligned(NamedTuple):
    vectors: np.ndarray  # [words, size]: centred, and then of length 1, or 0 for an unseen word
    coverage: dict[str, float] | None  # the shares of the words and tokens that were given one


def align(source: Any, vocabulary: Vocabulary, counts: sparse.csr_array) -> Aligned:
    """A word that lacks a vector gets the mean of those that it occurs with.

    Args:
        source: a file; a mapping from words; a pair of words and an array; an array with a row for
            each column of `counts`; or None, to learn them from `counts`.
        vocabulary: names the columns.
        counts: the training documents.
    """
    if source is None:
        return Aligned(_standardised(_learn(counts), vocabulary.seen), None)
    vectors = _look_up(source, vocabulary)
    known, totals = vectors.any(axis=1) & vocabulary.seen, counts.sum(axis=0)
    if not known.any():
        raise ValueError(f"{_NAME} has a vector for none of the model's words")
    vectors = _standardised(vectors, known)
    present = sparse.csr_array(counts > 0, dtype=np.float32)
    vectors[~known] = _unit(present[:, ~known].T @ _unit(present @ vectors))
    shares = known.sum() / vocabulary.seen.sum(), totals[known].sum() / totals.sum()
    return Aligned(vectors, dict(zip(("words", "tokens"), map(float, shares), strict=True)))


def _look_up(source: Any, vocabulary: Vocabulary) -> np.ndarray:
    """A row of zeros stands for none. A phrase without its own has the sum of its words'."""
    is_pair = isinstance(source, tuple) and len(source) == 2
    if not (is_pair or isinstance(source, str | os.PathLike | Mapping)):
        source, words = np.asarray(source), list(map(str, range(len(vocabulary.seen))))
        return np.stack(list(select(by_row(words, source, _NAME), set(words), _NAME).values()))
    if vocabulary.words is None:
        raise ValueError(
            f"a count matrix has no words to look up; give {_NAME} a row for each column, or "
            "name the columns with WordCounts or --vocabulary_file"
        )
    wanted = {part for word in vocabulary.words for part in (word, *word.split("_"))}
    if is_pair:
        found = select(by_row(source[0], np.asarray(source[1]), _NAME), wanted, _NAME)
    elif isinstance(source, Mapping):
        found = select(((str(x), partial(source.get, x)) for x in source), wanted, _NAME)
    else:
        found = read_vectors(source, wanted)
    none = np.zeros_like(next(iter(found.values())))
    return np.stack(
        [
            found[word] if word in found else sum(found.get(x, none) for x in word.split("_"))
            for word in vocabulary.words
        ]
    )


def _learn(counts: sparse.csr_array) -> np.ndarray:
    """Latent semantic analysis."""
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts.astype(np.float32))
    with threadpool_limits(1):  # Threads would round its sums by the number of cores.
        _, sizes, axes = randomized_svd(weights, _LEARNT_SIZE, n_iter=3, random_state=0)
    return axes.T * sizes


def _standardised(vectors: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What all words share says nothing about any."""
    units = _unit(vectors)
    return _unit(units - units[known].mean(axis=0) * (known.sum() > 1)) * known[:, None]


def _unit(rows: np.ndarray) -> np.ndarray:
    return (rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)).astype("f4")
